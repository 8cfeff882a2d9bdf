#pragma once

#include <derail/scenarios/feed/internal/feed_system.hpp>

namespace derail::scenarios {

/// Opens one of the system's projectors, blocking until that works. Some rows are poison to it
/// until the world heals, and the calls that it makes are held to the rules of retries, sweeps and
/// cursors. `on_progress` follows each pass that consumed or resolved a row.
FeedParts::Projector open_checked_projector(Node& self, const FeedSystem& system,
                                            const FeedConnections& stores, std::size_t index,
                                            std::function<void()> on_progress);

}  // namespace derail::scenarios

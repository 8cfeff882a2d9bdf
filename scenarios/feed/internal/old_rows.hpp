#pragma once

#include <derail/scenarios/feed/internal/feed_system.hpp>

namespace derail::scenarios {

inline bool is_aged(const FeedSettings& settings) {
  return settings.old_rows > 0 || settings.first_change > projector::ChangeSeq{1};
}

/// Gives empty stores the past that the settings ask for, before the run and so with no faults, and
/// tells the ledger of it. Throws std::runtime_error if a store fails or breaks a law.
void add_old_rows(const FeedSystem& system, const FeedConnections& stores);

}  // namespace derail::scenarios

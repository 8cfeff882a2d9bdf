#pragma once

#include <derail/sim/campaign/internal/request.hpp>

#include <functional>

namespace derail::campaign {

/// How a campaign tells what it is doing.
struct Listener {
  /// A new campaign begins.
  std::function<void(std::uint64_t first_seed)> on_start;
  /// Something that happens once, such as a resumption or a new cause.
  std::function<void(const std::string& line)> on_notice;
  /// Several times a second.
  std::function<void(const ShardRecord& so_far)> on_progress;
};

struct Conclusion {
  Results results;
  std::uint64_t first_seed = 0;
  int signal = 0;  ///< SIGINT or SIGTERM, if one stopped it.
};

/// Runs a request in worker processes, or what is left of it if its folder holds it unfinished.
/// Throws InputError for a folder in use or a bad setting. Any other exception, such as for a
/// full disk, leaves what was last saved.
Conclusion run_campaign(const Request& request, const Listener& listener);

}  // namespace derail::campaign

#pragma once

#include <derail/sim/world/run.hpp>

#include <sys/types.h>

#include <cstddef>
#include <optional>
#include <string_view>

// What the rest of derail does with the programs of a world.
namespace derail::detail {

/// This setting says how long a thread may compute before it counts as hung.
inline constexpr std::string_view compute_limit_key = "compute_limit";

/// Starts the world's programs with no fault, and ends the run once they are up. Throws InputError,
/// with its output, for one that cannot start, and if this machine cannot run programs. A law that
/// breaks meanwhile is left for a search to find.
void try_starting_programs(const Setup& setup, Settings settings);

/// A real process that is stopped, and that nothing traces.
struct ReleasedProcess {
  pid_t id = 0;
  std::ptrdiff_t thread = 1;  ///< This one was running. The oldest is 1, as in gdb.
};

/// For an observer of a run. Lets go of a process of that node, stopped. It
/// gives nothing if the node is no running program. Otherwise the run ends here.
std::optional<ReleasedProcess> release_for_debugger(World& world, std::string_view node);

}  // namespace derail::detail

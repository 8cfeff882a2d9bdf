#pragma once

#include <derail/sim/report/internal/messages.hpp>

#include <cstdint>
#include <vector>

namespace derail::detail {

/// What a step did to a store or a disk. The next call shows it, by the change that it depends on,
/// so the last call of each store is `unknown`, as is any step that is no call.
enum class Access : std::uint8_t {
  unknown,
  idle_read,  ///< A node that only its first start has set off reads what nobody has changed.
  read,
  change,
};

/// Gives one for each step.
std::vector<Access> accesses_of(const TraceLog& trace);

}  // namespace derail::detail

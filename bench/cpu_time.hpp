#pragma once

#include <derail/sim/isolation/internal/usage.hpp>

#include <chrono>

namespace derail::bench {

using Seconds = std::chrono::duration<double>;

/// Gives that of this process and of all its children that have ended.
inline Seconds cpu_time() { return detail::usage_of().cpu + detail::usage_of(RUSAGE_CHILDREN).cpu; }

}  // namespace derail::bench

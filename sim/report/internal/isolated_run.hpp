#pragma once

#include <derail/sim/search/process_laws.hpp>
#include <derail/sim/world/run.hpp>

#include <functional>

namespace derail {

using StepReader = std::function<void(const Step&)>;

/// Makes a run in a child process, and hands its steps to `on_step` in this one. If the child
/// crashes, hangs or runs out of memory, that is the result's failure, and the digest is that of
/// its last step. The result has no faults or probes.
RunResult trace_isolated(const std::function<RunResult(const Observers&)>& run,
                         const StepReader& on_step, const Limits& limits = {});

}  // namespace derail

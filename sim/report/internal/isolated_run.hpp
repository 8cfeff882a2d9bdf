#pragma once

#include <derail/sim/case/case.hpp>
#include <derail/sim/isolation/process_laws.hpp>
#include <derail/sim/report/trace_log.hpp>
#include <derail/sim/source/simulate.hpp>

#include <functional>
#include <string>

namespace derail {

/// Makes a run in a child process, and hands its steps to `on_step` in this one. If the child
/// crashes, hangs or runs out of memory, that is the result's failure, and the digest is that of
/// its last step. The result has no faults or probes. With `output`, the end of what a child
/// printed before it died is put there.
RunResult trace_isolated(const std::function<RunResult(const Observers&)>& run,
                         const StepReader& on_step, const Limits& limits = {},
                         std::string* output = nullptr);

struct TracedRun {
  TraceLog trace;
  RunResult result;
  std::string output;  ///< What its process printed before it died.
};

/// The steps of a case up to `failure`, which may be the end of its process. There are none for
/// nondeterminism, which no one run shows.
TracedRun trace_of(const Target& target, const Case& found, const Failure& failure,
                   const Limits& limits);

}  // namespace derail

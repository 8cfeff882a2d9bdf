#pragma once

#include <derail/sim/report/internal/messages.hpp>
#include <derail/sim/world/run.hpp>

#include <string>

// The operations that a failure cites, in its trace and in words.
namespace derail::detail {

struct CitedSteps {
  Place begin = nowhere;
  Place end = nowhere;  ///< It is `nowhere` for an operation in doubt.
};

/// Finds the request and the reply of `failure.operations[index]`. If the verdict did not name
/// their steps, it gives the nearest.
CitedSteps steps_of(const TraceLog& trace, const Failure& failure, std::size_t index);

/// Gives text such as "2ms to 5ms", or "from 2ms" for an operation in doubt.
std::string times_of(const CitedOperation& operation);

}  // namespace derail::detail

#pragma once

#include <derail/laws/components/component.hpp>
#include <derail/laws/wire/history.hpp>
#include <derail/laws/wire/program.hpp>
#include <derail/laws/wire/subject.hpp>
#include <derail/sim/engine/time.hpp>

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

namespace derail::laws {

/// A search that runs out of time before this many replies has proved nothing.
inline constexpr std::uint64_t fewest_requests = 300;

struct CheckOptions {
  /// The same seed gives the same requests.
  std::uint64_t seed = 0;
  /// No case starts once this many requests are answered, or once `time` has passed since the
  /// first reply.
  std::uint64_t requests = 20'000;
  std::optional<Duration> time;
  /// Shrinking gives the best that it has found by then.
  Duration shrink_time = 10s;
  /// This is called after each case that passes, with the requests answered so far.
  std::function<void(std::uint64_t)> on_progress;
};

/// A counterexample is a history in which only the last reply is wrong.
struct Counterexample {
  /// Holds the requests with the subject's replies, as the text of a history file.
  std::string history;
  wire::Difference difference;
  /// This is false if the same requests passed when they were sent again. They are then not shrunk.
  bool repeatable = true;
  std::uint64_t requests_before_shrinking = 0;
  std::uint64_t reruns = 0;
  /// Holds the last of what a program wrote to standard error.
  std::string error_output;
};

struct CheckResult {
  /// Both count the search, and not the reruns that shrink a failure.
  std::uint64_t requests = 0;
  std::uint64_t cases = 0;
  std::optional<Counterexample> failure;
  /// If no reply was wrong and yet the check proved nothing, this says why.
  std::optional<std::string> inconclusive;
};

/// Runs the component's state machine on `subject` and on the reference model, until their replies
/// first differ, and shrinks that case. An exception from `subject` counts as a wrong reply.
CheckResult check(Component component, wire::Subject& subject, const CheckOptions& options = {});

/// Does the same for a program, with each case's requests pipelined and the failure confirmed in a
/// new process.
CheckResult check(Component component, wire::Program& program, const CheckOptions& options = {});

/// Returns the numbered history, the two replies and any error output, for a person to read.
std::string to_string(const Counterexample& failure);

}  // namespace derail::laws

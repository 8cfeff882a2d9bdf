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
#include <vector>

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
  /// The shrinking of one wrong reply gives the best that it has found by then.
  Duration shrink_time = 10s;
  /// This is called after each case, with the requests sent so far.
  std::function<void(std::uint64_t)> on_progress;
  /// No request uses these features, such as "journal" or "inspect". A name that the component does
  /// not have is an InputError, which lists the names that it has.
  std::vector<std::string> without;
  /// If this is true, the search ends at the first cause that is not known.
  bool fail_fast = false;
  /// If this is set and returns a day for a cause, that cause is known and does not fail the check.
  std::function<std::optional<std::string>(const std::string& cause)> known_until;
};

/// A counterexample is a history in which only the last reply is wrong.
struct Counterexample {
  /// Says how the reply is wrong and what that takes, as in "poll: too few events, with max_queue".
  std::string cause;
  /// Holds the other counterexamples that seem to come from the same fault.
  std::vector<Counterexample> also_seen_as;
  /// If the cause is known, this is the last day on which it is.
  std::optional<std::string> known_until;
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
  /// Holds one counterexample for each cause, known or not, with the simplest first.
  std::vector<Counterexample> causes;
  /// If the check failed, this is the first of the causes that is not known.
  std::optional<Counterexample> failure;
  /// If there is no failure and yet the check proved nothing, this says why.
  std::optional<std::string> inconclusive;
};

/// Runs the component's state machine on `subject` and on the reference model. It goes on after a
/// wrong reply, and gives a shrunk history for each cause. An exception from `subject` counts as a
/// wrong reply.
CheckResult check(Component component, wire::Subject& subject, const CheckOptions& options = {});

/// Does the same for a program, with each case's requests pipelined and each history confirmed in a
/// new process.
CheckResult check(Component component, wire::Program& program, const CheckOptions& options = {});

/// Returns the numbered history, the two replies and any error output, for a person to read.
std::string to_string(const Counterexample& failure);

}  // namespace derail::laws

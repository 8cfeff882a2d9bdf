#pragma once

#include <derail/sim/case/case.hpp>
#include <derail/sim/case/target.hpp>
#include <derail/sim/isolation/process_laws.hpp>

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

// From a failing seed to a small case. The code under test runs only in child processes, so it
// may crash, hang or eat memory. They are forked from the caller, and are fresh only if the
// caller has made no runs itself. All of these throw InputError for a bad setting.
namespace derail {

/// A failure, and the smallest known case of it.
struct Finding {
  Failure failure;  ///< This is how the case fails.
  Case smallest;
  std::uint64_t reruns = 0;
  /// No way to shrink it was left. It is false if the budget ran out first, or it was stopped.
  bool minimal = false;
  /// The case failed in the same way in a fresh process, as it will be replayed.
  bool verified = false;
  /// The case that it began from held as written, and failed once its faults were moved.
  bool moved = false;
  /// The case that it began from held as written, and the budget ran out in the search around it.
  bool undecided = false;
  /// A limit on CPU time or real time ended the work, so another try may give another case.
  bool timed_out = false;
};

struct ShrinkOptions {
  /// Without `cpu_time`, the limit on that is this many times the budget.
  static constexpr int slowest = 3;

  Limits limits;
  /// How much work to do, as the CPU time that this takes at most for usual code on a usual
  /// machine. It is counted in reruns and their events, so one budget gives one case on every
  /// machine. With none, a failure is only confirmed and recorded.
  Duration budget = 30s;
  /// Gets the first recording, then the best so far a few times a second. Save it here.
  std::function<void(const Finding&)> on_progress;
  /// Is asked between reruns, and a few times a second during one. True ends the work soon, with
  /// the best so far, unverified. Before the first on_progress, that has no decisions yet.
  std::function<bool()> should_stop;
  /// These end the work before its budget does, where code is slow or someone is waiting.
  std::optional<Duration> cpu_time, real_time;
};

/// What a search must know of a target before its first run.
struct Declarations {
  std::vector<std::string> probes;
  std::vector<std::string> program_files;  ///< They are those of its Outline.

  [[nodiscard]] bool has_programs() const { return !program_files.empty(); }
};

/// Builds the target's worlds, and starts its programs with no fault. Throws InputError, with its
/// output, for a program that cannot start. Gives nothing for a world that crashes as it is built.
Declarations look_over(const Target& target, const Limits& limits = {});

/// Confirms in a fresh process that `seed` fails as `seen`, records it, and shrinks it while the
/// same law breaks with the same cause. If it does not fail so, the finding is of
/// `determinism_law`; or, where `seen` is of a process law, of how it does fail there.
/// `seen` may come from check_determinism.
Finding investigate(const Target& target, std::uint64_t seed, const Failure& seen,
                    const ShrinkOptions& options = {});

/// Shrinks a case further. One that holds is first searched around, as by search_around but
/// within the budget. Gives nothing if it does not fail as it says.
std::optional<Finding> shrink(const Target& target, const Case& start,
                              const ShrinkOptions& options = {});

/// For a case that holds as written. Moves its faults over the steps around them, since a change to
/// the code may have moved the place that they struck. If the case's law then breaks, this gives
/// that failure, shrunk. Its answer is a verdict, so the search is always whole, and the same on
/// every machine. What it takes is missing from the budget for shrinking.
std::optional<Finding> search_around(const Target& target, const Case& held,
                                     const ShrinkOptions& options = {});

/// Runs a seed in a fresh process, and again in one with a shuffled heap that has made other
/// runs. Gives a failure of `determinism_law`, naming the first step that differs, if the two
/// differ from each other or from `digest`, which an earlier run of the seed gave.
/// It costs two forks, three traced runs and a plain one.
std::optional<Failure> check_determinism(const Target& target, std::uint64_t seed,
                                         std::optional<std::uint64_t> digest = std::nullopt,
                                         const Limits& limits = {});

/// Replays a case in a fresh process, which judges the process laws too. A case of
/// `determinism_law` is run as check_determinism runs a seed. Throws as check_names does.
Replayed replay_isolated(const Target& target, const Case& found, const Limits& limits = {});

}  // namespace derail

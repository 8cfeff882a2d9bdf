#pragma once

#include <derail/sim/case/target.hpp>
#include <derail/sim/isolation/internal/shared_log.hpp>
#include <derail/sim/shrink/internal/trial.hpp>

#include <optional>
#include <string>

namespace derail::detail {

/// Makes runs in one child process, and starts another only when that one has died.
class Runner {
 public:
  enum class Reports { full, causes_only };

  Runner(const Target& target, const Limits& limits, Checkpoint checkpoint,
         Reports reports = Reports::full);

  Trial run(const Job& job);
  /// Roughly, over all runs so far.
  [[nodiscard]] Duration longest_step() const { return longest_step_; }
  /// What its present child has used, with the programs that this has run.
  [[nodiscard]] Duration child_cpu_time() const;

 private:
  struct Request;
  struct LastStep {
    Time time{};
    std::array<char, 80> node{};
    std::array<char, 240> text{};
  };

  void serve(const Channel& parent);
  Trial run_here(const Job& job);
  Observers observers_for(const Job& job);
  Failure failure_of_dead_child();

  const Target& target_;
  Limits limits_;
  Checkpoint checkpoint_;
  Reports reports_;
  SharedLog<Decision> decisions_;
  SharedLog<WorldFacts> facts_;
  SharedLog<Time> instants_;
  SharedLog<Decision> fault_sites_;
  SharedLog<Survey::Turn> turns_;
  SharedLog<Decision> draws_;
  Shared<Duration> cpu_time_of_programs_;
  Shared<LastStep> last_step_;
  std::optional<Child> child_;
  Duration longest_step_{};
};

/// Makes the run that `job` asks for, in this process.
RunResult run_job(const Target& target, const Setup& setup, const Job& job,
                  const Observers& observers);

/// The child's next message, or nothing if it has ended.
std::optional<std::string> await_message(const Child& child, const Checkpoint& checkpoint);

/// How a child that gave no answer failed. Throws Killed if it was.
Failure cause_of_death(Child& child);

}  // namespace derail::detail

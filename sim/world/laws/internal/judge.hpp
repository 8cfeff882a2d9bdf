#pragma once

#include <derail/sim/world/laws/law.hpp>
#include <derail/sim/world/run.hpp>

#include <functional>
#include <optional>
#include <vector>

namespace derail::detail {

struct Simulation;
struct Task;

/// Holds a run's laws and probes, decides when it has settled, and keeps its first failure.
class Judge {
 public:
  explicit Judge(Simulation& simulation) : sim_(simulation) {}

  Law law(std::string_view name) { return {*this, evidence.checked, name}; }
  void add_invariant(std::string_view name, std::function<Verdict()> check);
  void add_goal(std::string_view name, std::function<Verdict()> check);
  Probe add_probe(const Label& name);
  void watch(Probe probe, std::function<bool()> condition);

  void rule_out(const Label& probe);
  /// Those that are not ruled out.
  std::vector<ProbeResult> take_probes();

  void after_step() {
    if (watches_steps_) check_step();
  }
  /// Checks the goals from now on, until they hold or `deadline` passes.
  void await_settling(Time deadline);
  /// The run may not end before this: a delayed message or a late write is still to come.
  void expect_activity_until(Time time) { quiet_at_ = std::max(quiet_at_, time); }

  /// Ends the run.
  void record(Failure found);
  /// The same, and stops the running node's code.
  void report(Failure found);
  /// In a catch block. The exception that unwinds muted code is no failure.
  void report_exception();
  void report_endless_task(const Task& task, std::string_view expected, std::string_view actual);
  void observe(std::uint64_t word);
  void reach(std::size_t probe);

  std::optional<Failure> failure;
  Evidence evidence;

 private:
  struct NamedCheck {
    std::string_view name;
    std::function<Verdict()> check;
  };
  struct WatchedProbe {
    std::size_t index;
    std::function<bool()> condition;
  };

  void report_ruled_out(const Label& probe);
  void trace_probe(const Label& probe);
  void check_step();
  void check_goals(Duration interval);
  [[nodiscard]] std::vector<std::string> waits() const;

  Simulation& sim_;
  bool watches_steps_ = false;
  std::vector<NamedCheck> invariants_, goals_;
  std::vector<WatchedProbe> watched_probes_;
  struct ProbeState {
    Label name;
    bool reached = false;
    bool ruled_out = false;
  };
  std::vector<ProbeState> probes_;
  Time deadline_{}, quiet_at_{};
  Violation unmet_;
  Time unmet_since_{};
};

}  // namespace derail::detail

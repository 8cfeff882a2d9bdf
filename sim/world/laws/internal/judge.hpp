#pragma once

#include <derail/sim/world/faults/internal/outages.hpp>
#include <derail/sim/world/laws/law.hpp>

#include <functional>
#include <vector>

namespace derail::detail {

/// Holds a run's laws and probes, and decides when it has settled.
class Judge {
 public:
  Judge(RunState& run, const Roster& nodes, Scheduler& scheduler, Outages& outages)
      : run_(run), nodes_(nodes), scheduler_(scheduler), outages_(outages) {}

  Law law(std::string_view name) { return {*this, run_.evidence.checked, name}; }
  void add_invariant(std::string_view name, std::function<Verdict()> check);
  void add_goal(std::string_view name, std::function<Verdict()> check);
  void add_final_check(std::string_view name, std::function<Verdict()> check);
  Probe add_probe(const Label& name);
  void make_essential(Probe probe) { probes_[probe.index_].essential = true; }
  [[nodiscard]] bool has_missed_essential() const;
  void watch(Probe probe, std::function<bool()> condition);

  void rule_out(const Label& probe);
  /// Those that are not ruled out.
  std::vector<ProbeResult> take_probes();

  /// Checks the goals from now on, until they hold or `deadline` passes.
  void await_settling(Time deadline);
  /// While this gives true, the run ends as if it had settled.
  std::function<bool()> are_goals_excused;

  /// Ends the run with that failure, and stops the running node's code.
  void report(Failure found);
  void report(std::string_view law, const Verdict& verdict);
  /// Marks the run as one that could not be decided. It goes on.
  void mark_inconclusive(std::string_view why);
  void observe(std::uint64_t word);
  void reach(std::size_t probe);

 private:
  struct NamedCheck {
    std::string_view name;
    std::function<Verdict()> check;
  };
  struct WatchedProbe {
    std::size_t index;
    std::function<bool()> condition;
  };

  void report(Failure found, const Verdict& verdict);
  void report_ruled_out(const Label& probe);
  void trace_probe(const Label& probe);
  void check_step();
  void check_goals(Duration interval);
  void end_run();
  [[nodiscard]] std::vector<std::string> waits() const;

  RunState& run_;
  const Roster& nodes_;
  Scheduler& scheduler_;
  Outages& outages_;
  std::vector<NamedCheck> invariants_, goals_, final_checks_;
  std::vector<WatchedProbe> watched_probes_;
  struct ProbeState {
    Label name;
    bool reached = false;
    bool ruled_out = false;
    bool essential = false;
  };
  std::vector<ProbeState> probes_;
  Time deadline_{};
  Violation unmet_;
  Time unmet_since_{};
};

}  // namespace derail::detail

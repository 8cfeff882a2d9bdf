#pragma once

#include <derail/sim/program/internal/assertions.hpp>
#include <derail/sim/program/internal/launch.hpp>
#include <derail/sim/program/workload.hpp>
#include <derail/sim/world/run.hpp>

#include <deque>
#include <map>
#include <memory>
#include <string>

namespace derail::kernel {
struct Platform;
class Snapshot;
}  // namespace derail::kernel

namespace derail::detail {

class Life;
struct Process;
struct Simulation;

/// Every world with programs has this law too.
inline constexpr std::string_view program_limits_law = "programs stay within their limits";

/// How the first process of one life ended.
struct ProgramExit {
  std::string how;  ///< It reads like "exits with status 1".
  bool succeeded = false;
  /// It listened, left processes behind, or had a driver, so it was not meant to end.
  bool was_serving = false;
  std::vector<std::string> last_lines;  ///< These are the last that it printed.
};

/// What a run knows of one node's program, over all its lives.
struct ProgramNode {
  std::string kind;  ///< This is its name without its index, which is what a cause names.
  Process& node;
  Launch launch;
  Driver driver;
  bool is_check = false;

  std::shared_ptr<kernel::Snapshot> warm_start;  ///< Its first life begins as a copy of this.
  Life* life = nullptr;                          ///< It is null while the node is down.
  Time started{};
  bool has_lasted = false;      ///< Some life has been long enough to count as a start.
  bool has_finished = false;    ///< It has done its work since the world healed, and stays down.
  std::size_t quick_exits = 0;  ///< This many in a row did not last.
  int healed_exits = 0;
  ProgramExit last_exit;
  std::uint64_t bytes_printed = 0, bytes_noted = 0, lines_noted = 0;
};

/// The programs of one run. It starts each again when it exits, and judges whether they stay up.
class Programs {
 public:
  explicit Programs(Simulation& its_simulation);
  Programs(const Programs&) = delete;
  Programs& operator=(const Programs&) = delete;
  ~Programs();

  // These are for building the world.

  /// Gives those of the world. The first call changes its defaults to suit programs.
  static Programs& of(Simulation& sim);
  /// Makes the program the code of its node.
  ProgramNode& add(ProgramNode program);
  /// Begins the workload in this world, unless that has been done.
  AddClient& clients_of(const ProgramWorkload& workload);
  /// Makes this a run that only sees whether the programs can start. It has no drivers and no
  /// checks, ends once they are up, and throws InputError for one that never is.
  void only_try_starting() { only_starting_ = true; }

  // These are for the lives of programs.

  kernel::Platform& platform();
  [[nodiscard]] bool is_only_starting() const { return only_starting_; }
  /// Blocks a check until the world has healed, and its other programs have had time to start.
  void await_turn_of_check();
  void started(ProgramNode& program);
  /// Takes the program's node down, or breaks a law. It must be called as code of that node.
  void exited(ProgramNode& program, ProgramExit exit);

  [[nodiscard]] bool has_damaged_disk(const ProgramNode& program) const;
  /// Gives null unless a node of that name is a program that is running.
  [[nodiscard]] Life* life_of(std::string_view node) const;

  Simulation& sim;
  Assertions assertions;

 private:
  /// A life that is this long counts as a start.
  [[nodiscard]] Duration time_to_start() const;
  /// A healed world runs on for at least this long, to show that its programs stay up.
  [[nodiscard]] Duration time_to_stay() const;
  [[nodiscard]] Time deadline() const;

  void warm_up();
  void heal();
  void end_if_all_started();
  void finish(ProgramNode& program);
  void accept_report_of_damage(const ProgramNode& reporter, const ProgramNode& damaged);
  /// Tells whether a check has failed only because a server is being loud about real damage.
  bool excuses_failure_of(const ProgramNode& check);
  void report_not_staying_up();
  void report_late_check();

  Duration compute_limit_;
  std::deque<ProgramNode> programs_;
  std::map<std::string, AddClient> workloads_;
  std::unique_ptr<kernel::Platform> platform_;
  bool only_starting_ = false;
};

}  // namespace derail::detail

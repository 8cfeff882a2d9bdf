#pragma once

#include <derail/sim/program/kernel/internal/descriptor_table.hpp>
#include <derail/sim/program/kernel/internal/signals.hpp>
#include <derail/sim/program/tracing/internal/tracee.hpp>

#include <sys/resource.h>

#include <array>
#include <memory>
#include <string>
#include <vector>

namespace derail::kernel {

class Kernel;
class ProcessTimers;

/// The id that a guest sees of a process or a thread. The real ones are `pid_t`.
enum class Pid : int {};
constexpr int number_of(Pid id) { return static_cast<int>(id); }
/// It is the parent of the first process and of orphans, though no such process exists.
inline constexpr Pid init_pid{1};

/// What a child inherits from its parent, and keeps through exec unless that sets it.
struct Heritage {
  Pid group{}, session{};
  OpenFilePtr directory;  ///< The working directory, as the file system opened it.
  mode_t umask = 022;
  std::array<rlimit, RLIM_NLIMITS> limits{};
  int niceness = 0;
  std::uint64_t allowed_cores = ~0ULL;
  std::string executable;  ///< Its path in the guest, with no links.
  std::vector<std::string> arguments, environment;
  std::array<SignalAction, last_signal + 1> actions{};
  SignalSet installed_actions = 0;  ///< Those of which the real kernel has a true copy.
  bool shares_memory = false;       ///< Whoever makes a shared mapping sets this, for futexes.
};

/// A guest process. It lasts until it has been waited for, and its last thread's task has ended.
class Process : public Heritage, public std::enable_shared_from_this<Process> {
 public:
  Process(Kernel& its_kernel, Pid id, std::unique_ptr<TracedProcess> real_process);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  [[nodiscard]] const Memory& memory() const { return real->memory; }
  [[nodiscard]] bool has_ended() const { return ending.has_value(); }
  /// Ends all its threads and tells its parent. `status` is as `wait` gives it.
  void end(int status);
  /// Kills the real process, and closes all that it had open. It tells nobody.
  void release_resources();
  /// Stops it for a signal, or with SIGCONT lets it go on.
  void control_job(int signal);
  /// Lets go of all its threads, and gives the real id at which a debugger can attach. The run
  /// cannot go on afterwards.
  pid_t release_for_debugger();

  Kernel& kernel;
  const Pid pid;
  const std::unique_ptr<TracedProcess> real;
  Process* parent = nullptr;     ///< It is null for the first process, and for an orphan.
  std::vector<Thread*> threads;  ///< Those that live, oldest first.
  DescriptorTable descriptors{*this};
  PendingSignals pending;
  std::unique_ptr<ProcessTimers> timers;

  std::optional<int> ending;      ///< Its status, once it has ended.
  std::optional<int> job_change;  ///< The status of a stop or a continuation not yet waited for.
  bool stopped = false;           ///< By SIGSTOP or the like.
  bool holds_parent = false;      ///< It came from vfork, and has not called exec.
  bool adopts_orphans = false;    ///< By PR_SET_CHILD_SUBREAPER.
  int exit_signal = SIGCHLD;      ///< What its parent gets when it ends.
  int parent_death_signal = 0;    ///< What it gets when its parent ends.
  Duration cpu_time{};            ///< Virtual, as is the next.
  Duration children_cpu_time{};   ///< That of the children that it has waited for.
  WaitQueue changes;              ///< It has stopped, continued, called exec or ended.
  WaitQueue child_changes;        ///< One of its children has stopped, continued or ended.

 private:
  void report_end();
  void hand_over_children();
  void tell_parent(int signal, int status);
};

/// Gives the process that a call names, where 0 is the caller's. Throws ESRCH if there is none.
Process& process_named(const Thread& caller, int id);

/// Describes a child's change of state, as SIGCHLD and waitid do.
siginfo_t child_info(const Process& child, int status);

}  // namespace derail::kernel

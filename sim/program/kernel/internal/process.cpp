#include <derail/sim/program/files/internal/file_system.hpp>
#include <derail/sim/program/kernel/internal/futexes.hpp>
#include <derail/sim/program/kernel/internal/timers.hpp>

#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

namespace derail::kernel {

Process::Process(Kernel& its_kernel, Pid id, std::unique_ptr<TracedProcess> real_process)
    : kernel(its_kernel),
      pid(id),
      real(std::move(real_process)),
      timers(std::make_unique<ProcessTimers>(*this)) {}

Process::~Process() = default;

void Process::release_resources() {
  real->kill();
  timers->stop_all();
  descriptors.close_all();
  directory.reset();
}

void Process::end(int status) {
  if (has_ended()) return;
  const std::shared_ptr<Process> self = shared_from_this();
  ending = status;
  for (Thread* const thread : std::vector(threads)) {
    // Only another process can be waiting for a mutex that this one holds.
    if (shares_memory) release_futexes(*thread);
    thread->retire();
  }
  release_resources();
  kernel.files->ended(*this);
  stopped = holds_parent = false;
  job_change.reset();
  changes.notify();
  hand_over_children();
  if (kernel.first_process == this) return kernel.owner.ended(status);
  report_end();
}

void Process::report_end() {
  // A parent that ignores SIGCHLD wants no zombies, and an orphan's is reaped at once.
  const SignalAction action = parent != nullptr ? parent->actions[SIGCHLD] : SignalAction();
  if (parent == nullptr || action.handler == SignalAction::ignore ||
      (action.flags & SA_NOCLDWAIT) != 0) {
    kernel.processes.erase(pid);
  }
  tell_parent(exit_signal, *ending);
}

void Process::hand_over_children() {
  Process* heir = parent;
  while (heir != nullptr && !heir->adopts_orphans) heir = heir->parent;
  std::vector<std::shared_ptr<Process>> children;
  for (const auto& [id, process] : kernel.processes) {
    if (process->parent != this) continue;
    process->parent = heir;
    children.push_back(process);
  }
  for (const auto& child : children) {
    if (child->has_ended()) {
      child->report_end();
    } else if (child->parent_death_signal != 0) {
      send_signal(*child, signal_info(child->parent_death_signal, SI_USER, number_of(pid)));
    }
  }
}

void Process::tell_parent(int signal, int status) {
  if (parent == nullptr) return;
  parent->child_changes.notify();
  if (!is_signal(signal)) return;
  siginfo_t info = child_info(*this, status);
  info.si_signo = signal;
  send_signal(*parent, info);
}

void Process::control_job(int signal) {
  const bool stops = signal != SIGCONT;
  if (std::exchange(stopped, stops) == stops) return;
  job_change = stops ? W_STOPCODE(signal) : __W_CONTINUED;
  changes.notify();
  const bool is_silent = parent != nullptr && (parent->actions[SIGCHLD].flags & SA_NOCLDSTOP) != 0;
  tell_parent(is_silent ? 0 : SIGCHLD, *job_change);
}

// Once derail lets go, only the signal at its death keeps the process from outliving it.
pid_t Process::release_for_debugger() {
  Tracee& first = threads.front()->real;
  first.call(SYS_prctl, {PR_SET_PDEATHSIG, SIGKILL});
  first.call(SYS_prctl, {PR_SET_PTRACER, PR_SET_PTRACER_ANY});
  for (Thread* const thread : threads) thread->real.detach();
  real->disown();
  return real->pid;
}

Process& process_named(const Thread& caller, int id) {
  Process* const found = id == 0 ? &caller.process : caller.kernel.find_process(Pid(id));
  if (found == nullptr) throw CallError{ESRCH};
  return *found;
}

siginfo_t child_info(const Process& child, int status) {
  const auto info = [&](int code, int detail) {
    siginfo_t made = signal_info(SIGCHLD, code, number_of(child.pid));
    made.si_status = detail;
    return made;
  };
  if (WIFCONTINUED(status)) return info(CLD_CONTINUED, SIGCONT);
  if (WIFSTOPPED(status)) return info(CLD_STOPPED, WSTOPSIG(status));
  return WIFEXITED(status) ? info(CLD_EXITED, WEXITSTATUS(status))
                           : info(CLD_KILLED, WTERMSIG(status));
}

}  // namespace derail::kernel

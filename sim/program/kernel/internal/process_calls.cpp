// Making and ending threads and processes, and their ids.

#include <derail/sim/program/kernel/internal/calls.hpp>
#include <derail/sim/program/kernel/internal/futexes.hpp>
#include <derail/sim/program/kernel/internal/process_file.hpp>

#include <fmt/format.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <algorithm>

namespace derail::kernel {
namespace {

constexpr std::uint64_t new_namespaces = CLONE_NEWNS | CLONE_NEWCGROUP | CLONE_NEWUTS |
                                         CLONE_NEWIPC | CLONE_NEWUSER | CLONE_NEWPID | CLONE_NEWNET;
/// Threads share all of these, and processes none.
constexpr std::uint64_t shared_by_threads = CLONE_THREAD | CLONE_SIGHAND | CLONE_FILES | CLONE_FS;

Process& copy_process(Process& parent, pid_t real_pid, std::uint64_t flags) {
  Kernel& kernel = parent.kernel;
  Process& child = kernel.add_process(
      std::make_unique<TracedProcess>(kernel.platform.host, real_pid, parent.real->group));
  static_cast<Heritage&>(child) = static_cast<const Heritage&>(parent);
  child.descriptors.inherit(parent.descriptors);
  child.parent = (flags & CLONE_PARENT) != 0 ? parent.parent : &parent;
  child.exit_signal = static_cast<int>(flags & CSIGNAL);
  child.holds_parent = (flags & CLONE_VFORK) != 0;
  return child;
}

bool has_group(const Kernel& kernel, Pid group, Pid session) {
  return std::ranges::any_of(kernel.processes, [&](const auto& entry) {
    return entry.second->group == group && entry.second->session == session;
  });
}

}  // namespace

Result sys_clone(Thread& thread, std::uint64_t flags, Pointer stack, Pointer id_for_parent,
                 Pointer id_for_child, Pointer thread_storage) {
  Kernel& kernel = thread.kernel;
  const auto has = [&](std::uint64_t flag) { return (flags & flag) != 0; };
  if (has(new_namespaces)) return -EPERM;
  if (has(shared_by_threads) && (~flags & (shared_by_threads | CLONE_VM)) != 0) {
    kernel.owner.lacks("a clone that is neither a thread nor a process");
    return -EINVAL;
  }
  if (kernel.thread_count() >= thread.process.limits[RLIMIT_NPROC].rlim_cur) return -EAGAIN;
  const Result made = thread.real.clone(flags, stack, thread_storage);
  if (made < 0) return made;

  const auto real_id = static_cast<pid_t>(made);
  const std::shared_ptr<Process> process =
      (has(CLONE_THREAD) ? thread.process : copy_process(thread.process, real_id, flags))
          .shared_from_this();
  Tracee real(*process->real, real_id);
  real.adopt(thread.real, stack);
  Thread& child = Thread::start(*process, has(CLONE_THREAD) ? kernel.new_id() : process->pid, real);
  child.name = thread.name;

  // As on Linux, a bad address for an id does not undo the clone.
  const int id = number_of(child.tid);
  if (has(CLONE_CHILD_CLEARTID)) child.id_to_clear = id_for_child;
  if (has(CLONE_CHILD_SETTID)) child.memory().write_some(id_for_child, &id, sizeof id);
  if (has(CLONE_PARENT_SETTID)) thread.memory().write_some(id_for_parent, &id, sizeof id);
  if (has(CLONE_PIDFD)) {
    thread.memory().write(id_for_parent,
                          thread.add_file(std::make_shared<ProcessFile>(*process, 0), O_CLOEXEC));
  }
  if (has(CLONE_VFORK) && !has(CLONE_THREAD)) {
    thread.wait_regardless(process->changes, [&] { return !process->holds_parent; });
  }
  return id;
}

Result sys_fork(Thread& thread) { return sys_clone(thread, SIGCHLD, {}, {}, {}, {}); }

Result sys_vfork(Thread& thread) {
  return sys_clone(thread, CLONE_VM | CLONE_VFORK | SIGCHLD, {}, {}, {}, {});
}

Result sys_exit(Thread& thread, int status) {
  Process& process = thread.process;
  if (process.threads.size() == 1) return sys_exit_group(thread, status);
  release_futexes(thread);
  thread.real.exit();
  thread.retire();
  // A signal that was waiting for this thread is now another's.
  if (process.pending.set() != 0) std::ranges::for_each(process.threads, &Thread::wake);
  return 0;
}

Result sys_exit_group(Thread& thread, int status) {
  thread.process.end(W_EXITCODE(status & 0xff, 0));
  return 0;
}

Result sys_getpid(Thread& thread) { return number_of(thread.process.pid); }

Result sys_gettid(Thread& thread) { return number_of(thread.tid); }

Result sys_getppid(Thread& thread) {
  const Process* const parent = thread.process.parent;
  return number_of(parent != nullptr ? parent->pid : init_pid);
}

Result sys_getpgrp(Thread& thread) { return number_of(thread.process.group); }

Result sys_getpgid(Thread& thread, int id) { return number_of(process_named(thread, id).group); }

Result sys_setpgid(Thread& thread, int id, int group) {
  if (group < 0) return -EINVAL;
  const Process& caller = thread.process;
  Process& process = process_named(thread, id);
  if (&process != &caller && process.parent != &caller) return -ESRCH;
  if (process.session != caller.session || process.session == process.pid) return -EPERM;
  const Pid wanted = group == 0 ? process.pid : Pid(group);
  if (wanted != process.pid && !has_group(thread.kernel, wanted, caller.session)) return -EPERM;
  process.group = wanted;
  return 0;
}

Result sys_getsid(Thread& thread, int id) { return number_of(process_named(thread, id).session); }

Result sys_setsid(Thread& thread) {
  Process& process = thread.process;
  if (has_group(thread.kernel, process.pid, process.session)) return -EPERM;
  process.group = process.session = process.pid;
  return number_of(process.pid);
}

Result sys_prctl(Thread& thread, int option, std::uint64_t argument) {
  Process& process = thread.process;
  const Memory& memory = thread.memory();
  std::array<char, longest_thread_name + 1> name{};
  switch (option) {
    case PR_SET_NAME:
      if (memory.read_some({argument}, name.data(), longest_thread_name) == 0) return -EFAULT;
      thread.name = name.data();
      return 0;
    case PR_GET_NAME:
      thread.name.copy(name.data(), longest_thread_name);
      memory.write({argument}, name);
      return 0;
    case PR_SET_PDEATHSIG:
      if (argument > last_signal) return -EINVAL;
      process.parent_death_signal = static_cast<int>(argument);
      return 0;
    case PR_GET_PDEATHSIG: memory.write({argument}, process.parent_death_signal); return 0;
    case PR_SET_CHILD_SUBREAPER: process.adopts_orphans = argument != 0; return 0;
    case PR_GET_CHILD_SUBREAPER: memory.write({argument}, int{process.adopts_orphans}); return 0;
    case PR_GET_TIMERSLACK: return shortest_wait.count();
    case PR_GET_DUMPABLE:
    case PR_GET_NO_NEW_PRIVS:
    case PR_GET_THP_DISABLE: return 1;
    // A guest has no privileges, and these change nothing that it could notice.
    case PR_CAPBSET_READ: return argument <= 40 ? 0 : -EINVAL;
    case PR_CAP_AMBIENT: return argument == PR_CAP_AMBIENT_RAISE ? -EPERM : 0;
    case PR_GET_KEEPCAPS:
    case PR_SET_KEEPCAPS:
    case PR_GET_SECCOMP:
    case PR_GET_SECUREBITS:
    case PR_SET_DUMPABLE:
    case PR_SET_NO_NEW_PRIVS:
    case PR_SET_PTRACER:
    case PR_SET_THP_DISABLE:
    case PR_SET_TIMERSLACK:
    case PR_SET_VMA: return 0;
    default: thread.kernel.owner.lacks(fmt::format("prctl option {}", option)); return -EINVAL;
  }
}

}  // namespace derail::kernel

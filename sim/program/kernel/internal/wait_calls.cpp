// Waiting for a child to end, stop or continue.

#include <derail/sim/program/kernel/internal/calls.hpp>
#include <derail/sim/program/kernel/internal/process_file.hpp>
#include <derail/sim/program/kernel/internal/timers.hpp>

#include <sys/wait.h>

namespace derail::kernel {
namespace {

constexpr int options_of_both_calls =
    WNOHANG | WSTOPPED | WCONTINUED | __WNOTHREAD | __WALL | __WCLONE;

/// The children that a call asks about. With neither field, that is all of them.
struct ChildFilter {
  std::optional<Pid> pid, group;

  [[nodiscard]] bool takes(const Process& child) const {
    return pid.value_or(child.pid) == child.pid && group.value_or(child.group) == child.group;
  }
};

struct ChildChange {
  std::shared_ptr<Process> child;  ///< It is null if there is none yet, with WNOHANG.
  int status = 0;
};

std::optional<int> status_to_report(const Process& child, int options) {
  if (child.has_ended()) return (options & WEXITED) != 0 ? child.ending : std::nullopt;
  return (options & (child.stopped ? WSTOPPED : WCONTINUED)) != 0 ? child.job_change : std::nullopt;
}

// Gives 0 or an error.
Result await_child(Thread& thread, const ChildFilter& filter, int options, Pointer usage,
                   ChildChange& change) {
  Process& parent = thread.process;
  bool has_children = false;
  const auto has_answer = [&] {
    has_children = false;
    for (const auto& [id, child] : thread.kernel.processes) {
      if (child->parent != &parent || !filter.takes(*child)) continue;
      has_children = true;
      if (const std::optional<int> status = status_to_report(*child, options)) {
        change = {child, *status};
        return true;
      }
    }
    return !has_children || (options & WNOHANG) != 0;
  };
  if (const Result error = thread.wait(parent.child_changes, has_answer)) return error;
  if (!has_children) return -ECHILD;
  if (change.child == nullptr) {
    thread.mark_idle();
    return 0;
  }

  Process& child = *change.child;
  const Duration cpu_time = child.cpu_time + child.children_cpu_time;
  thread.memory().write_if_wanted(usage, usage_of(cpu_time));
  if ((options & WNOWAIT) != 0) return 0;
  child.job_change.reset();
  if (child.has_ended()) {
    parent.children_cpu_time += cpu_time;
    thread.kernel.processes.erase(child.pid);
  }
  return 0;
}

}  // namespace

Result sys_wait4(Thread& thread, int id, Pointer status, int options, Pointer usage) {
  if ((options & ~options_of_both_calls) != 0) return -EINVAL;
  if (id == INT32_MIN) return -ESRCH;
  ChildFilter filter;
  if (id > 0) filter.pid = Pid(id);
  if (id == 0) filter.group = thread.process.group;
  if (id < -1) filter.group = Pid(-id);
  ChildChange change;
  const Result error = await_child(thread, filter, options | WEXITED, usage, change);
  if (change.child == nullptr) return error;
  thread.memory().write_if_wanted(status, change.status);
  return number_of(change.child->pid);
}

Result sys_waitid(Thread& thread, int id_type, int id, Pointer info, int options, Pointer usage) {
  if ((options & ~(options_of_both_calls | WEXITED | WNOWAIT)) != 0) return -EINVAL;
  if ((options & (WEXITED | WSTOPPED | WCONTINUED)) == 0) return -EINVAL;
  ChildFilter filter;
  bool must_not_block = false;
  switch (id_type) {
    case P_ALL: break;
    case P_PID: filter.pid = Pid(id); break;
    case P_PGID: filter.group = id == 0 ? thread.process.group : Pid(id); break;
    case P_PIDFD: {
      const auto file = thread.file_as<ProcessFile>(id, EBADF);
      filter.pid = file->process->pid;
      must_not_block = file->is_nonblocking() && (options & WNOHANG) == 0;
      break;
    }
    default: return -EINVAL;
  }
  ChildChange change;
  if (must_not_block) options |= WNOHANG;
  if (const Result error = await_child(thread, filter, options, usage, change)) return error;
  if (change.child == nullptr && must_not_block) return -EAGAIN;
  thread.memory().write_if_wanted(
      info, change.child != nullptr ? child_info(*change.child, change.status) : siginfo_t{});
  return 0;
}

}  // namespace derail::kernel

#include <derail/sim/program/kernel/internal/snapshot.hpp>

#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>

namespace derail::kernel {
namespace {

std::unique_ptr<TracedProcess> fork_of(Tracee& thread) {
  const Result made = thread.clone(0, {}, {});
  if (made < 0) {
    throw std::system_error(static_cast<int>(-made), std::generic_category(),
                            "cannot copy a program");
  }
  const TracedProcess& original = thread.process();
  return std::make_unique<TracedProcess>(original.host, static_cast<pid_t>(made), original.group);
}

}  // namespace

bool Snapshot::survives_call(const Thread& thread) {
  const Arguments arguments = thread.real.call_arguments();
  const auto only_reads = [](std::uint64_t flags) {
    return (flags & (O_ACCMODE | O_CREAT | O_TRUNC)) == O_RDONLY;
  };
  switch (thread.real.call_number()) {
    case SYS_open: return only_reads(arguments[1]);
    case SYS_openat: return only_reads(arguments[2]);
    case SYS_read: return static_cast<int>(arguments[0]) > STDERR_FILENO;
    case SYS_mmap:
      return (arguments[3] & MAP_TYPE) == MAP_PRIVATE ||
             ((arguments[3] & MAP_ANONYMOUS) == 0 && (arguments[2] & PROT_WRITE) == 0);
    case SYS_futex: return (arguments[1] & FUTEX_CMD_MASK) == FUTEX_WAKE;
    case SYS_poll: return static_cast<int>(arguments[2]) == 0;
    default: break;
  }
  constexpr auto always = std::to_array<long>(
      {SYS_access,          SYS_faccessat,    SYS_faccessat2,   SYS_stat,
       SYS_lstat,           SYS_fstat,        SYS_newfstatat,   SYS_statx,
       SYS_statfs,          SYS_fstatfs,      SYS_readlink,     SYS_readlinkat,
       SYS_getdents64,      SYS_getcwd,       SYS_pread64,      SYS_lseek,
       SYS_close,           SYS_dup,          SYS_fcntl,        SYS_ioctl,
       SYS_epoll_create1,   SYS_umask,        SYS_execve,       SYS_rt_sigaction,
       SYS_prlimit64,       SYS_getrlimit,    SYS_getrandom,    SYS_set_tid_address,
       SYS_set_robust_list, SYS_rseq,         SYS_getpid,       SYS_gettid,
       SYS_getppid,         SYS_getuid,       SYS_geteuid,      SYS_getgid,
       SYS_getegid,         SYS_uname,        SYS_sysinfo,      SYS_sched_getaffinity,
       SYS_clock_gettime,   SYS_clock_getres, SYS_gettimeofday, SYS_time,
       SYS_times,           SYS_getrusage});
  return std::ranges::count(always, thread.real.call_number()) > 0;
}

bool Snapshot::can_take(const Thread& thread, const Command& command) {
  const auto& entries = thread.process.descriptors.entries();
  for (std::size_t number = 0; number < entries.size(); ++number) {
    const OpenFilePtr expected =
        number < command.streams.size() ? command.streams[number] : nullptr;
    const auto& [file, close_on_exec] = entries[number];
    if (file != expected || close_on_exec) return false;
    if (file != nullptr && (file->flags & ~O_ACCMODE) != 0) return false;
  }
  return true;
}

Snapshot::Snapshot(Thread& thread)
    : host_(thread.kernel.platform.host.shared_from_this()),
      real_(fork_of(thread.real)),
      thread_(*real_, real_->pid),
      call_(thread.real.call_number()),
      clock_(thread.kernel.clock.monotonic()),
      cpu_time_(thread.cpu_time),
      heritage_(static_cast<const Heritage&>(thread.process)),
      thread_name_(thread.name),
      id_to_clear_(thread.id_to_clear),
      robust_list_(thread.robust_list) {
  thread_.adopt(thread.real, {});
  heritage_.directory.reset();
}

std::unique_ptr<TracedProcess> Snapshot::fork() {
  keep_on_own_core(real_->pid);
  return fork_of(thread_);
}

void Snapshot::restore(Process& process) const {
  static_cast<Heritage&>(process) = heritage_;
  Tracee real(*process.real, process.real->pid);
  real.adopt(thread_, {});
  real.repeat_call(call_);
  Thread& thread = Thread::start(process, process.pid, real);
  thread.name = thread_name_;
  thread.id_to_clear = id_to_clear_;
  thread.robust_list = robust_list_;
  thread.cpu_time = process.cpu_time = cpu_time_;
  process.kernel.clock.advance_to(clock_);
}

}  // namespace derail::kernel

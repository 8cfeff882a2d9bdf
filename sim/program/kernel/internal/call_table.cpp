#include <derail/assert.hpp>
#include <derail/sim/program/files/internal/calls.hpp>
#include <derail/sim/program/kernel/internal/call_table.hpp>
#include <derail/sim/program/kernel/internal/calls.hpp>
#include <derail/sim/program/sockets/internal/calls.hpp>
#include <derail/sim/program/tracing/internal/launch.hpp>

#include <sys/syscall.h>

#include <utility>

namespace derail::kernel {
namespace {

struct CallRow {
  long number = 0;
  Result (*handler)(Thread&) = nullptr;
  std::optional<Result> result;  ///< For a call that always gives the same.

  [[nodiscard]] bool is_native() const { return handler == nullptr && !result; }
};

template <class Parameter>
Parameter argument_as(std::uint64_t word) {
  if constexpr (std::same_as<Parameter, Pointer>) {
    return {word};
  } else {
    return static_cast<Parameter>(word);
  }
}

template <class... Parameters>
Result call_with_arguments(Result (*handler)(Thread&, Parameters...), Thread& thread) {
  const Arguments words = thread.real.call_arguments();
  return [&]<std::size_t... Places>(std::index_sequence<Places...>) {
    return handler(thread, argument_as<Parameters>(std::get<Places>(words))...);
  }(std::index_sequence_for<Parameters...>());
}

/// derail answers the call. The handler's parameters take the call's first arguments.
template <auto Handler>
constexpr CallRow answered(long number) {
  return {number, [](Thread& thread) { return call_with_arguments(Handler, thread); }};
}
/// The call does nothing, and gives this.
constexpr CallRow gives(long number, Result result) { return {number, nullptr, result}; }
/// Linux does the call, and derail never sees it. It must touch nothing outside the process.
constexpr CallRow native(long number) { return {number}; }

// clang-format off
constexpr CallRow call_rows[] = {  // NOLINT(modernize-avoid-c-arrays)
  // Memory and signal masks. The filter also lets through an mmap that is private and has no file.
  native(SYS_brk),
  native(SYS_munmap),
  native(SYS_mprotect),
  native(SYS_mremap),
  native(SYS_madvise),
  native(SYS_arch_prctl),
  native(SYS_rt_sigprocmask),
  native(SYS_rt_sigreturn),
  native(SYS_sigaltstack),

  // Descriptors.
  answered<sys_close>(SYS_close),
  answered<sys_close_range>(SYS_close_range),
  answered<sys_dup>(SYS_dup),
  answered<sys_dup2>(SYS_dup2),
  answered<sys_dup3>(SYS_dup3),
  answered<sys_fcntl>(SYS_fcntl),
  answered<sys_ioctl>(SYS_ioctl),
  answered<sys_read>(SYS_read),
  answered<sys_write>(SYS_write),
  answered<sys_pread>(SYS_pread64),
  answered<sys_pwrite>(SYS_pwrite64),
  answered<sys_readv>(SYS_readv),
  answered<sys_writev>(SYS_writev),
  answered<sys_preadv>(SYS_preadv),
  answered<sys_pwritev>(SYS_pwritev),
  answered<sys_preadv2>(SYS_preadv2),
  answered<sys_pwritev2>(SYS_pwritev2),
  answered<sys_lseek>(SYS_lseek),
  answered<sys_sendfile>(SYS_sendfile),
  answered<sys_copy_file_range>(SYS_copy_file_range),
  answered<sys_pipe>(SYS_pipe),
  answered<sys_pipe2>(SYS_pipe2),
  answered<sys_eventfd>(SYS_eventfd),
  answered<sys_eventfd2>(SYS_eventfd2),
  answered<sys_timerfd_create>(SYS_timerfd_create),
  answered<sys_timerfd_settime>(SYS_timerfd_settime),
  answered<sys_timerfd_gettime>(SYS_timerfd_gettime),
  answered<sys_signalfd>(SYS_signalfd),
  answered<sys_signalfd4>(SYS_signalfd4),

  // Files.
  answered<sys_open>(SYS_open),
  answered<sys_openat>(SYS_openat),
  answered<sys_creat>(SYS_creat),
  answered<sys_memfd_create>(SYS_memfd_create),
  answered<sys_getdents>(SYS_getdents),
  answered<sys_getdents64>(SYS_getdents64),
  answered<sys_flock>(SYS_flock),
  answered<sys_truncate>(SYS_truncate),
  answered<sys_ftruncate>(SYS_ftruncate),
  answered<sys_fallocate>(SYS_fallocate),
  answered<sys_fsync>(SYS_fsync),
  answered<sys_fsync>(SYS_fdatasync),
  answered<sys_sync>(SYS_sync),
  answered<sys_syncfs>(SYS_syncfs),
  answered<sys_advise_file>(SYS_sync_file_range),
  answered<sys_advise_file>(SYS_fadvise64),
  answered<sys_advise_file>(SYS_readahead),
  answered<sys_mmap>(SYS_mmap),
  answered<sys_msync>(SYS_msync),
  answered<sys_inotify_init>(SYS_inotify_init),
  answered<sys_inotify_init1>(SYS_inotify_init1),
  answered<sys_inotify_add_watch>(SYS_inotify_add_watch),
  answered<sys_inotify_rm_watch>(SYS_inotify_rm_watch),

  // The names of files.
  answered<sys_mkdir>(SYS_mkdir),
  answered<sys_mkdirat>(SYS_mkdirat),
  answered<sys_mknod>(SYS_mknod),
  answered<sys_mknodat>(SYS_mknodat),
  answered<sys_symlink>(SYS_symlink),
  answered<sys_symlinkat>(SYS_symlinkat),
  answered<sys_link>(SYS_link),
  answered<sys_linkat>(SYS_linkat),
  answered<sys_unlink>(SYS_unlink),
  answered<sys_unlinkat>(SYS_unlinkat),
  answered<sys_rmdir>(SYS_rmdir),
  answered<sys_rename>(SYS_rename),
  answered<sys_renameat>(SYS_renameat),
  answered<sys_renameat2>(SYS_renameat2),
  answered<sys_chdir>(SYS_chdir),
  answered<sys_fchdir>(SYS_fchdir),
  answered<sys_getcwd>(SYS_getcwd),
  answered<sys_umask>(SYS_umask),

  // The status of files.
  answered<sys_stat>(SYS_stat),
  answered<sys_lstat>(SYS_lstat),
  answered<sys_fstat>(SYS_fstat),
  answered<sys_newfstatat>(SYS_newfstatat),
  answered<sys_statx>(SYS_statx),
  answered<sys_statfs>(SYS_statfs),
  answered<sys_fstatfs>(SYS_fstatfs),
  answered<sys_access>(SYS_access),
  answered<sys_faccessat>(SYS_faccessat),
  answered<sys_faccessat2>(SYS_faccessat2),
  answered<sys_readlink>(SYS_readlink),
  answered<sys_readlinkat>(SYS_readlinkat),
  answered<sys_chmod>(SYS_chmod),
  answered<sys_fchmod>(SYS_fchmod),
  answered<sys_fchmodat>(SYS_fchmodat),
  answered<sys_chown>(SYS_chown),
  answered<sys_lchown>(SYS_lchown),
  answered<sys_fchown>(SYS_fchown),
  answered<sys_fchownat>(SYS_fchownat),
  answered<sys_utime>(SYS_utime),
  answered<sys_utimes>(SYS_utimes),
  answered<sys_futimesat>(SYS_futimesat),
  answered<sys_utimensat>(SYS_utimensat),
  answered<sys_xattr>(SYS_getxattr),
  answered<sys_lxattr>(SYS_lgetxattr),
  answered<sys_fxattr>(SYS_fgetxattr),
  answered<sys_xattr>(SYS_setxattr),
  answered<sys_lxattr>(SYS_lsetxattr),
  answered<sys_fxattr>(SYS_fsetxattr),
  answered<sys_xattr>(SYS_listxattr),
  answered<sys_lxattr>(SYS_llistxattr),
  answered<sys_fxattr>(SYS_flistxattr),
  answered<sys_xattr>(SYS_removexattr),
  answered<sys_lxattr>(SYS_lremovexattr),
  answered<sys_fxattr>(SYS_fremovexattr),

  // System V.
  answered<sys_shmget>(SYS_shmget),
  answered<sys_shmat>(SYS_shmat),
  answered<sys_shmdt>(SYS_shmdt),
  answered<sys_shmctl>(SYS_shmctl),
  answered<sys_semget>(SYS_semget),
  answered<sys_semop>(SYS_semop),
  answered<sys_semtimedop>(SYS_semtimedop),
  answered<sys_semctl>(SYS_semctl),

  // Polling.
  answered<sys_poll>(SYS_poll),
  answered<sys_ppoll>(SYS_ppoll),
  answered<sys_select>(SYS_select),
  answered<sys_pselect6>(SYS_pselect6),
  answered<sys_epoll_create>(SYS_epoll_create),
  answered<sys_epoll_create1>(SYS_epoll_create1),
  answered<sys_epoll_ctl>(SYS_epoll_ctl),
  answered<sys_epoll_wait>(SYS_epoll_wait),
  answered<sys_epoll_pwait>(SYS_epoll_pwait),
  answered<sys_epoll_pwait2>(SYS_epoll_pwait2),

  // Sockets.
  answered<sys_socket>(SYS_socket),
  answered<sys_socketpair>(SYS_socketpair),
  answered<sys_bind>(SYS_bind),
  answered<sys_connect>(SYS_connect),
  answered<sys_listen>(SYS_listen),
  answered<sys_accept>(SYS_accept),
  answered<sys_accept4>(SYS_accept4),
  answered<sys_shutdown>(SYS_shutdown),
  answered<sys_getsockname>(SYS_getsockname),
  answered<sys_getpeername>(SYS_getpeername),
  answered<sys_getsockopt>(SYS_getsockopt),
  answered<sys_setsockopt>(SYS_setsockopt),
  answered<sys_sendto>(SYS_sendto),
  answered<sys_recvfrom>(SYS_recvfrom),
  answered<sys_sendmsg>(SYS_sendmsg),
  answered<sys_recvmsg>(SYS_recvmsg),
  answered<sys_sendmmsg>(SYS_sendmmsg),
  answered<sys_recvmmsg>(SYS_recvmmsg),

  // Threads and processes.
  answered<sys_futex>(SYS_futex),
  answered<sys_set_tid_address>(SYS_set_tid_address),
  answered<sys_set_robust_list>(SYS_set_robust_list),
  answered<sys_clone>(SYS_clone),
  answered<sys_fork>(SYS_fork),
  answered<sys_vfork>(SYS_vfork),
  answered<sys_execve>(SYS_execve),
  answered<sys_execveat>(SYS_execveat),
  answered<sys_exit>(SYS_exit),
  answered<sys_exit_group>(SYS_exit_group),
  answered<sys_wait4>(SYS_wait4),
  answered<sys_waitid>(SYS_waitid),
  answered<sys_getpid>(SYS_getpid),
  answered<sys_gettid>(SYS_gettid),
  answered<sys_getppid>(SYS_getppid),
  answered<sys_getpgrp>(SYS_getpgrp),
  answered<sys_getpgid>(SYS_getpgid),
  answered<sys_setpgid>(SYS_setpgid),
  answered<sys_getsid>(SYS_getsid),
  answered<sys_setsid>(SYS_setsid),
  answered<sys_prctl>(SYS_prctl),
  answered<sys_pidfd_open>(SYS_pidfd_open),

  // Signals.
  answered<sys_rt_sigaction>(SYS_rt_sigaction),
  answered<sys_rt_sigpending>(SYS_rt_sigpending),
  answered<sys_rt_sigsuspend>(SYS_rt_sigsuspend),
  answered<sys_rt_sigtimedwait>(SYS_rt_sigtimedwait),
  answered<sys_pause>(SYS_pause),
  answered<sys_kill>(SYS_kill),
  answered<sys_tkill>(SYS_tkill),
  answered<sys_tgkill>(SYS_tgkill),
  answered<sys_rt_sigqueueinfo>(SYS_rt_sigqueueinfo),
  answered<sys_rt_tgsigqueueinfo>(SYS_rt_tgsigqueueinfo),
  answered<sys_pidfd_send_signal>(SYS_pidfd_send_signal),

  // Clocks and timers.
  answered<sys_clock_gettime>(SYS_clock_gettime),
  answered<sys_clock_getres>(SYS_clock_getres),
  answered<sys_gettimeofday>(SYS_gettimeofday),
  answered<sys_time>(SYS_time),
  answered<sys_nanosleep>(SYS_nanosleep),
  answered<sys_clock_nanosleep>(SYS_clock_nanosleep),
  answered<sys_times>(SYS_times),
  answered<sys_getrusage>(SYS_getrusage),
  answered<sys_alarm>(SYS_alarm),
  answered<sys_getitimer>(SYS_getitimer),
  answered<sys_setitimer>(SYS_setitimer),
  answered<sys_timer_create>(SYS_timer_create),
  answered<sys_timer_settime>(SYS_timer_settime),
  answered<sys_timer_gettime>(SYS_timer_gettime),
  answered<sys_timer_getoverrun>(SYS_timer_getoverrun),
  answered<sys_timer_delete>(SYS_timer_delete),

  // The user, whose group has the same number, and its limits.
  gives(SYS_getuid, guest_user),
  gives(SYS_geteuid, guest_user),
  gives(SYS_getgid, guest_user),
  gives(SYS_getegid, guest_user),
  gives(SYS_setfsuid, guest_user),
  gives(SYS_setfsgid, guest_user),
  answered<sys_setuid>(SYS_setuid),
  answered<sys_setuid>(SYS_setgid),
  answered<sys_setreuid>(SYS_setreuid),
  answered<sys_setreuid>(SYS_setregid),
  answered<sys_setresuid>(SYS_setresuid),
  answered<sys_setresuid>(SYS_setresgid),
  answered<sys_getresuid>(SYS_getresuid),
  answered<sys_getresuid>(SYS_getresgid),
  answered<sys_getgroups>(SYS_getgroups),
  answered<sys_capget>(SYS_capget),
  answered<sys_capset>(SYS_capset),
  answered<sys_getrlimit>(SYS_getrlimit),
  answered<sys_setrlimit>(SYS_setrlimit),
  answered<sys_prlimit>(SYS_prlimit64),

  // The machine.
  answered<sys_uname>(SYS_uname),
  answered<sys_sysinfo>(SYS_sysinfo),
  answered<sys_getrandom>(SYS_getrandom),
  answered<sys_mincore>(SYS_mincore),
  answered<sys_membarrier>(SYS_membarrier),
  answered<sys_getcpu>(SYS_getcpu),
  answered<sys_sched_yield>(SYS_sched_yield),
  answered<sys_sched_getaffinity>(SYS_sched_getaffinity),
  answered<sys_sched_setaffinity>(SYS_sched_setaffinity),
  answered<sys_sched_getscheduler>(SYS_sched_getscheduler),
  answered<sys_sched_rr_get_interval>(SYS_sched_rr_get_interval),
  answered<sys_sched_getparam>(SYS_sched_getparam),
  answered<sys_sched_setscheduler>(SYS_sched_setscheduler),
  answered<sys_sched_get_priority_min>(SYS_sched_get_priority_min),
  answered<sys_sched_get_priority_max>(SYS_sched_get_priority_max),
  answered<sys_getpriority>(SYS_getpriority),
  answered<sys_setpriority>(SYS_setpriority),

  // Hints and wishes that change nothing here.
  gives(SYS_sched_setparam, 0),
  gives(SYS_ioprio_get, 0),
  gives(SYS_ioprio_set, 0),
  gives(SYS_mlock, 0),
  gives(SYS_mlock2, 0),
  gives(SYS_munlock, 0),
  gives(SYS_mlockall, 0),
  gives(SYS_munlockall, 0),
  gives(SYS_personality, 0x0040000),  // It always is ADDR_NO_RANDOMIZE.

  // What only root may do.
  gives(SYS_setgroups, -EPERM),
  gives(SYS_settimeofday, -EPERM),
  gives(SYS_clock_settime, -EPERM),
  gives(SYS_sethostname, -EPERM),
  gives(SYS_setdomainname, -EPERM),
  gives(SYS_chroot, -EPERM),
  gives(SYS_mount, -EPERM),
  gives(SYS_umount2, -EPERM),
  gives(SYS_unshare, -EPERM),
  gives(SYS_setns, -EPERM),
  gives(SYS_syslog, -EPERM),
  gives(SYS_reboot, -EPERM),

  // Libraries try these first, and manage as well without them. So no report names them.
  gives(SYS_clone3, -ENOSYS),
  gives(SYS_rseq, -ENOSYS),
  gives(SYS_openat2, -ENOSYS),
  gives(SYS_get_mempolicy, -ENOSYS),
  gives(SYS_set_mempolicy, -ENOSYS),
  gives(SYS_mbind, -ENOSYS),
  gives(SYS_pkey_alloc, -ENOSPC),
  gives(SYS_splice, -EINVAL),
};
// clang-format on

constexpr auto rows_by_number = [] {
  std::array<const CallRow*, 512> rows{};
  for (const CallRow& row : call_rows) {
    if (rows.at(row.number) != nullptr) throw std::logic_error("a call has two rows");
    rows.at(row.number) = &row;
  }
  return rows;
}();

}  // namespace

Result dispatch_call(Thread& thread) {
  const long number = thread.real.call_number();
  const auto place = static_cast<std::size_t>(number);
  const CallRow* const row = place < rows_by_number.size() ? rows_by_number[place] : nullptr;
  if (row == nullptr) {
    thread.kernel.owner.lacks(name_of_call(number));
    return -ENOSYS;
  }
  DERAIL_ASSERT(!row->is_native());
  return row->result ? *row->result : row->handler(thread);
}

const std::string& call_filter() {
  static const std::string filter = [] {
    std::vector<long> numbers;
    for (const CallRow& row : call_rows) {
      if (row.is_native()) numbers.push_back(row.number);
    }
    return make_filter(numbers);
  }();
  return filter;
}

}  // namespace derail::kernel

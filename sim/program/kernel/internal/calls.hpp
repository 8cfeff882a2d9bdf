#pragma once

#include <derail/sim/program/kernel/internal/thread.hpp>

// The system calls that this folder answers, by the file that has them. Each takes the arguments of
// the real call, and may block its thread.
namespace derail::kernel {

// descriptor_calls.cpp
Result sys_close(Thread& thread, int descriptor);
Result sys_close_range(Thread& thread, unsigned first, unsigned last, unsigned flags);
Result sys_dup(Thread& thread, int descriptor);
Result sys_dup2(Thread& thread, int descriptor, int copy);
Result sys_dup3(Thread& thread, int descriptor, int copy, int flags);
Result sys_fcntl(Thread& thread, int descriptor, int command, std::uint64_t argument);
Result sys_ioctl(Thread& thread, int descriptor, unsigned request, Pointer argument);

// transfer_calls.cpp
Result sys_read(Thread& thread, int descriptor, Pointer bytes, std::size_t size);
Result sys_write(Thread& thread, int descriptor, Pointer bytes, std::size_t size);
Result sys_pread(Thread& thread, int descriptor, Pointer bytes, std::size_t size, off_t offset);
Result sys_pwrite(Thread& thread, int descriptor, Pointer bytes, std::size_t size, off_t offset);
Result sys_readv(Thread& thread, int descriptor, Pointer vector, unsigned count);
Result sys_writev(Thread& thread, int descriptor, Pointer vector, unsigned count);
Result sys_preadv(Thread& thread, int descriptor, Pointer vector, unsigned count, off_t offset);
Result sys_pwritev(Thread& thread, int descriptor, Pointer vector, unsigned count, off_t offset);
Result sys_preadv2(Thread& thread, int descriptor, Pointer vector, unsigned count, off_t offset,
                   off_t unused, int flags);
Result sys_pwritev2(Thread& thread, int descriptor, Pointer vector, unsigned count, off_t offset,
                    off_t unused, int flags);
Result sys_lseek(Thread& thread, int descriptor, off_t offset, int whence);
Result sys_sendfile(Thread& thread, int to, int from, Pointer from_offset, std::size_t size);
Result sys_copy_file_range(Thread& thread, int from, Pointer from_offset, int to, Pointer to_offset,
                           std::size_t size, unsigned flags);

// pipe.cpp
Result sys_pipe(Thread& thread, Pointer ends);
Result sys_pipe2(Thread& thread, Pointer ends, int flags);

// event_files.cpp
Result sys_eventfd(Thread& thread, unsigned count);
Result sys_eventfd2(Thread& thread, unsigned count, int flags);
Result sys_timerfd_create(Thread& thread, clockid_t clock, int flags);
Result sys_timerfd_settime(Thread& thread, int descriptor, int flags, Pointer setting, Pointer old);
Result sys_timerfd_gettime(Thread& thread, int descriptor, Pointer setting);
Result sys_signalfd(Thread& thread, int descriptor, Pointer signals);
Result sys_signalfd4(Thread& thread, int descriptor, Pointer signals, std::size_t size, int flags);

// poll_calls.cpp
Result sys_poll(Thread& thread, Pointer requests, unsigned count, int milliseconds);
Result sys_ppoll(Thread& thread, Pointer requests, unsigned count, Pointer timeout, Pointer mask);
Result sys_select(Thread& thread, int count, Pointer readers, Pointer writers, Pointer urgent,
                  Pointer timeout);
Result sys_pselect6(Thread& thread, int count, Pointer readers, Pointer writers, Pointer urgent,
                    Pointer timeout, Pointer mask_and_size);

// epoll.cpp
Result sys_epoll_create(Thread& thread, int size);
Result sys_epoll_create1(Thread& thread, int flags);
Result sys_epoll_ctl(Thread& thread, int epoll, int operation, int descriptor, Pointer event);
Result sys_epoll_wait(Thread& thread, int epoll, Pointer events, int most, int milliseconds);
Result sys_epoll_pwait(Thread& thread, int epoll, Pointer events, int most, int milliseconds,
                       Pointer mask);
Result sys_epoll_pwait2(Thread& thread, int epoll, Pointer events, int most, Pointer timeout,
                        Pointer mask);

// futexes.cpp
Result sys_futex(Thread& thread, Pointer word, int operation, std::uint32_t value, Pointer timeout,
                 Pointer other_word, std::uint32_t other_value);
Result sys_set_tid_address(Thread& thread, Pointer word);
Result sys_set_robust_list(Thread& thread, Pointer head);

// exec.cpp
Result sys_execve(Thread& thread, Pointer path, Pointer arguments, Pointer environment);
Result sys_execveat(Thread& thread, int directory, Pointer path, Pointer arguments,
                    Pointer environment, int flags);

// process_calls.cpp
Result sys_clone(Thread& thread, std::uint64_t flags, Pointer stack, Pointer id_for_parent,
                 Pointer id_for_child, Pointer thread_storage);
Result sys_fork(Thread& thread);
Result sys_vfork(Thread& thread);
Result sys_exit(Thread& thread, int status);
Result sys_exit_group(Thread& thread, int status);
Result sys_getpid(Thread& thread);
Result sys_gettid(Thread& thread);
Result sys_getppid(Thread& thread);
Result sys_getpgrp(Thread& thread);
Result sys_getpgid(Thread& thread, int id);
Result sys_setpgid(Thread& thread, int id, int group);
Result sys_getsid(Thread& thread, int id);
Result sys_setsid(Thread& thread);
Result sys_prctl(Thread& thread, int option, std::uint64_t argument);

// wait_calls.cpp
Result sys_wait4(Thread& thread, int id, Pointer status, int options, Pointer usage);
Result sys_waitid(Thread& thread, int id_type, int id, Pointer info, int options, Pointer usage);

// process_file.cpp
Result sys_pidfd_open(Thread& thread, int id, int flags);
Result sys_pidfd_send_signal(Thread& thread, int descriptor, int signal, Pointer info, int flags);

// signal_calls.cpp
Result sys_rt_sigaction(Thread& thread, int signal, Pointer action, Pointer old);
Result sys_rt_sigpending(Thread& thread, Pointer signals);
Result sys_rt_sigsuspend(Thread& thread, Pointer mask);
Result sys_rt_sigtimedwait(Thread& thread, Pointer signals, Pointer info, Pointer timeout);
Result sys_pause(Thread& thread);
Result sys_kill(Thread& thread, int id, int signal);
Result sys_tkill(Thread& thread, int id, int signal);
Result sys_tgkill(Thread& thread, int process_id, int id, int signal);
Result sys_rt_sigqueueinfo(Thread& thread, int id, int signal, Pointer info);
Result sys_rt_tgsigqueueinfo(Thread& thread, int process_id, int id, int signal, Pointer info);

// time_calls.cpp
Result sys_clock_gettime(Thread& thread, clockid_t clock, Pointer time);
Result sys_clock_getres(Thread& thread, clockid_t clock, Pointer resolution);
Result sys_gettimeofday(Thread& thread, Pointer time, Pointer zone);
Result sys_time(Thread& thread, Pointer time);
Result sys_nanosleep(Thread& thread, Pointer length, Pointer left);
Result sys_clock_nanosleep(Thread& thread, clockid_t clock, int flags, Pointer length,
                           Pointer left);
Result sys_times(Thread& thread, Pointer times);
Result sys_getrusage(Thread& thread, int who, Pointer usage);

// timers.cpp
Result sys_alarm(Thread& thread, unsigned seconds);
Result sys_getitimer(Thread& thread, unsigned which, Pointer setting);
Result sys_setitimer(Thread& thread, unsigned which, Pointer setting, Pointer old);
Result sys_timer_create(Thread& thread, clockid_t clock, Pointer event, Pointer id);
Result sys_timer_settime(Thread& thread, int id, int flags, Pointer setting, Pointer old);
Result sys_timer_gettime(Thread& thread, int id, Pointer setting);
Result sys_timer_getoverrun(Thread& thread, int id);
Result sys_timer_delete(Thread& thread, int id);

// identity_calls.cpp
Result sys_setuid(Thread& thread, unsigned id);
Result sys_setreuid(Thread& thread, unsigned real, unsigned effective);
Result sys_setresuid(Thread& thread, unsigned real, unsigned effective, unsigned saved);
Result sys_getresuid(Thread& thread, Pointer real, Pointer effective, Pointer saved);
Result sys_getgroups(Thread& thread, int room, Pointer groups);
Result sys_capget(Thread& thread, Pointer header, Pointer capabilities);
Result sys_capset(Thread& thread, Pointer header, Pointer capabilities);
Result sys_getrlimit(Thread& thread, unsigned resource, Pointer limit);
Result sys_setrlimit(Thread& thread, unsigned resource, Pointer limit);
Result sys_prlimit(Thread& thread, int id, unsigned resource, Pointer limit, Pointer old);

// machine_calls.cpp
Result sys_uname(Thread& thread, Pointer names);
Result sys_sysinfo(Thread& thread, Pointer facts);
Result sys_getrandom(Thread& thread, Pointer bytes, std::size_t size, unsigned flags);
Result sys_mincore(Thread& thread, Pointer start, std::size_t size, Pointer pages);
Result sys_membarrier(Thread& thread, int command);
Result sys_getcpu(Thread& thread, Pointer core, Pointer memory_node);
Result sys_sched_yield(Thread& thread);
Result sys_sched_getaffinity(Thread& thread, int id, unsigned size, Pointer cores);
Result sys_sched_setaffinity(Thread& thread, int id, unsigned size, Pointer cores);
Result sys_sched_getscheduler(Thread& thread, int id);
Result sys_sched_rr_get_interval(Thread& thread, int id, Pointer interval);
Result sys_sched_getparam(Thread& thread, int id, Pointer priority);
Result sys_sched_setscheduler(Thread& thread, int id, int policy);
Result sys_sched_get_priority_min(Thread& thread, int policy);
Result sys_sched_get_priority_max(Thread& thread, int policy);
Result sys_getpriority(Thread& thread);
Result sys_setpriority(Thread& thread, int which, int id, int niceness);

}  // namespace derail::kernel

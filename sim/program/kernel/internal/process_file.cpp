#include <derail/sim/program/kernel/internal/calls.hpp>
#include <derail/sim/program/kernel/internal/process_file.hpp>

namespace derail::kernel {

Result sys_pidfd_open(Thread& thread, int id, int flags) {
  if (id <= 0 || (flags & ~O_NONBLOCK) != 0) return -EINVAL;
  return thread.add_file(std::make_shared<ProcessFile>(process_named(thread, id), flags),
                         O_CLOEXEC);
}

// Ids are never used twice, so the id names the process as surely as the file does.
Result sys_pidfd_send_signal(Thread& thread, int descriptor, int signal, Pointer info, int flags) {
  if (flags != 0) return -EINVAL;
  const int id = number_of(thread.file_as<ProcessFile>(descriptor, EBADF)->process->pid);
  return info ? sys_rt_sigqueueinfo(thread, id, signal, info) : sys_kill(thread, id, signal);
}

}  // namespace derail::kernel

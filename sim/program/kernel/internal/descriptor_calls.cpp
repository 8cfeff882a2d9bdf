// The calls that are about a descriptor, whatever it refers to.

#include <derail/sim/program/kernel/internal/calls.hpp>

#include <sys/ioctl.h>
#include <unistd.h>

namespace derail::kernel {
namespace {

void set_status_flags(Thread& thread, OpenFile& file, int flags) {
  constexpr int changeable = O_APPEND | O_NONBLOCK | O_ASYNC | O_DIRECT | O_NOATIME;
  if ((flags & O_ASYNC) != 0) thread.kernel.owner.lacks("O_ASYNC");
  file.flags = (file.flags & ~changeable) | (flags & changeable);
}

}  // namespace

Result sys_close(Thread& thread, int descriptor) {
  return thread.process.descriptors.close(descriptor) ? 0 : -EBADF;
}

Result sys_close_range(Thread& thread, unsigned first, unsigned last, unsigned flags) {
  if (first > last || (flags & ~(CLOSE_RANGE_CLOEXEC | CLOSE_RANGE_UNSHARE)) != 0) return -EINVAL;
  DescriptorTable& table = thread.process.descriptors;
  for (std::size_t place = first; place <= last && place < table.entries().size(); ++place) {
    const int number = static_cast<int>(place);
    if ((flags & CLOSE_RANGE_CLOEXEC) == 0) {
      table.close(number);
    } else if (table.find(number) != nullptr) {
      table.at(number).close_on_exec = true;
    }
  }
  return 0;
}

Result sys_dup(Thread& thread, int descriptor) {
  return thread.add_file(thread.file(descriptor), 0);
}

Result sys_dup2(Thread& thread, int descriptor, int copy) {
  if (descriptor != copy) return sys_dup3(thread, descriptor, copy, 0);
  return thread.process.descriptors.find(descriptor) != nullptr ? copy : -EBADF;
}

Result sys_dup3(Thread& thread, int descriptor, int copy, int flags) {
  if (descriptor == copy || (flags & ~O_CLOEXEC) != 0) return -EINVAL;
  thread.process.descriptors.put(copy, thread.file(descriptor), flags != 0);
  return copy;
}

Result sys_fcntl(Thread& thread, int descriptor, int command, std::uint64_t argument) {
  DescriptorTable& table = thread.process.descriptors;
  const OpenFilePtr file = table.find(descriptor);
  if (file == nullptr) return -EBADF;
  const int value = static_cast<int>(argument);
  switch (command) {
    case F_DUPFD:
    case F_DUPFD_CLOEXEC:
      if (value < 0 || value >= table.limit()) return -EINVAL;
      return table.add(file, command == F_DUPFD_CLOEXEC, value);
    case F_GETFD: return table.at(descriptor).close_on_exec ? FD_CLOEXEC : 0;
    case F_SETFD: table.at(descriptor).close_on_exec = (value & FD_CLOEXEC) != 0; return 0;
    case F_GETFL: return file->flags;
    default: break;
  }
  if ((file->flags & O_PATH) != 0) return -EBADF;
  switch (command) {
    case F_SETFL: set_status_flags(thread, *file, value); return 0;
    // These say who gets SIGIO, which is never sent.
    case F_SETOWN:
    case F_GETOWN: return 0;
    default: return file->fcntl(thread, command, argument);
  }
}

Result sys_ioctl(Thread& thread, int descriptor, unsigned request, Pointer argument) {
  const OpenFilePtr file = thread.file(descriptor);
  if ((file->flags & O_PATH) != 0) return -EBADF;
  switch (request) {
    case FIOCLEX: return sys_fcntl(thread, descriptor, F_SETFD, FD_CLOEXEC);
    case FIONCLEX: return sys_fcntl(thread, descriptor, F_SETFD, 0);
    case FIONBIO:
    case FIOASYNC: {
      const int flag = request == FIONBIO ? O_NONBLOCK : O_ASYNC;
      const bool is_on = thread.memory().read<int>(argument) != 0;
      set_status_flags(thread, *file, is_on ? file->flags | flag : file->flags & ~flag);
      return 0;
    }
    default: return file->ioctl(thread, request, argument);
  }
}

}  // namespace derail::kernel

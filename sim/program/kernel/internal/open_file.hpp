#pragma once

#include <derail/sim/program/kernel/internal/wait_queue.hpp>
#include <derail/sim/program/tracing/internal/tracee.hpp>

#include <fcntl.h>
#include <sys/epoll.h>
#include <sys/stat.h>

#include <cerrno>
#include <memory>
#include <optional>
#include <string>

namespace derail::kernel {

class Process;
class Thread;

/// A call gives this when a signal has ended its wait. It is then made again if the handler has
/// SA_RESTART, and otherwise fails with EINTR.
inline constexpr Result interrupted = -512;

/// What a descriptor refers to: a file, pipe, socket, timer and so on. Its destructor is the last
/// close, which may come while the node crashes, and must not block.
class OpenFile : public std::enable_shared_from_this<OpenFile> {
 public:
  explicit OpenFile(int open_flags) : flags(open_flags & ~O_CLOEXEC) {}
  OpenFile(const OpenFile&) = delete;
  OpenFile& operator=(const OpenFile&) = delete;
  virtual ~OpenFile() = default;

  /// These two may block the thread, unless `is_nonblocking`. The kernel has checked the access
  /// mode. It passes an offset, for pread and pwrite, only if `is_seekable`.
  virtual Result read(Thread& /*thread*/, const Buffers& /*into*/,
                      std::optional<std::uint64_t> /*offset*/) {
    return -EINVAL;
  }
  virtual Result write(Thread& /*thread*/, const Buffers& /*from*/,
                       std::optional<std::uint64_t> /*offset*/) {
    return -EINVAL;
  }
  [[nodiscard]] virtual bool is_seekable() const { return false; }
  virtual Result seek(std::int64_t /*offset*/, int /*whence*/) { return -ESPIPE; }

  /// Gives the events that hold now for that thread, or nothing if the file is always ready, as a
  /// regular one is. Whoever makes one of them true calls `waiters().notify`.
  [[nodiscard]] virtual std::optional<Events> readiness(const Thread& /*thread*/) const {
    return std::nullopt;
  }
  virtual WaitQueue& waiters() { return waiters_; }

  /// Answers fstat. The default suits what Linux gives an anonymous inode.
  [[nodiscard]] virtual struct stat status() const;
  /// Gives the target of its link in /proc/self/fd.
  [[nodiscard]] virtual std::string name() const { return "anon_inode:[derail]"; }

  /// Answers the ioctl requests that are not about the descriptor itself, such as FIONREAD.
  virtual Result ioctl(Thread& /*thread*/, unsigned /*request*/, Pointer /*argument*/) {
    return -ENOTTY;
  }
  /// Answers the fcntl commands that are not about the descriptor or `flags`, such as locks.
  virtual Result fcntl(Thread& /*thread*/, int /*command*/, std::uint64_t /*argument*/) {
    return -EINVAL;
  }
  /// Is called whenever a process closes any descriptor of this, also by exec or exit.
  virtual void closed_by(Process& /*process*/) {}

  [[nodiscard]] bool is_nonblocking() const { return (flags & O_NONBLOCK) != 0; }
  [[nodiscard]] bool is_readable() const {
    return (flags & O_PATH) == 0 && (flags & O_ACCMODE) != O_WRONLY;
  }
  [[nodiscard]] bool is_writable() const {
    return (flags & O_PATH) == 0 && (flags & O_ACCMODE) != O_RDONLY;
  }

  int flags;  ///< Those of F_GETFL.

 private:
  WaitQueue waiters_;
};

using OpenFilePtr = std::shared_ptr<OpenFile>;

/// Gives the status of something that belongs to the guest's user and has no size.
struct stat plain_status(mode_t mode, std::uint64_t inode = 1);

}  // namespace derail::kernel

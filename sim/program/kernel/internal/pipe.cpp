#include <derail/sim/engine/internal/byte_queue.hpp>
#include <derail/sim/program/kernel/internal/calls.hpp>
#include <derail/sim/program/kernel/internal/pipe.hpp>

#include <fmt/format.h>
#include <sys/ioctl.h>

#include <bit>
#include <climits>

namespace derail::kernel {

struct Pipe {
  /// The ends that read, or those that write.
  struct Side {
    int open = 0;
    std::uint64_t ever_opened = 0;
  };

  [[nodiscard]] std::size_t room() const { return capacity - bytes.size(); }

  std::uint64_t inode = 0;
  std::size_t capacity = 64 << 10;
  detail::ByteQueue bytes;
  Side readers, writers;
  WaitQueue waiters;
};

namespace {

constexpr std::size_t largest_pipe = 1 << 20;
constexpr Events pipe_readable = EPOLLIN | EPOLLRDNORM, pipe_writable = EPOLLOUT | EPOLLWRNORM;

class PipeEnd final : public OpenFile {
 public:
  PipeEnd(std::shared_ptr<Pipe> pipe, int open_flags)
      : OpenFile(open_flags),
        pipe_(std::move(pipe)),
        writers_gone_before_(pipe_->writers.ever_opened - pipe_->writers.open) {
    if (is_readable()) join(pipe_->readers);
    if (is_writable()) join(pipe_->writers);
  }

  ~PipeEnd() override {
    if (is_readable()) leave(pipe_->readers);
    if (is_writable()) leave(pipe_->writers);
    if (pipe_->readers.open + pipe_->writers.open == 0) pipe_->bytes.clear();
  }

  Result read(Thread& thread, const Buffers& into,
              std::optional<std::uint64_t> /*offset*/) override {
    if (into.size() == 0) return 0;
    const auto is_ready = [&] { return !pipe_->bytes.empty() || pipe_->writers.open == 0; };
    if (const Result error = thread.wait_for_file(*this, is_ready)) return error;
    const bool was_full = pipe_->room() < PIPE_BUF;
    const std::size_t taken = into.scatter(pipe_->bytes.view());
    pipe_->bytes.pop(taken);
    if (was_full) pipe_->waiters.notify(pipe_writable);
    return static_cast<Result>(taken);
  }

  // A write of up to PIPE_BUF bytes is never split.
  Result write(Thread& thread, const Buffers& from,
               std::optional<std::uint64_t> /*offset*/) override {
    std::size_t done = 0;
    while (done < from.size()) {
      const std::size_t needed = std::min<std::size_t>(from.size() - done, PIPE_BUF);
      const auto is_ready = [&] { return pipe_->room() >= needed || pipe_->readers.open == 0; };
      Result error = thread.wait_for_file(*this, is_ready);
      if (error == 0 && pipe_->readers.open == 0) error = broken_pipe(thread);
      if (error != 0) return done > 0 ? static_cast<Result>(done) : error;
      const std::string bytes = from.gather(done, pipe_->room());
      thread.kernel.observe(bytes);
      pipe_->bytes.push(bytes);
      done += bytes.size();
      pipe_->waiters.notify(pipe_readable);
    }
    return static_cast<Result>(done);
  }

  [[nodiscard]] std::optional<Events> readiness(const Thread& /*thread*/) const override {
    Events events = 0;
    if (is_readable()) {
      if (!pipe_->bytes.empty()) events |= pipe_readable;
      const Pipe::Side& writers = pipe_->writers;
      if (writers.open == 0 && writers.ever_opened > writers_gone_before_) events |= EPOLLHUP;
    }
    if (is_writable()) {
      if (pipe_->room() >= PIPE_BUF) events |= pipe_writable;
      if (pipe_->readers.open == 0) events |= EPOLLERR;
    }
    return events;
  }

  WaitQueue& waiters() override { return pipe_->waiters; }

  [[nodiscard]] struct stat status() const override {
    return plain_status(S_IFIFO | 0600, pipe_->inode);
  }
  [[nodiscard]] std::string name() const override { return fmt::format("pipe:[{}]", pipe_->inode); }

  Result ioctl(Thread& thread, unsigned request, Pointer argument) override {
    if (request != FIONREAD) return -ENOTTY;
    thread.memory().write(argument, static_cast<int>(pipe_->bytes.size()));
    return 0;
  }

  Result fcntl(Thread& /*thread*/, int command, std::uint64_t argument) override {
    if (command == F_SETPIPE_SZ) {
      if (argument > largest_pipe) return -EPERM;
      const std::size_t capacity = std::bit_ceil(std::max(argument, page_size));
      if (capacity < pipe_->bytes.size()) return -EBUSY;
      pipe_->capacity = capacity;
      pipe_->waiters.notify(pipe_writable);
    } else if (command != F_GETPIPE_SZ) {
      return -EINVAL;
    }
    return static_cast<Result>(pipe_->capacity);
  }

 private:
  void join(Pipe::Side& side) {
    ++side.ever_opened;
    if (++side.open == 1) pipe_->waiters.notify();
  }
  void leave(Pipe::Side& side) {
    if (--side.open == 0) pipe_->waiters.notify();
  }

  std::shared_ptr<Pipe> pipe_;
  std::uint64_t writers_gone_before_;  ///< Their going is no hang-up to this end.
};

}  // namespace

std::shared_ptr<Pipe> make_pipe(Kernel& kernel) {
  auto pipe = std::make_shared<Pipe>();
  pipe->inode = kernel.new_inode();
  return pipe;
}

Result open_fifo(Thread& thread, const std::shared_ptr<Pipe>& pipe, int flags) {
  const bool only_writes = (flags & O_ACCMODE) == O_WRONLY;
  const Pipe::Side& other = only_writes ? pipe->readers : pipe->writers;
  if (only_writes && (flags & O_NONBLOCK) != 0 && other.open == 0) return -ENXIO;
  const auto end = std::make_shared<PipeEnd>(pipe, flags & (O_ACCMODE | O_NONBLOCK));
  if (!end->is_nonblocking() && other.open == 0) {
    // The other end may come and go before this thread next runs.
    const auto has_come = [&, before = other.ever_opened] { return other.ever_opened > before; };
    if (const Result error = thread.wait(pipe->waiters, has_come)) return error;
  }
  return thread.add_file(end, flags);
}

Result sys_pipe(Thread& thread, Pointer ends) { return sys_pipe2(thread, ends, 0); }

Result sys_pipe2(Thread& thread, Pointer ends, int flags) {
  if ((flags & O_DIRECT) != 0) thread.kernel.owner.lacks("pipes of packets");
  if ((flags & ~(O_CLOEXEC | O_NONBLOCK)) != 0) return -EINVAL;
  // Either both descriptors are made or neither is, so whatever can fail comes first.
  DescriptorTable& table = thread.process.descriptors;
  const int reader = table.lowest_free();
  thread.memory().write(ends, std::array{reader, table.lowest_free(reader + 1)});
  const auto pipe = make_pipe(thread.kernel);
  thread.add_file(std::make_shared<PipeEnd>(pipe, O_RDONLY | flags), flags);
  thread.add_file(std::make_shared<PipeEnd>(pipe, O_WRONLY | flags), flags);
  return 0;
}

}  // namespace derail::kernel

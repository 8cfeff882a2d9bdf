#include <derail/sim/program/internal/streams.hpp>

#include <fmt/format.h>
#include <sys/ioctl.h>

#include <algorithm>

namespace derail::detail {
namespace {

constexpr mode_t owner_only = 0600;

std::string pipe_name(std::uint64_t inode) { return fmt::format("pipe:[{}]", inode); }

}  // namespace

void InputStream::add_line(std::string_view line) {
  (unread_ += line) += '\n';
  waiters().notify(EPOLLIN);
}

kernel::Result InputStream::read(kernel::Thread& thread, const kernel::Buffers& into,
                                 std::optional<std::uint64_t> /*offset*/) {
  const auto is_ready = [&] { return !unread_.empty() || !has_writer_ || into.size() == 0; };
  if (!is_ready() && is_nonblocking()) return -EAGAIN;
  if (const kernel::Result error = thread.wait(waiters(), is_ready)) return error;
  const std::size_t size = into.scatter(unread_);
  unread_.erase(0, size);
  return static_cast<kernel::Result>(size);
}

std::optional<kernel::Events> InputStream::readiness(const kernel::Thread& /*thread*/) const {
  if (!has_writer_) return EPOLLHUP;
  return unread_.empty() ? 0 : EPOLLIN | EPOLLRDNORM;
}

kernel::Result InputStream::ioctl(kernel::Thread& thread, unsigned request,
                                  kernel::Pointer argument) {
  if (request != FIONREAD) return -ENOTTY;
  thread.memory().write(argument, static_cast<int>(unread_.size()));
  return 0;
}

struct stat InputStream::status() const {
  return kernel::plain_status(S_IFIFO | owner_only, inode_);
}

std::string InputStream::name() const { return pipe_name(inode_); }

kernel::Result OutputStream::write(kernel::Thread& thread, const kernel::Buffers& from,
                                   std::optional<std::uint64_t> /*offset*/) {
  constexpr std::size_t piece = 1 << 20;
  for (std::size_t done = 0; done < from.size(); done += piece) {
    reader_(thread, from.gather(done, piece));
  }
  return static_cast<kernel::Result>(from.size());
}

std::optional<kernel::Events> OutputStream::readiness(const kernel::Thread& /*thread*/) const {
  return EPOLLOUT | EPOLLWRNORM;
}

struct stat OutputStream::status() const {
  return kernel::plain_status(type_ | owner_only, inode_);
}

std::string OutputStream::name() const { return pipe_name(inode_); }

void LineBuffer::add(std::string_view bytes) {
  bytes_.erase(0, taken_);
  searched_ -= std::exchange(taken_, 0);
  bytes_ += bytes;
}

std::optional<std::string_view> LineBuffer::next() {
  searched_ = std::min(bytes_.find('\n', searched_), bytes_.size());
  std::string_view line = std::string_view(bytes_).substr(taken_, searched_ - taken_);
  if (line.size() > longest_) {
    taken_ += longest_;
    return line.substr(0, longest_);
  }
  if (searched_ == bytes_.size()) return std::nullopt;
  taken_ = ++searched_;
  if (line.ends_with('\r')) line.remove_suffix(1);
  return line;
}

void LineBuffer::end() {
  if (taken_ < bytes_.size() && !bytes_.ends_with('\n')) add("\n");
}

}  // namespace derail::detail

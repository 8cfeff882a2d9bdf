#include <derail/sim/program/sockets/internal/interfaces.hpp>
#include <derail/sim/program/sockets/internal/socket.hpp>

#include <fmt/format.h>
#include <linux/sockios.h>
#include <sys/ioctl.h>

#include <utility>

namespace derail::kernel {

Socket::Socket(Kernel& its_kernel, Kind its_kind)
    : OpenFile(O_RDWR), kernel(its_kernel), kind(its_kind), inode_(its_kernel.new_inode()) {}

Result Socket::read(Thread& thread, const Buffers& into, std::optional<std::uint64_t> /*offset*/) {
  Incoming message{.into = into};
  return into.size() == 0 ? 0 : receive(thread, message);
}

Result Socket::write(Thread& thread, const Buffers& from, std::optional<std::uint64_t> /*offset*/) {
  Outgoing message{.bytes = from};
  return send(thread, message);
}

Result Socket::ioctl(Thread& thread, unsigned request, Pointer argument) {
  const auto answer = [&](std::size_t count) -> Result {
    if (is_listening()) return -EINVAL;
    thread.memory().write(argument, static_cast<int>(count));
    return 0;
  };
  switch (request) {
    case FIONREAD: return answer(unread());
    case SIOCOUTQ:
    case SIOCOUTQNSD: return answer(unsent());
    case SIOCATMARK: return answer(0);
    default: return describe_interfaces(thread, request, argument);
  }
}

struct stat Socket::status() const { return plain_status(S_IFSOCK | 0777, inode_); }

std::string Socket::name() const { return fmt::format("socket:[{}]", inode_); }

Result Socket::take_error(Result otherwise) {
  return pending_error != 0 ? -std::exchange(pending_error, 0) : otherwise;
}

Result Socket::refuse_write(Thread& thread, const Outgoing& message, Result error) {
  return error == -EPIPE && (message.flags & MSG_NOSIGNAL) == 0 ? broken_pipe(thread) : error;
}

Time Socket::receive_deadline(int call_flags) const {
  return deadline_after(options.receive_timeout, call_flags);
}

Time Socket::send_deadline(int call_flags) const {
  return deadline_after(options.send_timeout, call_flags);
}

Time Socket::deadline_after(Duration timeout, int call_flags) const {
  if (is_nonblocking() || (call_flags & MSG_DONTWAIT) != 0) return at_once;
  return timeout == 0ns ? never : kernel.clock.deadline(timeout);
}

}  // namespace derail::kernel

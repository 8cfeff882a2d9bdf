// The calls that make, name, connect and set up sockets.

#include <derail/sim/program/sockets/internal/arguments.hpp>
#include <derail/sim/program/sockets/internal/calls.hpp>
#include <derail/sim/program/sockets/internal/socket_table.hpp>
#include <derail/sim/world/network/internal/transport.hpp>

#include <fmt/format.h>
#include <linux/netlink.h>
#include <netinet/in.h>

namespace derail::kernel {
namespace {

constexpr int creation_flags = SOCK_NONBLOCK | SOCK_CLOEXEC;
/// No option that derail knows has a longer value.
constexpr int largest_option = 256;

int checked_unix_type(int type, int protocol) {
  if (protocol != 0 && protocol != AF_UNIX) throw CallError{EPROTONOSUPPORT};
  if (type == SOCK_RAW) return SOCK_DGRAM;
  if (type == SOCK_STREAM || type == SOCK_DGRAM || type == SOCK_SEQPACKET) return type;
  throw CallError{ESOCKTNOSUPPORT};
}

// What is refused here is refused as for an ordinary user, on a machine without IPv6.
tl::expected<SocketPtr, int> make_socket(Kernel& kernel, int family, int type, int protocol) {
  if (type <= 0 || type > SOCK_PACKET) return tl::make_unexpected(EINVAL);
  if (family == AF_UNIX) return make_unix_socket(kernel, checked_unix_type(type, protocol));
  if (family == AF_NETLINK) {
    if (type != SOCK_RAW && type != SOCK_DGRAM) return tl::make_unexpected(ESOCKTNOSUPPORT);
    if (protocol == NETLINK_ROUTE) return make_netlink_socket(kernel, type);
    kernel.owner.lacks(fmt::format("netlink protocol {}", protocol));
    return tl::make_unexpected(EPROTONOSUPPORT);
  }
  if (family != AF_INET) return tl::make_unexpected(family == AF_PACKET ? EPERM : EAFNOSUPPORT);
  if (type == SOCK_STREAM && (protocol == 0 || protocol == IPPROTO_TCP)) {
    return make_tcp_socket(kernel);
  }
  if (type == SOCK_DGRAM && (protocol == 0 || protocol == IPPROTO_UDP)) {
    return make_udp_socket(kernel);
  }
  if (type == SOCK_RAW) return tl::make_unexpected(EPERM);
  return tl::make_unexpected(type <= SOCK_DGRAM ? EPROTONOSUPPORT : ESOCKTNOSUPPORT);
}

int add_socket(const Thread& thread, const SocketPtr& socket, int flags) {
  socket->flags |= flags & SOCK_NONBLOCK;
  return thread.add_file(socket, flags & SOCK_CLOEXEC);
}

}  // namespace

Result sys_socket(Thread& thread, int family, int type, int protocol) {
  const auto socket = make_socket(thread.kernel, family, type & ~creation_flags, protocol);
  return socket ? add_socket(thread, *socket, type) : -socket.error();
}

Result sys_socketpair(Thread& thread, int family, int type, int protocol, Pointer ends) {
  const auto sample = make_socket(thread.kernel, family, type & ~creation_flags, protocol);
  if (!sample) return -sample.error();
  if (family != AF_UNIX) return -EOPNOTSUPP;
  const auto [one, other] = make_unix_pair(thread.process, (*sample)->kind.type);
  std::array numbers{add_socket(thread, one, type), -1};
  try {
    numbers[1] = add_socket(thread, other, type);
    thread.memory().write(ends, numbers);
  } catch (const CallError&) {
    for (const int number : numbers) thread.process.descriptors.close(number);
    throw;
  }
  return 0;
}

Result sys_bind(Thread& thread, int descriptor, Pointer name, int name_size) {
  const SocketPtr socket = socket_at(thread, descriptor);
  return socket->bind(thread, read_socket_name(thread, name, name_size));
}

Result sys_connect(Thread& thread, int descriptor, Pointer name, int name_size) {
  const SocketPtr socket = socket_at(thread, descriptor);
  return socket->connect(thread, read_socket_name(thread, name, name_size));
}

// Linux lets one more connection wait than it is asked to.
Result sys_listen(Thread& thread, int descriptor, unsigned backlog) {
  const std::size_t most_waiting = std::min<std::size_t>(backlog, detail::longest_backlog) + 1;
  const Result result = socket_at(thread, descriptor)->listen(thread, most_waiting);
  thread.kernel.has_listened |= result == 0;
  return result;
}

Result sys_accept(Thread& thread, int descriptor, Pointer name, Pointer name_size) {
  return sys_accept4(thread, descriptor, name, name_size, 0);
}

Result sys_accept4(Thread& thread, int descriptor, Pointer name, Pointer name_size, int flags) {
  if ((flags & ~creation_flags) != 0) return -EINVAL;
  const SocketPtr listener = socket_at(thread, descriptor);
  // A process that is out of descriptors must leave the connection waiting.
  thread.process.descriptors.lowest_free();
  const auto accepted = listener->accept(thread);
  if (!accepted) return accepted.error();
  if (name) write_socket_name(thread, accepted->peer, name, name_size);
  return add_socket(thread, accepted->socket, flags);
}

Result sys_shutdown(Thread& thread, int descriptor, int how) {
  const SocketPtr socket = socket_at(thread, descriptor);
  if (how != SHUT_RD && how != SHUT_WR && how != SHUT_RDWR) return -EINVAL;
  return socket->shutdown(how != SHUT_WR, how != SHUT_RD);
}

Result sys_getsockname(Thread& thread, int descriptor, Pointer name, Pointer name_size) {
  write_socket_name(thread, socket_at(thread, descriptor)->own_name(), name, name_size);
  return 0;
}

Result sys_getpeername(Thread& thread, int descriptor, Pointer name, Pointer name_size) {
  const std::optional<SocketName> peer = socket_at(thread, descriptor)->peer_name();
  if (!peer) return -ENOTCONN;
  write_socket_name(thread, *peer, name, name_size);
  return 0;
}

Result sys_getsockopt(Thread& thread, int descriptor, int level, int option, Pointer value,
                      Pointer value_size) {
  const SocketPtr socket = socket_at(thread, descriptor);
  const int room = thread.memory().read<int>(value_size);
  if (room < 0) return -EINVAL;
  std::string bytes;
  if (const Result result = socket->get_option(level, option, bytes); result < 0) return result;
  if (std::ssize(bytes) > room) bytes.resize(room);
  thread.memory().write_bytes(value, bytes);
  if (std::ssize(bytes) < room) thread.memory().write(value_size, static_cast<int>(bytes.size()));
  return 0;
}

Result sys_setsockopt(Thread& thread, int descriptor, int level, int option, Pointer value,
                      int value_size) {
  const SocketPtr socket = socket_at(thread, descriptor);
  if (value_size < 0) return -EINVAL;
  return socket->set_option(
      level, option, thread.memory().read_bytes(value, std::min(value_size, largest_option)));
}

}  // namespace derail::kernel

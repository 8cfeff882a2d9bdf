#pragma once

#include <derail/sim/program/sockets/internal/socket.hpp>
#include <derail/sim/world/network/internal/socket_address.hpp>

namespace derail::detail {
class Transport;
}

namespace derail::kernel {

using detail::Ip;
using detail::SocketAddress;

SocketName name_of(SocketAddress address);
/// Throws EINVAL or EAFNOSUPPORT unless the name is one of IPv4.
SocketAddress address_in(const SocketName& name);

/// What TCP and UDP share: an address, a port, and the way to a peer.
class InternetSocket : public Socket {
 public:
  /// `bound` lists the sockets of the same protocol that have a port.
  InternetSocket(Kernel& its_kernel, Kind its_kind, SocketList& bound)
      : Socket(its_kernel, its_kind), bound_(bound) {}

  Result bind(Thread& thread, const SocketName& name) final;
  [[nodiscard]] SocketName own_name() const final { return name_of(local_); }

 protected:
  struct Route {
    SocketAddress from, to;
    detail::Process* receiver;  ///< It is null for a broadcast.
  };

  [[nodiscard]] detail::Transport& transport() const;
  [[nodiscard]] SocketAddress local() const { return local_; }
  /// Finds the way to an address, and gives the socket a port if it has none.
  tl::expected<Route, Result> route(SocketAddress to);
  /// Gives the socket a port if it has none. Gives false if its port is another's, or none is free.
  bool claim_port();
  /// Takes the address at which a connection has its end.
  void settle_at(SocketAddress address);
  /// Goes back to the address that it was bound to, and keeps its port.
  void unsettle() { local_.ip = bound_ip_; }

 private:
  enum class Sharing : std::uint8_t { refused, if_both_allow };

  [[nodiscard]] bool is_taken(SocketAddress address, Sharing sharing) const;

  SocketList& bound_;
  SocketAddress local_;
  Ip bound_ip_ = detail::any_ip;
};

}  // namespace derail::kernel

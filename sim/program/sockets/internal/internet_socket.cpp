#include <derail/sim/program/sockets/internal/interfaces.hpp>
#include <derail/sim/program/sockets/internal/internet_socket.hpp>
#include <derail/sim/world/internal/simulation.hpp>

#include <netinet/in.h>

namespace derail::kernel {
namespace {

bool is_broadcast(Ip ip) { return ip == INADDR_BROADCAST || ip == world_broadcast_ip; }

}  // namespace

SocketName name_of(SocketAddress address) {
  return bytes_of(sockaddr_in{AF_INET, htons(address.port), {htonl(address.ip)}, {}});
}

SocketAddress address_in(const SocketName& name) {
  const auto address = value_in<sockaddr_in>(name);
  if (address.sin_family != AF_INET) throw CallError{EAFNOSUPPORT};
  return {ntohl(address.sin_addr.s_addr), ntohs(address.sin_port)};
}

detail::Transport& InternetSocket::transport() const { return kernel.node.sim.transport; }

// Any port may be bound, as in a container, so that a server's usual settings work.
Result InternetSocket::bind(Thread& /*thread*/, const SocketName& name) {
  const SocketAddress wanted = address_in(name);
  const bool is_own = wanted.ip == detail::any_ip || is_broadcast(wanted.ip) ||
                      transport().node_at(kernel.node, wanted.ip) == &kernel.node;
  if (!is_own && !options.is_on(IPPROTO_IP, IP_FREEBIND)) return -EADDRNOTAVAIL;
  if (local_.port != 0) return -EINVAL;
  local_ = wanted;
  if (!claim_port()) {
    local_ = {};
    return -EADDRINUSE;
  }
  bound_ip_ = wanted.ip;
  return 0;
}

bool InternetSocket::claim_port() {
  if (local_.port != 0 && is_taken(local_, Sharing::if_both_allow)) return false;
  for (int tries = 0; local_.port == 0; ++tries) {
    if (tries == detail::ephemeral_ports) return false;
    const std::uint16_t port = transport().next_port(kernel.node);
    if (!is_taken({detail::any_ip, port}, Sharing::refused)) local_.port = port;
  }
  settle_at(local_);
  return true;
}

void InternetSocket::settle_at(SocketAddress address) {
  local_ = address;
  if (!is_linked()) bound_.push_back(*this);
}

bool InternetSocket::is_taken(SocketAddress address, Sharing sharing) const {
  return std::any_of(bound_.begin(), bound_.end(), [&](const Socket& other) {
    const SocketAddress held = static_cast<const InternetSocket&>(other).local_;
    if (&other == this || held.port != address.port) return false;
    if (held.ip != address.ip && held.ip != detail::any_ip && address.ip != detail::any_ip) {
      return false;
    }
    const auto both_have = [&](int option) {
      return options.is_on(SOL_SOCKET, option) && other.options.is_on(SOL_SOCKET, option);
    };
    return sharing == Sharing::refused ||
           !(both_have(SO_REUSEPORT) || (both_have(SO_REUSEADDR) && !other.is_listening()));
  });
}

tl::expected<InternetSocket::Route, Result> InternetSocket::route(SocketAddress to) {
  const bool has_ip = local_.ip != detail::any_ip && !is_broadcast(local_.ip);
  if (to.ip == detail::any_ip) to.ip = has_ip ? local_.ip : detail::loopback_ip;
  detail::Process* const receiver = transport().node_at(kernel.node, to.ip);
  if (kind.type == SOCK_DGRAM && is_broadcast(to.ip)) {
    if (!options.is_on(SOL_SOCKET, SO_BROADCAST)) return tl::make_unexpected(-EACCES);
  } else if (receiver == nullptr) {
    return tl::make_unexpected(-ENETUNREACH);
  }
  const Ip usual_ip =
      detail::is_loopback(to.ip) ? detail::loopback_ip : detail::ip_of(kernel.node.address());
  const Ip from = has_ip ? local_.ip : usual_ip;
  if (detail::is_loopback(from) && receiver != &kernel.node) return tl::make_unexpected(-EINVAL);
  if (local_.port == 0 && !claim_port()) return tl::make_unexpected(-EADDRNOTAVAIL);
  return Route{{from, local_.port}, to, receiver};
}

}  // namespace derail::kernel

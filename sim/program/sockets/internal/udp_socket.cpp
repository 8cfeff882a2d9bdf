// UDP. Between nodes a datagram is a message of the world, and meets the faults of one.

#include <derail/sim/program/sockets/internal/inbox.hpp>
#include <derail/sim/program/sockets/internal/interfaces.hpp>
#include <derail/sim/program/sockets/internal/internet_socket.hpp>
#include <derail/sim/program/sockets/internal/socket_table.hpp>
#include <derail/sim/world/nodes/internal/process.hpp>

#include <netinet/in.h>

namespace derail::kernel {
namespace {

constexpr std::size_t largest_datagram = 65'507;

/// The message that answers a datagram for which there is no socket, as ICMP does.
struct PortUnreachable {
  std::uint16_t port, sender_port;
};

class UdpSocket final : public InternetSocket {
 public:
  explicit UdpSocket(Kernel& its_kernel)
      : InternetSocket(its_kernel, {AF_INET, SOCK_DGRAM, IPPROTO_UDP},
                       its_kernel.sockets->udp_sockets) {}

  /// Hands a datagram to the socket that it is for, or gives false if there is none.
  static bool deliver(Kernel& kernel, SocketAddress from, SocketAddress to, std::string bytes);
  /// Tells the sender of a datagram, if it is connected, that nobody took it.
  static void refuse(Kernel& kernel, SocketAddress from, SocketAddress to);

  Result connect(Thread& thread, const SocketName& name) override;
  Result shutdown(bool reads, bool writes) override;
  Result send(Thread& thread, Outgoing& message) override;
  Result receive(Thread& thread, Incoming& message) override;
  [[nodiscard]] std::optional<Events> readiness(const Thread& thread) const override;
  [[nodiscard]] std::optional<SocketName> peer_name() const override {
    return peer_ ? std::optional(name_of(*peer_)) : std::nullopt;
  }

 private:
  /// Finds the socket that names the two ends most exactly. Equals share the peers by their ports.
  static UdpSocket* find(Kernel& kernel, SocketAddress own, SocketAddress peer);

  [[nodiscard]] std::size_t unread() const override { return inbox_.bytes_of_first(); }

  std::optional<SocketAddress> peer_;
  Inbox inbox_;
  bool reads_are_shut_ = false, writes_are_shut_ = false;
};

UdpSocket* UdpSocket::find(Kernel& kernel, SocketAddress own, SocketAddress peer) {
  std::vector<UdpSocket*> best;
  int best_rank = 0;
  for (Socket& socket : kernel.sockets->udp_sockets) {
    auto& candidate = static_cast<UdpSocket&>(socket);
    const auto [ip, port] = candidate.local();
    if (port != own.port || (ip != own.ip && ip != detail::any_ip)) continue;
    if (candidate.peer_ && candidate.peer_ != peer) continue;
    const int rank = (candidate.peer_ ? 2 : 0) + (ip == own.ip ? 1 : 0);
    if (rank > best_rank) best.clear();
    best_rank = std::max(rank, best_rank);
    if (rank == best_rank) best.push_back(&candidate);
  }
  return best.empty() ? nullptr : best[peer.port % best.size()];
}

bool UdpSocket::deliver(Kernel& kernel, SocketAddress from, SocketAddress to, std::string bytes) {
  UdpSocket* const receiver = find(kernel, to, from);
  if (receiver == nullptr) return false;
  const SocketOptions& options = receiver->options;
  if (std::cmp_greater(receiver->inbox_.weight(), options.number(SOL_SOCKET, SO_RCVBUF))) {
    return true;
  }
  Packet packet{std::move(bytes), name_of(from)};
  if (options.is_on(IPPROTO_IP, IP_PKTINFO)) {
    const in_addr ip{htonl(to.ip)};
    const int interface = detail::is_loopback(to.ip) ? loopback_interface : world_interface;
    packet.controls.push_back({IPPROTO_IP, IP_PKTINFO, bytes_of(in_pktinfo{interface, ip, ip})});
  }
  receiver->inbox_.push(std::move(packet));
  receiver->waiters().notify(readable_events);
  return true;
}

void UdpSocket::refuse(Kernel& kernel, SocketAddress from, SocketAddress to) {
  UdpSocket* const sender = find(kernel, from, to);
  if (sender == nullptr || !sender->peer_) return;
  sender->pending_error = ECONNREFUSED;
  sender->waiters().notify();
}

Result UdpSocket::connect(Thread& /*thread*/, const SocketName& name) {
  if (value_in<sa_family_t>(name) == AF_UNSPEC) {
    peer_.reset();
    unsettle();
    return 0;
  }
  const auto way = route(address_in(name));
  if (!way) return way.error();
  settle_at(way->from);
  peer_ = way->to;
  return 0;
}

// Linux wakes the readers even of a socket that is not connected, and programs rely on it.
Result UdpSocket::shutdown(bool reads, bool writes) {
  reads_are_shut_ |= reads;
  writes_are_shut_ |= writes;
  waiters().notify();
  return peer_ ? 0 : -ENOTCONN;
}

Result UdpSocket::send(Thread& /*thread*/, Outgoing& message) {
  if (message.to.empty() && !peer_) return -EDESTADDRREQ;
  const SocketAddress named = message.to.empty() ? *peer_ : address_in(message.to);
  if (named.port == 0) return -EINVAL;
  const auto way = route(named);
  if (!way) return way.error();
  if (message.bytes.size() > largest_datagram) return -EMSGSIZE;
  if (pending_error != 0 || writes_are_shut_) return take_error(-EPIPE);

  const auto [from, to, receiver] = *way;
  Datagram datagram{from.port, to.port, message.bytes.gather()};
  kernel.observe(datagram.bytes);
  if (receiver == nullptr) {
    kernel.node.send(kernel.node.peers(), datagram);
    deliver(kernel, from, to, std::move(datagram.bytes));
  } else if (receiver != &kernel.node) {
    kernel.node.send(receiver->address(), std::move(datagram));
  } else if (!deliver(kernel, from, to, std::move(datagram.bytes))) {
    refuse(kernel, from, to);
  }
  return static_cast<Result>(message.bytes.size());
}

Result UdpSocket::receive(Thread& thread, Incoming& message) {
  const Result waited = await(thread, receive_deadline(message.flags), [&] {
    return !inbox_.empty() || pending_error != 0 || (reads_are_shut_ && !is_nonblocking());
  });
  if (pending_error != 0 || inbox_.empty()) return take_error(waited);
  return inbox_.take_packet(message);
}

std::optional<Events> UdpSocket::readiness(const Thread& /*thread*/) const {
  Events events = writable_events;
  if (!inbox_.empty()) events |= readable_events;
  if (pending_error != 0) events |= EPOLLERR;
  if (reads_are_shut_) events |= readable_events | EPOLLRDHUP;
  if (reads_are_shut_ && writes_are_shut_) events |= EPOLLHUP;
  return events;
}

}  // namespace

SocketPtr make_udp_socket(Kernel& kernel) { return std::make_shared<UdpSocket>(kernel); }

void receive_datagrams(Kernel& kernel) {
  const Ip own_ip = detail::ip_of(kernel.node.address());
  kernel.node.on<Datagram>([&kernel, own_ip](Datagram datagram, Address sender) {
    if (!UdpSocket::deliver(kernel, {detail::ip_of(sender), datagram.from_port},
                            {own_ip, datagram.to_port}, std::move(datagram.bytes))) {
      kernel.node.send(sender, PortUnreachable{datagram.to_port, datagram.from_port});
    }
  });
  kernel.node.on<PortUnreachable>([&kernel, own_ip](PortUnreachable refusal, Address refuser) {
    UdpSocket::refuse(kernel, {own_ip, refusal.sender_port},
                      {detail::ip_of(refuser), refusal.port});
  });
}

}  // namespace derail::kernel

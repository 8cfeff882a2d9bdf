// As much of routing netlink as lists a node's interfaces, addresses and routes. They never change.

#include <derail/sim/program/sockets/internal/inbox.hpp>
#include <derail/sim/program/sockets/internal/interfaces.hpp>
#include <derail/sim/program/sockets/internal/socket_table.hpp>

#include <fmt/format.h>
#include <linux/rtnetlink.h>
#include <netinet/in.h>

namespace derail::kernel {
namespace {

SocketName netlink_name(std::uint32_t port) {
  return bytes_of(sockaddr_nl{AF_NETLINK, 0, port, 0});
}

std::string attribute(std::uint16_t type, std::string_view value) {
  std::string bytes = bytes_of(rtattr{static_cast<std::uint16_t>(RTA_LENGTH(value.size())), type});
  bytes.append(value).resize(RTA_SPACE(value.size()));
  return bytes;
}

std::string ip_attribute(std::uint16_t type, detail::Ip ip) {
  return attribute(type, bytes_of(htonl(ip)));
}

std::string name_attribute(std::uint16_t type, const Interface& interface) {
  return attribute(type, std::string(interface.name) + '\0');
}

std::string link_record(const Interface& link) {
  constexpr std::uint8_t is_up = 6;  // It is IF_OPER_UP, whose header clashes with <net/if.h>.
  return bytes_of(ifinfomsg{AF_UNSPEC, 0, link.hardware_type, link.index, link.flags, 0}) +
         name_attribute(IFLA_IFNAME, link) + attribute(IFLA_MTU, bytes_of(link.mtu)) +
         attribute(IFLA_TXQLEN, bytes_of(Interface::queue_length)) +
         attribute(IFLA_OPERSTATE, bytes_of(is_up)) +
         attribute(IFLA_ADDRESS, link.hardware_address);
}

std::string address_record(const Interface& link) {
  const bool is_loopback = link.index == loopback_interface;
  const std::uint8_t scope = is_loopback ? RT_SCOPE_HOST : RT_SCOPE_UNIVERSE;
  return bytes_of(ifaddrmsg{AF_INET, Interface::prefix_length, IFA_F_PERMANENT, scope,
                            static_cast<std::uint32_t>(link.index)}) +
         ip_attribute(IFA_ADDRESS, link.ip) + ip_attribute(IFA_LOCAL, link.ip) +
         (is_loopback ? "" : ip_attribute(IFA_BROADCAST, link.broadcast_ip)) +
         name_attribute(IFA_LABEL, link);
}

std::string route_record(const Interface& link) {
  return bytes_of(rtmsg{AF_INET, Interface::prefix_length, 0, 0, RT_TABLE_MAIN, RTPROT_KERNEL,
                        RT_SCOPE_LINK, RTN_UNICAST, 0}) +
         ip_attribute(RTA_DST, link.ip & Interface::netmask) + ip_attribute(RTA_PREFSRC, link.ip) +
         attribute(RTA_OIF, bytes_of(link.index));
}

class NetlinkSocket final : public Socket {
 public:
  NetlinkSocket(Kernel& its_kernel, int type)
      : Socket(its_kernel, {AF_NETLINK, type, NETLINK_ROUTE}),
        port_(++its_kernel.sockets->names_given) {}

  Result bind(Thread& /*thread*/, const SocketName& name) override {
    if (const std::uint32_t port = value_in<sockaddr_nl>(name).nl_pid; port != 0) port_ = port;
    return 0;
  }
  Result connect(Thread& /*thread*/, const SocketName& name) override {
    return value_in<sockaddr_nl>(name).nl_pid == 0 ? 0 : -EPERM;
  }
  Result send(Thread& thread, Outgoing& message) override;
  Result receive(Thread& thread, Incoming& message) override {
    const Result waited =
        await(thread, receive_deadline(message.flags), [&] { return !inbox_.empty(); });
    return waited < 0 ? waited : inbox_.take_packet(message);
  }
  [[nodiscard]] std::optional<Events> readiness(const Thread& /*thread*/) const override {
    return writable_events | (inbox_.empty() ? 0 : readable_events);
  }
  [[nodiscard]] SocketName own_name() const override { return netlink_name(port_); }
  [[nodiscard]] std::optional<SocketName> peer_name() const override { return netlink_name(0); }

 private:
  [[nodiscard]] std::size_t unread() const override { return inbox_.bytes_of_first(); }

  void answer(const nlmsghdr& request, std::string_view body);
  void describe_link(const nlmsghdr& request, std::string_view body);
  void refuse(const nlmsghdr& request, int error) {
    reply(request, NLMSG_ERROR, bytes_of(nlmsgerr{-error, request}));
  }
  void reply(const nlmsghdr& request, std::uint16_t type, std::string_view body);

  std::uint32_t port_;
  Inbox inbox_;
};

Result NetlinkSocket::send(Thread& /*thread*/, Outgoing& message) {
  const std::size_t capacity = options.number(SOL_SOCKET, SO_RCVBUF);
  if (message.bytes.size() > capacity) return -EMSGSIZE;
  const std::string bytes = message.bytes.gather();
  for (std::size_t start = 0; start + sizeof(nlmsghdr) <= bytes.size();) {
    const auto request = value_in<nlmsghdr>(std::string_view(bytes).substr(start));
    if (request.nlmsg_len < sizeof request || request.nlmsg_len > bytes.size() - start) break;
    if (inbox_.weight() > capacity) return -ENOBUFS;
    answer(request, bytes.substr(start + sizeof request, request.nlmsg_len - sizeof request));
    start += NLMSG_ALIGN(request.nlmsg_len);
  }
  return std::ssize(bytes);
}

void NetlinkSocket::answer(const nlmsghdr& request, std::string_view body) {
  const std::uint16_t type = request.nlmsg_type;
  // Types come in fours, of which all but the third change something, as only root may.
  if (type % 4 != RTM_GETLINK % 4) return refuse(request, EPERM);
  const bool wants_all = (request.nlmsg_flags & NLM_F_DUMP) != 0;
  if (type == RTM_GETLINK && !wants_all) return describe_link(request, body);
  if (!wants_all || (type != RTM_GETLINK && type != RTM_GETADDR && type != RTM_GETROUTE)) {
    kernel.owner.lacks(fmt::format("netlink request {}", type));
    return refuse(request, EOPNOTSUPP);
  }
  const bool wants_ipv4 = body.empty() || body[0] == AF_UNSPEC || body[0] == AF_INET;
  for (const Interface& link : interfaces_of(kernel)) {
    if (type == RTM_GETLINK) reply(request, RTM_NEWLINK, link_record(link));
    if (type == RTM_GETADDR && wants_ipv4) reply(request, RTM_NEWADDR, address_record(link));
    if (type == RTM_GETROUTE && wants_ipv4 && link.index == world_interface) {
      reply(request, RTM_NEWROUTE, route_record(link));
    }
  }
  reply(request, NLMSG_DONE, bytes_of(0));
}

// The request gives the link's index, or its name among other attributes.
void NetlinkSocket::describe_link(const nlmsghdr& request, std::string_view body) {
  for (const Interface& link : interfaces_of(kernel)) {
    if (value_in<ifinfomsg>(body).ifi_index == link.index ||
        body.find(name_attribute(IFLA_IFNAME, link)) != std::string_view::npos) {
      return reply(request, RTM_NEWLINK, link_record(link));
    }
  }
  refuse(request, ENODEV);
}

void NetlinkSocket::reply(const nlmsghdr& request, std::uint16_t type, std::string_view body) {
  const bool is_part = type != NLMSG_ERROR && (request.nlmsg_flags & NLM_F_DUMP) != 0;
  const nlmsghdr header{static_cast<std::uint32_t>(NLMSG_LENGTH(body.size())), type,
                        static_cast<std::uint16_t>(is_part ? NLM_F_MULTI : 0), request.nlmsg_seq,
                        port_};
  inbox_.push({bytes_of(header).append(body), netlink_name(0)});
  waiters().notify(readable_events);
}

}  // namespace

SocketPtr make_netlink_socket(Kernel& kernel, int type) {
  return std::make_shared<NetlinkSocket>(kernel, type);
}

}  // namespace derail::kernel

#include <derail/sim/program/sockets/internal/interfaces.hpp>
#include <derail/sim/program/sockets/internal/internet_socket.hpp>
#include <derail/sim/world/nodes/internal/process.hpp>

#include <net/if.h>
#include <net/if_arp.h>
#include <netinet/in.h>
#include <sys/ioctl.h>

namespace derail::kernel {
namespace {

/// Gives an `ifreq` that names the interface, and has that answer.
std::string interface_record(const Interface& interface, std::string_view answer) {
  std::string record(interface.name);
  record.resize(IFNAMSIZ);
  record.append(answer).resize(sizeof(ifreq));
  return record;
}

std::optional<std::string> interface_property(const Interface& interface, unsigned request) {
  switch (request) {
    case SIOCGIFNAME:
    case SIOCGIFINDEX: return bytes_of(interface.index);
    case SIOCGIFFLAGS: return bytes_of(static_cast<short>(interface.flags));
    case SIOCGIFADDR:
    case SIOCGIFDSTADDR: return name_of({interface.ip});
    case SIOCGIFBRDADDR: return name_of({interface.broadcast_ip});
    case SIOCGIFNETMASK: return name_of({Interface::netmask});
    case SIOCGIFHWADDR: return bytes_of(interface.hardware_type) + interface.hardware_address;
    case SIOCGIFMTU: return bytes_of(interface.mtu);
    case SIOCGIFTXQLEN: return bytes_of(Interface::queue_length);
    case SIOCGIFMETRIC: return bytes_of(0);
    default: return std::nullopt;
  }
}

Result list_interfaces(Thread& thread, Pointer argument) {
  struct Request {
    int size;
    Pointer records;
  };
  const auto [room, records] = thread.memory().read<Request>(argument);
  std::string listed;
  for (const Interface& interface : interfaces_of(thread.kernel)) {
    if (records && std::cmp_greater(listed.size() + sizeof(ifreq), room)) break;
    listed += interface_record(interface, name_of({interface.ip}));
  }
  if (records) thread.memory().write_bytes(records, listed);
  thread.memory().write(argument, static_cast<int>(listed.size()));
  return 0;
}

}  // namespace

std::array<Interface, 2> interfaces_of(const Kernel& kernel) {
  constexpr unsigned has_carrier = 1U << 16;  // It is IFF_LOWER_UP, which <net/if.h> lacks.
  constexpr unsigned up = IFF_UP | IFF_RUNNING | has_carrier;
  const Ip ip = detail::ip_of(kernel.node.address());
  // Hardware addresses that start with 02 are for local use, and belong to no maker.
  const std::string hardware_address = std::string{2, 0} + bytes_of(htonl(ip));
  return {{{loopback_interface, "lo", up | IFF_LOOPBACK, ARPHRD_LOOPBACK, std::string(6, '\0'),
            65536, detail::loopback_ip, detail::any_ip},
           {world_interface, "eth0", up | IFF_BROADCAST, ARPHRD_ETHER, hardware_address, 1500, ip,
            world_broadcast_ip}}};
}

Result describe_interfaces(Thread& thread, unsigned request, Pointer argument) {
  if (request == SIOCGIFCONF) return list_interfaces(thread, argument);
  const auto interfaces = interfaces_of(thread.kernel);
  if (!interface_property(interfaces[0], request)) return -ENOTTY;
  const auto asked = thread.memory().read<ifreq>(argument);
  const std::string_view name(asked.ifr_name, strnlen(asked.ifr_name, IFNAMSIZ));
  for (const Interface& interface : interfaces) {
    if (request == SIOCGIFNAME ? asked.ifr_ifindex != interface.index : name != interface.name) {
      continue;
    }
    thread.memory().write_bytes(
        argument, interface_record(interface, *interface_property(interface, request)));
    return 0;
  }
  return -ENODEV;
}

}  // namespace derail::kernel

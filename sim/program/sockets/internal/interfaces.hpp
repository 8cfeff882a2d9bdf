#pragma once

#include <derail/sim/program/kernel/internal/thread.hpp>
#include <derail/sim/world/network/internal/socket_address.hpp>

#include <array>
#include <string>
#include <string_view>

namespace derail::kernel {

/// The indexes of a node's two interfaces.
inline constexpr int loopback_interface = 1, world_interface = 2;
/// The nodes of a world form the network 10.0.0.0/8, and no route leads out of it.
inline constexpr detail::Ip world_broadcast_ip = 10U << 24 | 0xff'ffff;

/// A network interface of a node.
struct Interface {
  static constexpr std::uint8_t prefix_length = 8;
  static constexpr detail::Ip netmask = ~detail::Ip{0} << (32 - prefix_length);
  static constexpr int queue_length = 1000;

  int index;
  std::string_view name;
  unsigned flags;
  std::uint16_t hardware_type;
  std::string hardware_address;
  int mtu;
  detail::Ip ip, broadcast_ip;
};

std::array<Interface, 2> interfaces_of(const Kernel& kernel);

/// Answers the ioctl requests that ask about interfaces, and gives -ENOTTY for any other.
Result describe_interfaces(Thread& thread, unsigned request, Pointer argument);

}  // namespace derail::kernel

#pragma once

#include <derail/sim/world/nodes/address.hpp>

#include <compare>
#include <cstdint>

namespace derail::detail {

/// An IPv4 address, in the host's byte order.
using Ip = std::uint32_t;

/// It stands for all the addresses of a node.
inline constexpr Ip any_ip = 0;
inline constexpr Ip loopback_ip = 127U << 24 | 1;
constexpr bool is_loopback(Ip ip) { return ip >> 24 == loopback_ip >> 24; }

/// The first node is 10.0.0.1, and the others follow it.
constexpr Ip ip_of(Address node) { return (10U << 24 | 1) + static_cast<Ip>(node.index()); }

struct SocketAddress {
  Ip ip = any_ip;
  std::uint16_t port = 0;

  auto operator<=>(const SocketAddress&) const = default;
};

/// The ports that are given to those who name none, as on Linux.
inline constexpr std::uint16_t first_ephemeral_port = 32768;
inline constexpr std::uint16_t ephemeral_ports = 28232;

}  // namespace derail::detail

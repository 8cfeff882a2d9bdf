#pragma once

#include <derail/sim/program/sockets/internal/socket.hpp>

#include <array>

namespace derail::kernel {

/// The sockets of one life of a node. None of them is real.
class SocketTable {
 public:
  /// Must be called as code of the node, which takes datagrams from then on.
  explicit SocketTable(Kernel& kernel);
  SocketTable(const SocketTable&) = delete;
  SocketTable& operator=(const SocketTable&) = delete;
  ~SocketTable();

  SocketList tcp_sockets, udp_sockets;  ///< Those that have a port.
  SocketList unix_sockets;
  std::uint32_t names_given = 0;  ///< To Unix and netlink sockets that chose none themselves.
};

SocketPtr make_tcp_socket(Kernel& kernel);
SocketPtr make_udp_socket(Kernel& kernel);
SocketPtr make_netlink_socket(Kernel& kernel, int type);
SocketPtr make_unix_socket(Kernel& kernel, int type);
std::array<SocketPtr, 2> make_unix_pair(Process& maker, int type);

/// Has the node hand each Datagram that arrives to its UDP sockets.
void receive_datagrams(Kernel& kernel);
/// Closes the descriptors that wait in Unix sockets, which may be all that keeps those open.
void drop_passed_files(SocketList& unix_sockets);

inline SocketTable::SocketTable(Kernel& kernel) { receive_datagrams(kernel); }
inline SocketTable::~SocketTable() { drop_passed_files(unix_sockets); }

}  // namespace derail::kernel

#pragma once

#include <derail/sim/program/sockets/internal/socket.hpp>

// The arguments that many calls of sockets have in common.
namespace derail::kernel {

/// Throws EBADF or ENOTSOCK. The caller holds the result while it blocks, as another thread may
/// close the descriptor.
inline SocketPtr socket_at(const Thread& thread, int descriptor) {
  return thread.file_as<Socket>(descriptor, ENOTSOCK);
}

inline SocketName read_socket_name(const Thread& thread, Pointer name, int size) {
  if (size < 0 || size > int{sizeof(sockaddr_storage)}) throw CallError{EINVAL};
  return thread.memory().read_bytes(name, size);
}

/// Stores as much of the name as there is room for, and then its whole size in place of the room.
inline void write_socket_name(const Thread& thread, const SocketName& name, Pointer to,
                              Pointer room) {
  const int size = thread.memory().read<int>(room);
  if (size < 0) throw CallError{EINVAL};
  thread.memory().write_bytes(to, std::string_view(name).substr(0, size));
  if (size != std::ssize(name)) thread.memory().write(room, static_cast<int>(name.size()));
}

}  // namespace derail::kernel

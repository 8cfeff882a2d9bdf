// What the checks of TCP, UDP and Unix sockets share. Every address is one that the check has
// bound itself, on loopback or in its folder.

#pragma once

#include "check.hpp"

#include <arpa/inet.h>
#include <netinet/in.h>
#include <sys/socket.h>

namespace calls {

struct SocketAddress {
  sockaddr_storage storage{};
  socklen_t size = sizeof storage;

  sockaddr* get() { return reinterpret_cast<sockaddr*>(&storage); }
  sockaddr_in& internet() { return reinterpret_cast<sockaddr_in&>(storage); }
  bool operator==(const SocketAddress& other) const {
    return size == other.size && __builtin_memcmp(&storage, &other.storage, size) == 0;
  }
};

inline int bind_to(int fd, SocketAddress address) { return bind(fd, address.get(), address.size); }

inline int connect_to(int fd, SocketAddress address) {
  return connect(fd, address.get(), address.size);
}

inline ssize_t send_to(int fd, const std::string& text, SocketAddress address) {
  return sendto(fd, text.data(), text.size(), 0, address.get(), address.size);
}

inline SocketAddress address_of(int fd) {
  SocketAddress address;
  getsockname(fd, address.get(), &address.size);
  return address;
}

inline SocketAddress any_loopback_port() {
  SocketAddress address{.size = sizeof(sockaddr_in)};
  address.internet().sin_family = AF_INET;
  address.internet().sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  return address;
}

inline int bound_socket(int type) {
  const int fd = socket(AF_INET, type, 0);
  bind_to(fd, any_loopback_port());
  return fd;
}

inline std::string receive(int fd, int flags, size_t most = 64) {
  std::string bytes(most, '\0');
  return quoted(bytes.data(), recv(fd, bytes.data(), most, flags));
}

inline int option(int fd, int level, int name) {
  int value = 0;
  socklen_t size = sizeof value;
  return getsockopt(fd, level, name, &value, &size) < 0 ? -1 : value;
}

template <class Value>
int set_option(int fd, int level, int name, Value value) {
  return setsockopt(fd, level, name, &value, sizeof value);
}

}  // namespace calls

#include "sockets.hpp"

#include <fcntl.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

#include <thread>

namespace calls {
namespace {

int tcp_socket(int flags = 0) { return socket(AF_INET, SOCK_STREAM | flags, 0); }

int tcp_listener() {
  const int fd = bound_socket(SOCK_STREAM);
  listen(fd, 8);
  return fd;
}

struct Connected {
  Connected() {
    connect_to(client, address_of(listener));
    server = accept(listener, nullptr, nullptr);
  }
  int listener = tcp_listener();
  int client = tcp_socket();
  int server;
};

}  // namespace

CHECK(tcp, before_a_connection) {
  SHOW(socket(AF_INET, SOCK_STREAM, IPPROTO_UDP));
  SHOW(socket(AF_INET, 77, 0));
  SHOW(socket(200, SOCK_STREAM, 0));
  const int fd = tcp_socket();
  SHOW(events(fd));
  SHOW(take(fd));
  SHOW(send(fd, "x", 1, MSG_NOSIGNAL));
  SHOW(shutdown(fd, SHUT_WR));
  SHOW(accept(fd, nullptr, nullptr));
  SocketAddress address;
  SHOW(getpeername(fd, address.get(), &address.size));
  SHOW(address_of(fd).internet().sin_port);
  SHOW(address_of(fd).size);
  SHOW(bind(fd, any_loopback_port().get(), 4));
  SHOW(listen(Pipe().reader, 1));
  SHOW(listen(not_open, 1));
  SHOW(lseek(fd, 0, SEEK_SET));
  struct stat about = {};
  SHOW(fstat(fd, &about) == 0 && S_ISSOCK(about.st_mode));
}

CHECK(tcp, binding) {
  const int listener = tcp_listener(), other = tcp_socket();
  const SocketAddress address = address_of(listener);
  SHOW(bind_to(listener, any_loopback_port()));
  SHOW(bind_to(other, address));
  set_option(other, SOL_SOCKET, SO_REUSEADDR, 1);
  SHOW(bind_to(other, address));
  SHOW(listen(listener, 16));
  close(listener);
  SHOW(bind_to(other, address));
  SHOW(address_of(other) == address);
}

CHECK(tcp, accepting) {
  const int listener = tcp_listener(), client = tcp_socket();
  set_nonblocking(listener);
  SHOW(events(listener));
  SHOW(accept(listener, nullptr, nullptr));
  SHOW(take(listener));
  SHOW(connect_to(client, address_of(listener)));
  SHOW(connect_to(client, address_of(listener)));
  SHOW(listen(client, 1));
  SHOW(put(client, "early"));
  SHOW(events_after(listener, POLLIN));
  SocketAddress peer;
  SHOW(accept4(listener, peer.get(), &peer.size, 1));
  const int server = accept4(listener, peer.get(), &peer.size, SOCK_CLOEXEC);
  SHOW(peer == address_of(client) && address_of(server) == address_of(listener));
  SHOW(fcntl(server, F_GETFL));
  SHOW(fcntl(server, F_GETFD));
  SHOW(receive(server, MSG_WAITALL, 5));
  peer.size = 2;
  SHOW(getpeername(server, peer.get(), &peer.size));
  SHOW(peer.size);
}

CHECK(tcp, connecting_without_blocking) {
  const int listener = tcp_listener(), client = tcp_socket(SOCK_NONBLOCK);
  SHOW(connect_to(client, address_of(listener)));
  SHOW(events_after(client, POLLOUT));
  SHOW(option(client, SOL_SOCKET, SO_ERROR));
  SHOW(take(client));

  const int deaf = bound_socket(SOCK_STREAM), refused = tcp_socket(SOCK_NONBLOCK);
  SHOW(connect_to(tcp_socket(), address_of(deaf)));
  SHOW(connect_to(refused, address_of(deaf)));
  SHOW(events_after(refused, POLLOUT));
  SHOW(error_name(option(refused, SOL_SOCKET, SO_ERROR)));
  SHOW(option(refused, SOL_SOCKET, SO_ERROR));
}

CHECK(tcp, reading) {
  const Connected pair;
  SHOW(receive(pair.server, MSG_DONTWAIT));
  SHOW(put(pair.client, ""));
  put(pair.client, "a");
  SHOW(receive(pair.server, MSG_PEEK));
  int waiting = 0;
  SHOW(ioctl(pair.server, FIONREAD, &waiting) == 0 && waiting == 1);
  std::thread later([&] {
    nap();
    put(pair.client, "bcd");
  });
  SHOW(receive(pair.server, MSG_WAITALL, 4));
  later.join();
  {
    const Interruptions interruptions;
    SHOW(take(pair.server));
    SHOW(accept(pair.listener, nullptr, nullptr));
  }
  SHOW(set_option(pair.server, SOL_SOCKET, SO_RCVTIMEO, timeval{0, 10'000}));
  SHOW(take(pair.server));
}

CHECK(tcp, half_close) {
  const Connected pair;
  put(pair.client, "last");
  SHOW(shutdown(pair.client, 7));
  SHOW(shutdown(pair.client, SHUT_WR));
  SHOW(send(pair.client, "x", 1, MSG_NOSIGNAL));
  SHOW(events_after(pair.server, POLLRDHUP));
  SHOW(receive(pair.server, MSG_WAITALL));
  SHOW(take(pair.server));
  SHOW(put(pair.server, "reply"));
  close(pair.server);
  SHOW(events_after(pair.client, POLLRDHUP));
  SHOW(receive(pair.client, MSG_WAITALL));
}

CHECK(tcp, shutdown_wakes_other_threads) {
  const Connected pair;
  std::thread later([&] {
    nap();
    shutdown(pair.server, SHUT_RD);
    nap();
    shutdown(pair.listener, SHUT_RDWR);
  });
  SHOW(take(pair.server));
  SHOW(accept(pair.listener, nullptr, nullptr));
  later.join();
}

CHECK(tcp, writing_to_a_closed_peer) {
  const Connected pair;
  close(pair.server);
  SHOW(take(pair.client));
  SHOW(events(pair.client));
  SHOW(put(pair.client, "x"));
  SHOW(events_after(pair.client, 0));
  count_signal(SIGPIPE);
  SHOW(put(pair.client, "x"));
  SHOW(signals_counted);
}

CHECK(tcp, resets) {
  const Connected unread, lingering;
  put(unread.client, "x");
  events_after(unread.server, POLLIN);
  close(unread.server);
  SHOW(events_after(unread.client, 0));
  SHOW(take(unread.client));
  SHOW(take(unread.client));
  SHOW(send(unread.client, "x", 1, MSG_NOSIGNAL));

  SHOW(set_option(lingering.server, SOL_SOCKET, SO_LINGER, linger{1, 0}));
  close(lingering.server);
  SHOW(take(lingering.client));

  const int never_accepted = tcp_socket();
  connect_to(never_accepted, address_of(unread.listener));
  events_after(unread.listener, POLLIN);
  close(unread.listener);
  SHOW(take(never_accepted));
}

CHECK(tcp, full_buffers) {
  const Connected pair;
  long received = 0;
  std::thread reader([&] { received = drain(pair.server, 500'000); });
  SHOW(put(pair.client, std::string(500'000, 'x')));
  reader.join();
  SHOW(received);

  set_nonblocking(pair.client);
  const int epoll = epoll_create1(0);
  epoll_event event{EPOLLOUT | EPOLLET, {}};
  epoll_ctl(epoll, EPOLL_CTL_ADD, pair.client, &event);
  SHOW(epoll_wait(epoll, &event, 1, 5000));
  const long sent = fill(pair.client);
  SHOW(error_name(errno));
  SHOW(drain(pair.server, sent) == sent);
  SHOW(epoll_wait(epoll, &event, 1, 5000));
}

CHECK(tcp, options) {
  const Connected pair;
  SHOW(option(pair.client, SOL_SOCKET, SO_TYPE));
  SHOW(option(pair.client, SOL_SOCKET, SO_DOMAIN));
  SHOW(option(pair.client, SOL_SOCKET, SO_PROTOCOL));
  SHOW(option(pair.client, SOL_SOCKET, SO_ACCEPTCONN));
  SHOW(option(pair.listener, SOL_SOCKET, SO_ACCEPTCONN));
  SHOW(option(pair.client, SOL_SOCKET, SO_SNDBUF) > 0);
  SHOW(option(pair.client, SOL_SOCKET, 9999));
  SHOW(set_option(pair.client, SOL_SOCKET, SO_KEEPALIVE, 'x'));
  for (const int name : {SO_KEEPALIVE, SO_REUSEADDR, SO_REUSEPORT}) {
    SHOW(option(pair.client, SOL_SOCKET, name));
    SHOW(set_option(pair.client, SOL_SOCKET, name, 5));
    SHOW(option(pair.client, SOL_SOCKET, name));
  }
  for (const int name : {TCP_NODELAY, TCP_KEEPIDLE, TCP_KEEPINTVL, TCP_KEEPCNT, TCP_USER_TIMEOUT}) {
    SHOW(set_option(pair.client, IPPROTO_TCP, name, 5));
    SHOW(option(pair.client, IPPROTO_TCP, name));
  }
}

CHECK(tcp, shared_with_a_child) {
  const Connected pair;
  const pid_t child = in_child([&] {
    nap();
    off_t from = 2;
    sendfile(pair.client, file_with("a", "a file's bytes"), &from, 100);
  });
  close(pair.client);
  SHOW(receive(pair.server, MSG_WAITALL));
  SHOW(outcome(child));
}

CHECK(tcp, names_of_loopback) {
  const addrinfo hints{.ai_family = AF_INET, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  SHOW(getaddrinfo("localhost", "80", &hints, &found));
  if (found != nullptr) SHOW(inet_ntoa(reinterpret_cast<sockaddr_in*>(found->ai_addr)->sin_addr));
  ifaddrs* interfaces = nullptr;
  SHOW(getifaddrs(&interfaces));
  if (interfaces != nullptr) SHOW(interfaces->ifa_name);
}

CHECK(tcp, interfaces) {
  const int fd = tcp_socket();
  ifreq request{{"lo"}};
  SHOW(ioctl(fd, SIOCGIFFLAGS, &request) == 0 ? request.ifr_flags : -1);
  SHOW(ioctl(fd, SIOCGIFMTU, &request) == 0 ? request.ifr_mtu : -1);
  SHOW(ioctl(fd, SIOCGIFNETMASK, &request));
  SHOW(inet_ntoa(reinterpret_cast<sockaddr_in&>(request.ifr_netmask).sin_addr));
  SHOW(if_nametoindex("lo"));
  SHOW(if_indextoname(1, request.ifr_name));
  request = {{"missing"}};
  SHOW(ioctl(fd, SIOCGIFINDEX, &request));
  ifconf first{sizeof request, {reinterpret_cast<char*>(&request)}};
  SHOW(ioctl(fd, SIOCGIFCONF, &first) == 0 ? request.ifr_name : "");
  SHOW(isatty(fd));
}

CHECK(tcp, sharing_a_port) {
  for (const int name : {SO_REUSEADDR, SO_REUSEPORT}) {
    const int first = tcp_socket(), second = tcp_socket();
    for (const int fd : {first, second}) set_option(fd, SOL_SOCKET, name, 1);
    bind_to(first, any_loopback_port());
    SHOW(bind_to(second, address_of(first)));
    SHOW(listen(first, 1));
    SHOW(listen(second, 1));
  }
  const Connected pair;
  const SocketAddress address = address_of(pair.listener);
  close(pair.listener);
  SHOW(bind_to(tcp_socket(), address));
}

CHECK(tcp, connecting_again) {
  const int deaf = bound_socket(SOCK_STREAM), client = tcp_socket();
  SHOW(connect_to(client, address_of(deaf)));
  SHOW(events(client));
  SHOW(take(client));
  set_option(deaf, IPPROTO_TCP, TCP_NODELAY, 1);
  listen(deaf, 1);
  SHOW(connect_to(client, address_of(deaf)));
  const int server = accept(deaf, nullptr, nullptr);
  SHOW(option(server, IPPROTO_TCP, TCP_NODELAY));
  SHOW(option(server, IPPROTO_TCP, TCP_INFO) & 0xff);
  SHOW(connect_to(client, SocketAddress()));
  SHOW(take(server));
  SHOW(option(server, IPPROTO_TCP, TCP_INFO) & 0xff);
  SHOW(shutdown(server, SHUT_RDWR));
}

CHECK(tcp, bytes_before_a_reset) {
  const int listener = tcp_listener(), client = tcp_socket();
  connect_to(client, address_of(listener));
  put(client, "before");
  set_option(client, SOL_SOCKET, SO_LINGER, linger{1, 0});
  close(client);
  nap();
  SocketAddress peer;
  const int server = accept(listener, peer.get(), &peer.size);
  SHOW(peer.size);
  SHOW(getpeername(server, peer.get(), &peer.size));
  SHOW(recv(server, nullptr, 2, MSG_TRUNC));
  SHOW(take(server));
  SHOW(take(server));
}

CHECK(tcp, edges_and_low_water) {
  const Connected pair;
  const int epoll = epoll_create1(0);
  epoll_event event{EPOLLIN | EPOLLRDHUP | EPOLLET, {}};
  epoll_ctl(epoll, EPOLL_CTL_ADD, pair.server, &event);
  for (int round = 0; round < 2; ++round) {
    put(pair.client, "x");
    SHOW(epoll_wait(epoll, &event, 1, 5000));
    SHOW(epoll_wait(epoll, &event, 1, 0));
  }
  set_option(pair.server, SOL_SOCKET, SO_RCVLOWAT, 3);
  SHOW(events(pair.server));
  SHOW(receive(pair.server, MSG_DONTWAIT));
  shutdown(pair.client, SHUT_WR);
  SHOW(epoll_wait(epoll, &event, 1, 5000) == 1 ? event.events : 0);
}

CHECK(tcp, out_of_descriptors) {
  const int listener = tcp_listener(), client = tcp_socket();
  connect_to(client, address_of(listener));
  const rlimit no_more{static_cast<rlim_t>(client) + 1, static_cast<rlim_t>(client) + 1};
  setrlimit(RLIMIT_NOFILE, &no_more);
  SHOW(accept(listener, nullptr, nullptr));
  close(client);
  SHOW(take(accept(listener, nullptr, nullptr)));
}

}  // namespace calls

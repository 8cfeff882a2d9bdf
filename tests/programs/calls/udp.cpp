#include "sockets.hpp"

#include <sys/ioctl.h>

namespace calls {

CHECK(udp, datagrams_keep_their_bounds) {
  const int receiver = bound_socket(SOCK_DGRAM), sender = bound_socket(SOCK_DGRAM);
  SHOW(events(receiver));
  SHOW(receive(receiver, MSG_DONTWAIT));
  for (const char* text : {"first", "", "a longer one"}) {
    SHOW(send_to(sender, text, address_of(receiver)));
    SHOW(events_after(receiver, POLLIN));
    int waiting = 0;
    ioctl(receiver, FIONREAD, &waiting);
    SHOW(waiting);
    SHOW(recv(receiver, nullptr, 0, MSG_PEEK | MSG_TRUNC));
    char bytes[8];
    iovec into{bytes, sizeof bytes};
    SocketAddress from;
    msghdr message{from.get(), from.size, &into, 1};
    SHOW(quoted(bytes, recvmsg(receiver, &message, 0)));
    SHOW(message.msg_flags);
    from.size = message.msg_namelen;
    SHOW(from == address_of(sender));
  }
  SHOW(receive(receiver, MSG_DONTWAIT));
}

CHECK(udp, errors) {
  const int fd = bound_socket(SOCK_DGRAM);
  SHOW(put(fd, "to nobody"));
  SHOW(listen(fd, 1));
  SHOW(accept(fd, nullptr, nullptr));
  SHOW(bind_to(socket(AF_INET, SOCK_DGRAM, 0), address_of(fd)));
  SHOW(send_to(fd, std::string(65'508, 'x'), address_of(fd)));
  SHOW(send_to(fd, std::string(65'507, 'x'), address_of(fd)));
  SHOW(recv(fd, nullptr, 0, MSG_TRUNC));
  SHOW(option(fd, SOL_SOCKET, SO_TYPE));
  set_option(fd, SOL_SOCKET, SO_RCVTIMEO, timeval{0, 10'000});
  SHOW(take(fd));
}

CHECK(udp, connected) {
  const int first = bound_socket(SOCK_DGRAM), second = bound_socket(SOCK_DGRAM);
  const int stranger = bound_socket(SOCK_DGRAM);
  SHOW(connect_to(first, address_of(second)));
  SocketAddress peer;
  SHOW(getpeername(first, peer.get(), &peer.size) == 0 && peer == address_of(second));
  SHOW(put(first, "out"));
  SHOW(take(second));
  send_to(stranger, "dropped", address_of(first));
  nap();
  send_to(second, "back", address_of(first));
  SHOW(take(first));

  // A socket that is connected elsewhere holds its port, and is as good as closed to others.
  connect_to(stranger, address_of(first));
  SHOW(put(stranger, "refused"));
  SHOW(events_after(stranger, 0));
  SHOW(receive(stranger, MSG_DONTWAIT));
  SHOW(events(stranger));
}

CHECK(udp, several_in_one_call) {
  const int fd = bound_socket(SOCK_DGRAM);
  connect_to(fd, address_of(fd));
  std::string first = "one", second = "three";
  iovec parts[] = {{first.data(), 3}, {second.data(), 5}};
  mmsghdr messages[] = {{{nullptr, 0, &parts[0], 1}}, {{nullptr, 0, &parts[1], 1}}};
  SHOW(sendmmsg(fd, messages, 2, 0));
  SHOW(messages[1].msg_len);
  SHOW(recvmmsg(fd, messages, 2, 0, nullptr));
}

CHECK(udp, options_and_control_messages) {
  const int fd = bound_socket(SOCK_DGRAM);
  SHOW(set_option(fd, SOL_SOCKET, SO_RCVBUF, 50'000));
  SHOW(option(fd, SOL_SOCKET, SO_RCVBUF));
  SHOW(set_option(fd, IPPROTO_TCP, 1, 1));
  SHOW(option(fd, IPPROTO_IPV6, IPV6_V6ONLY));
  SHOW(set_option(fd, SOL_SOCKET, SO_RCVTIMEO, timeval{0, 1'000'000}));
  set_option(fd, IPPROTO_IP, IP_PKTINFO, 1);
  for (const size_t room : {CMSG_SPACE(sizeof(in_pktinfo)), CMSG_LEN(4), size_t{0}}) {
    send_to(fd, "", address_of(fd));
    int control[16] = {};
    msghdr message{.msg_control = control, .msg_controllen = room};
    SHOW(recvmsg(fd, &message, 0));
    SHOW(message.msg_controllen);
    SHOW(message.msg_flags);
    SHOW(control[CMSG_LEN(0) / sizeof(int)]);
  }
}

}  // namespace calls

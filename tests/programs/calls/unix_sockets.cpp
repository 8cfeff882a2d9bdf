#include "sockets.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <cstddef>
#include <cstring>

namespace calls {
namespace {

SocketAddress named(const std::string& name) {
  SocketAddress address;
  auto& local = reinterpret_cast<sockaddr_un&>(address.storage);
  local.sun_family = AF_UNIX;
  name.copy(local.sun_path, name.size());
  address.size = static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + name.size() + 1);
  return address;
}

int local_socket(int type = SOCK_STREAM) { return socket(AF_UNIX, type, 0); }

struct SocketPair {
  explicit SocketPair(int type) { socketpair(AF_UNIX, type, 0, ends); }
  int ends[2] = {-1, -1};
};

/// One byte, with room for one descriptor beside it.
struct Envelope {
  char byte = 'x';
  iovec part{&byte, 1};
  alignas(cmsghdr) char control[CMSG_SPACE(sizeof(int))] = {};
  msghdr message{nullptr, 0, &part, 1, control, sizeof control};
};

ssize_t send_descriptor(int through, int fd) {
  Envelope envelope;
  cmsghdr* header = CMSG_FIRSTHDR(&envelope.message);
  header->cmsg_len = CMSG_LEN(sizeof fd);
  header->cmsg_level = SOL_SOCKET;
  header->cmsg_type = SCM_RIGHTS;
  memcpy(CMSG_DATA(header), &fd, sizeof fd);
  return sendmsg(through, &envelope.message, 0);
}

int receive_descriptor(int through) {
  Envelope envelope;
  int fd = -1;
  if (recvmsg(through, &envelope.message, MSG_CMSG_CLOEXEC | MSG_DONTWAIT) < 0) return fd;
  const cmsghdr* header = CMSG_FIRSTHDR(&envelope.message);
  if (header != nullptr) memcpy(&fd, CMSG_DATA(header), sizeof fd);
  return fd;
}

}  // namespace

CHECK(unix_sockets, pairs) {
  signal(SIGPIPE, SIG_IGN);
  for (const int type : {SOCK_STREAM, SOCK_SEQPACKET, SOCK_DGRAM}) {
    const auto [near, far] = SocketPair(type | SOCK_NONBLOCK).ends;
    SHOW(option(near, SOL_SOCKET, SO_TYPE));
    SHOW(address_of(near).size);
    SHOW(take(far));
    put(near, "one");
    put(near, "two");
    SHOW(events(far));
    SHOW(take(far, 2));
    close(near);
    SHOW(events(far));
    SHOW(take(far));
    SHOW(take(far));
    SHOW(put(far, "x"));
  }
  int ends[2];
  SHOW(socketpair(AF_INET, SOCK_STREAM, 0, ends));
}

CHECK(unix_sockets, closing) {
  const auto [near, far] = SocketPair(SOCK_STREAM | SOCK_NONBLOCK).ends;
  SHOW(fill(near) > 0);
  SHOW(events(near));
  SHOW(shutdown(near, SHUT_WR));
  SHOW(events(far));
  close(far);
  SHOW(take(near));
  SHOW(take(near));
}

CHECK(unix_sockets, by_path) {
  const int listener = local_socket(), client = local_socket();
  SHOW(connect_to(client, named("socket")));
  SHOW(bind_to(listener, named("missing/socket")));
  SHOW(bind_to(listener, named("socket")));
  SHOW(address_of(listener) == named("socket"));
  struct stat about = {};
  SHOW(stat("socket", &about) == 0 && S_ISSOCK(about.st_mode));
  SHOW(chmod("socket", 0700));
  SHOW(open("socket", O_RDWR));
  SHOW(connect_to(client, named("socket")));
  SHOW(listen(listener, 4));
  SHOW(connect_to(local_socket(SOCK_DGRAM), named("socket")));
  SHOW(rename("socket", "moved"));
  SHOW(connect_to(client, named("./moved")));
  const int server = accept(listener, nullptr, nullptr);
  put(client, "by path");
  SHOW(take(server));
  ucred peer{};
  socklen_t size = sizeof peer;
  SHOW(getsockopt(server, SOL_SOCKET, SO_PEERCRED, &peer, &size));
  SHOW(peer.pid == getpid() && peer.uid == getuid());
  close(listener);
  SHOW(connect_to(local_socket(), named("moved")));
  SHOW(bind_to(local_socket(), named("moved")));
  SHOW(unlink("moved"));
  SHOW(bind_to(local_socket(), named("moved")));
}

CHECK(unix_sockets, abstract_names) {
  const SocketAddress address = named('\0' + ("derail-check-" + std::to_string(getpid())));
  const int listener = local_socket();
  SHOW(bind_to(listener, address));
  SHOW(address_of(listener) == address);
  SHOW(bind_to(local_socket(), address));
  listen(listener, 1);
  SHOW(connect_to(local_socket(), address));
  close(listener);
  SHOW(bind_to(local_socket(), address));
}

CHECK(unix_sockets, datagrams_by_path) {
  const int receiver = local_socket(SOCK_DGRAM), sender = local_socket(SOCK_DGRAM);
  bind_to(receiver, named("receiver"));
  bind_to(sender, named("sender"));
  SHOW(put(sender, "to nobody"));
  SHOW(send_to(sender, "lost", named("missing")));
  SHOW(send_to(sender, "hello", named("receiver")));
  char bytes[8];
  SocketAddress from;
  SHOW(quoted(bytes, recvfrom(receiver, bytes, 8, MSG_DONTWAIT, from.get(), &from.size)));
  SHOW(from == named("sender"));
}

CHECK(unix_sockets, passing_descriptors) {
  const SocketPair pair(SOCK_STREAM);
  SHOW(send_descriptor(pair.ends[0], not_open));
  SHOW(outcome(in_child([&] {
    const int file = file_with("a", "passed along");
    take(file, 7);
    SHOW(send_descriptor(pair.ends[0], file));
  })));
  const int received = receive_descriptor(pair.ends[1]);
  SHOW(received);
  SHOW(fcntl(received, F_GETFD));
  SHOW(take(received));

  // A descriptor on its way is open, and one that a plain read meets is closed.
  const Pipe pipe;
  send_descriptor(pair.ends[0], pipe.writer);
  close(pipe.writer);
  SHOW(events(pipe.reader));
  SHOW(receive(pair.ends[1], MSG_DONTWAIT));
  SHOW(events(pipe.reader));
}

CHECK(unix_sockets, full_backlog) {
  const int listener = local_socket();
  SHOW(listen(listener, 0));
  bind_to(listener, named("socket"));
  listen(listener, 0);
  const int first = local_socket(), second = local_socket(SOCK_STREAM | SOCK_NONBLOCK);
  SHOW(events(first));
  SHOW(take(first));
  SHOW(connect_to(first, named("socket")));
  SHOW(connect_to(second, named("socket")));
  SHOW(accept(listener, nullptr, nullptr));
  SHOW(connect_to(second, named("socket")));
  close(listener);
  SHOW(events(second));
  SHOW(take(second));
}

CHECK(unix_sockets, writers_wait_for_room) {
  for (const int type : {SOCK_STREAM, SOCK_SEQPACKET, SOCK_DGRAM}) {
    const SocketPair pair(type);
    const pid_t child = in_child([&] {
      for (int count = 0; count < 1000; ++count) put(pair.ends[0], std::string(1000, 'x'));
    });
    nap();
    SHOW(drain(pair.ends[1], 1'000'000));
    SHOW(outcome(child));
  }
  SHOW(put(SocketPair(SOCK_DGRAM).ends[0], std::string(8'000'000, 'x')));
}

CHECK(unix_sockets, descriptors_end_a_read) {
  const auto [near, far] = SocketPair(SOCK_STREAM).ends;
  put(near, "a");
  send_descriptor(near, near);
  put(near, "b");
  SHOW(receive(far, MSG_PEEK));
  SHOW(take(far));
  SHOW(take(far));

  set_option(far, SOL_SOCKET, SO_PASSCRED, 1);
  send_descriptor(near, near);
  Envelope envelope;
  SHOW(recvmsg(far, &envelope.message, 0));
  SHOW(envelope.message.msg_flags);
  SHOW(CMSG_FIRSTHDR(&envelope.message)->cmsg_type);
  SHOW(set_option(far, IPPROTO_TCP, 1, 1));
}

}  // namespace calls

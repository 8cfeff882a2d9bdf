// Unix sockets of all three types. They stay within one node, take no time and meet no faults.

#include <derail/sim/program/files/internal/file_system.hpp>
#include <derail/sim/program/sockets/internal/inbox.hpp>
#include <derail/sim/program/sockets/internal/socket_table.hpp>

#include <fmt/format.h>
#include <sys/un.h>

#include <deque>
#include <utility>

namespace derail::kernel {
namespace {

constexpr std::size_t largest_stream_packet = 32 << 10;

SocketName unix_name(std::string_view path = {}) {
  return bytes_of(sa_family_t{AF_UNIX}).append(path);
}

/// Gives the path in a name. An abstract one starts with a zero byte, and may hold more of them.
std::string path_in(const SocketName& name) {
  if (value_in<sa_family_t>(name) != AF_UNIX || name.size() > sizeof(sockaddr_un)) {
    throw CallError{EINVAL};
  }
  const std::string path = name.substr(sizeof(sa_family_t));
  return path.starts_with('\0') ? path : path.substr(0, path.find('\0'));
}

ucred credentials_of(const Process& process) {
  return {number_of(process.pid), guest_user, guest_user};
}

class UnixSocket final : public Socket {
 public:
  UnixSocket(Kernel& its_kernel, int type) : Socket(its_kernel, {AF_UNIX, type, 0}) {
    kernel.sockets->unix_sockets.push_back(*this);
  }
  ~UnixSocket() override;

  /// Has this socket send to that one, whose owner is `peer_owner`.
  void attach(UnixSocket& peer, const ucred& peer_owner);
  void empty_inbox() { std::exchange(inbox_, {}); }

  Result bind(Thread& thread, const SocketName& name) override;
  Result connect(Thread& thread, const SocketName& name) override;
  Result listen(Thread& thread, std::size_t most_waiting) override;
  tl::expected<Accepted, Result> accept(Thread& thread) override;
  Result shutdown(bool reads, bool writes) override;
  Result send(Thread& thread, Outgoing& message) override;
  Result receive(Thread& thread, Incoming& message) override;
  [[nodiscard]] std::optional<Events> readiness(const Thread& thread) const override;

  [[nodiscard]] SocketName own_name() const override { return name_; }
  [[nodiscard]] std::optional<SocketName> peer_name() const override {
    const auto peer = peer_.lock();
    return peer ? peer->name_ : peer_name_;
  }
  [[nodiscard]] bool is_listening() const override { return most_waiting_ > 0; }

 private:
  /// A thread that waits holds another socket only by this, so that it can be closed meanwhile.
  using Weak = std::weak_ptr<UnixSocket>;

  [[nodiscard]] std::size_t unread() const override {
    return has_connections() ? inbox_.bytes() : inbox_.bytes_of_first();
  }
  [[nodiscard]] std::size_t unsent() const override { return load_of(peer_); }
  [[nodiscard]] std::optional<std::string> report(int level, int name) const override {
    if (level != SOL_SOCKET || name != SO_PEERCRED || !peer_owner_) return std::nullopt;
    return bytes_of(*peer_owner_);
  }

  [[nodiscard]] bool has_connections() const { return kind.type != SOCK_DGRAM; }
  [[nodiscard]] bool is_connected() const { return peer_name_.has_value(); }
  [[nodiscard]] bool has_name() const { return name_.size() > sizeof(sa_family_t); }
  [[nodiscard]] std::size_t capacity() const { return options.number(SOL_SOCKET, SO_SNDBUF); }
  [[nodiscard]] static std::size_t load_of(const Weak& receiver) {
    const auto socket = receiver.lock();
    return socket ? socket->inbox_.weight() : 0;
  }
  [[nodiscard]] bool is_writable() const { return load_of(peer_) <= capacity() / 4; }
  Weak weak() { return std::static_pointer_cast<UnixSocket>(shared_from_this()); }

  [[nodiscard]] UnixSocket* find_abstract(const SocketName& name) const;
  tl::expected<Weak, Result> find(Thread& thread, const SocketName& name) const;
  Result connect_datagrams(Thread& thread, const SocketName& name);
  void detach();
  void shut(bool reads, bool writes);
  /// Blocks until `ready()` holds, which is also asked whenever that socket has made room.
  Result await_room(Thread& thread, const Weak& other, Time deadline, std::predicate auto ready);
  /// Waits for room, and sends at most `most` of the message's bytes from `offset` on.
  Result send_packet(Thread& thread, Outgoing& message, const Weak& receiver, Time deadline,
                     std::size_t offset, std::size_t most);
  Result send_stream(Thread& thread, Outgoing& message);
  Result receive_stream(Thread& thread, Incoming& message);

  SocketName name_ = unix_name();
  Inbox inbox_;
  WaitQueue room_;  ///< Its inbox or its backlog has shrunk, or it takes nothing more.
  bool reads_are_shut_ = false, writes_are_shut_ = false;

  Weak peer_;
  std::optional<SocketName> peer_name_;  ///< It is kept once the peer has closed.
  std::optional<ucred> peer_owner_;      ///< A listener has its own owner here, as on Linux.
  std::optional<Watch> peer_room_;

  std::size_t most_waiting_ = 0;
  std::deque<std::shared_ptr<UnixSocket>> backlog_;
  bool is_in_backlog_ = false;
};

UnixSocket::~UnixSocket() {
  unlink();
  if (const auto peer = peer_.lock(); peer && has_connections()) {
    if (!inbox_.empty() || is_in_backlog_) peer->pending_error = ECONNRESET;
    peer->shut(true, true);
  }
  room_.notify();
}

void UnixSocket::attach(UnixSocket& peer, const ucred& peer_owner) {
  peer_ = peer.weak();
  peer_name_ = peer.name_;
  peer_owner_ = peer_owner;
  peer_room_.emplace(peer.room_, [this](Events /*events*/) {
    if (is_writable()) waiters().notify(writable_events);
  });
}

void UnixSocket::detach() {
  peer_.reset();
  peer_name_.reset();
  peer_room_.reset();
}

void UnixSocket::shut(bool reads, bool writes) {
  reads_are_shut_ |= reads;
  writes_are_shut_ |= writes;
  waiters().notify();
  room_.notify();
}

UnixSocket* UnixSocket::find_abstract(const SocketName& name) const {
  for (Socket& socket : kernel.sockets->unix_sockets) {
    auto& other = static_cast<UnixSocket&>(socket);
    // A connection has the name of its listener, but does not hold it.
    const bool holds_name = !other.has_connections() || !other.is_connected();
    if (holds_name && other.name_ == name && other.kind.type == kind.type) return &other;
  }
  return nullptr;
}

tl::expected<UnixSocket::Weak, Result> UnixSocket::find(Thread& thread,
                                                        const SocketName& name) const {
  const std::string path = path_in(name);
  if (path.empty()) return tl::make_unexpected(-EINVAL);
  if (path.starts_with('\0')) {
    UnixSocket* const found = find_abstract(name);
    if (found == nullptr) return tl::make_unexpected(-ECONNREFUSED);
    return found->weak();
  }
  const auto file = kernel.files->find_socket(thread, path);
  if (!file) return tl::make_unexpected(-file.error());
  auto& found = static_cast<UnixSocket&>(**file);
  if (found.kind.type != kind.type) return tl::make_unexpected(-EPROTOTYPE);
  return found.weak();
}

Result UnixSocket::bind(Thread& thread, const SocketName& name) {
  std::string path = path_in(name);
  if (has_name()) return path.empty() ? 0 : -EINVAL;
  if (path.empty()) path = '\0' + fmt::format("{:05x}", ++kernel.sockets->names_given);
  if (path.starts_with('\0')) {
    if (find_abstract(unix_name(path)) != nullptr) return -EADDRINUSE;
  } else {
    const Result bound = kernel.files->bind_socket(thread, path, shared_from_this());
    if (bound < 0) return bound;
    path += '\0';
  }
  name_ = unix_name(path);
  return 0;
}

Result UnixSocket::listen(Thread& thread, std::size_t most_waiting) {
  if (!has_connections()) return -EOPNOTSUPP;
  if (!has_name() || is_connected()) return -EINVAL;
  most_waiting_ = most_waiting;
  peer_owner_ = credentials_of(thread.process);
  room_.notify();
  return 0;
}

Result UnixSocket::await_room(Thread& thread, const Weak& other, Time deadline,
                              std::predicate auto ready) {
  if (ready()) return 0;
  const Watch watch(other.lock()->room_, [&thread](Events /*events*/) { thread.wake(); });
  return await(thread, deadline, ready);
}

Result UnixSocket::connect(Thread& thread, const SocketName& name) {
  if (!has_connections()) return connect_datagrams(thread, name);
  const auto found = find(thread, name);
  if (!found) return found.error();
  const auto is_open = [&] {
    const auto listener = found->lock();
    return listener && listener->is_listening() && !listener->reads_are_shut_;
  };
  const Result waited = await_room(thread, *found, send_deadline(), [&] {
    return !is_open() || found->lock()->backlog_.size() < found->lock()->most_waiting_;
  });
  if (waited < 0) return waited;
  if (!is_open()) return -ECONNREFUSED;
  if (is_connected() || is_listening()) return is_connected() ? -EISCONN : -EINVAL;

  const auto listener = found->lock();
  const auto server = std::make_shared<UnixSocket>(kernel, kind.type);
  server->name_ = listener->name_;
  server->options.numbers = listener->options.numbers;
  server->is_in_backlog_ = true;
  server->attach(*this, credentials_of(thread.process));
  attach(*server, *listener->peer_owner_);
  listener->backlog_.push_back(server);
  listener->waiters().notify(readable_events);
  waiters().notify();
  return 0;
}

Result UnixSocket::connect_datagrams(Thread& thread, const SocketName& name) {
  if (value_in<sa_family_t>(name) == AF_UNSPEC) {
    detach();
    return 0;
  }
  const auto found = find(thread, name);
  if (!found) return found.error();
  attach(*found->lock(), {});
  peer_owner_.reset();
  return 0;
}

tl::expected<Socket::Accepted, Result> UnixSocket::accept(Thread& thread) {
  if (!is_listening()) return tl::make_unexpected(has_connections() ? -EINVAL : -EOPNOTSUPP);
  const Result waited =
      await(thread, receive_deadline(), [&] { return !backlog_.empty() || reads_are_shut_; });
  if (backlog_.empty()) return tl::make_unexpected(waited < 0 ? waited : -EINVAL);
  const std::shared_ptr<UnixSocket> accepted = std::move(backlog_.front());
  backlog_.pop_front();
  accepted->is_in_backlog_ = false;
  room_.notify();
  return Accepted{accepted, *accepted->peer_name()};
}

Result UnixSocket::shutdown(bool reads, bool writes) {
  shut(reads, writes);
  if (const auto peer = peer_.lock(); peer && has_connections()) peer->shut(writes, reads);
  return 0;
}

Result UnixSocket::send_packet(Thread& thread, Outgoing& message, const Weak& receiver,
                               Time deadline, std::size_t offset, std::size_t most) {
  const auto is_shut = [&] {
    return writes_are_shut_ || (!receiver.expired() && receiver.lock()->reads_are_shut_);
  };
  const Result waited = await_room(thread, receiver, deadline,
                                   [&] { return is_shut() || load_of(receiver) < capacity(); });
  if (waited < 0) return waited;
  if (is_shut()) return -EPIPE;
  const auto socket = receiver.lock();
  if (socket == nullptr) return -ECONNREFUSED;
  if (socket->is_connected() && socket->peer_.lock().get() != this) return -EPERM;

  Packet packet{message.bytes.gather(offset, most), has_name() ? name_ : "",
                std::exchange(message.files, {})};
  if (socket->options.is_on(SOL_SOCKET, SO_PASSCRED)) {
    packet.controls.push_back(
        {SOL_SOCKET, SCM_CREDENTIALS, bytes_of(credentials_of(thread.process))});
  }
  const auto size = std::ssize(packet.bytes);
  kernel.observe(packet.bytes);
  if (size > 0 || kind.type != SOCK_STREAM) socket->inbox_.push(std::move(packet));
  socket->waiters().notify(readable_events);
  return size;
}

Result UnixSocket::send_stream(Thread& thread, Outgoing& message) {
  if (!message.to.empty()) return is_connected() ? -EISCONN : -EOPNOTSUPP;
  if (!is_connected()) return -ENOTCONN;
  const Time deadline = send_deadline(message.flags);
  const std::size_t most = std::min(largest_stream_packet, capacity() / 2);
  Result sent = 0;
  do {
    const Result result = send_packet(thread, message, peer_, deadline, sent, most);
    if (result < 0) return sent > 0 ? sent : refuse_write(thread, message, result);
    sent += result;
  } while (std::cmp_less(sent, message.bytes.size()));
  return sent;
}

Result UnixSocket::send(Thread& thread, Outgoing& message) {
  if (kind.type == SOCK_STREAM) return send_stream(thread, message);
  const bool goes_to_peer = message.to.empty() || has_connections();
  if (goes_to_peer && !is_connected()) return -ENOTCONN;
  const auto receiver = goes_to_peer ? peer_ : find(thread, message.to);
  if (!receiver) return receiver.error();
  if (message.bytes.size() > capacity()) return -EMSGSIZE;
  if (pending_error != 0) return take_error();
  const Result sent =
      send_packet(thread, message, *receiver, send_deadline(message.flags), 0, SIZE_MAX);
  if (sent == -ECONNREFUSED && goes_to_peer) detach();
  return sent;
}

Result UnixSocket::receive_stream(Thread& thread, Incoming& message) {
  const Time deadline = receive_deadline(message.flags);
  const bool wants_all = (message.flags & (MSG_WAITALL | MSG_PEEK)) == MSG_WAITALL;
  std::size_t received = 0;
  do {
    const Result waited =
        await(thread, deadline, [&] { return !inbox_.empty() || reads_are_shut_; });
    if (inbox_.empty()) {
      if (received == 0) return take_error(waited);
      break;
    }
    received += inbox_.take_bytes(message, received);
    room_.notify();
  } while (wants_all && received < message.into.size() && message.files.empty());
  return static_cast<Result>(received);
}

Result UnixSocket::receive(Thread& thread, Incoming& message) {
  if (kind.type == SOCK_STREAM) return is_connected() ? receive_stream(thread, message) : -EINVAL;
  if (has_connections() && !is_connected()) return -ENOTCONN;
  const Result waited = await(thread, receive_deadline(message.flags),
                              [&] { return !inbox_.empty() || reads_are_shut_; });
  if (pending_error != 0 || inbox_.empty()) return take_error(waited);
  const Result received = inbox_.take_packet(message);
  room_.notify();
  return received;
}

std::optional<Events> UnixSocket::readiness(const Thread& /*thread*/) const {
  Events events = 0;
  if (!inbox_.empty() || !backlog_.empty()) events |= readable_events;
  if (!is_listening() && is_writable()) events |= writable_events;
  if (pending_error != 0) events |= EPOLLERR;
  if (reads_are_shut_) events |= readable_events | EPOLLRDHUP;
  const bool is_unused = has_connections() && !is_connected() && !is_listening();
  if (is_unused || (reads_are_shut_ && writes_are_shut_)) events |= EPOLLHUP;
  return events;
}

}  // namespace

SocketPtr make_unix_socket(Kernel& kernel, int type) {
  return std::make_shared<UnixSocket>(kernel, type);
}

std::array<SocketPtr, 2> make_unix_pair(Process& maker, int type) {
  const auto one = std::make_shared<UnixSocket>(maker.kernel, type);
  const auto other = std::make_shared<UnixSocket>(maker.kernel, type);
  one->attach(*other, credentials_of(maker));
  other->attach(*one, credentials_of(maker));
  return {one, other};
}

void drop_passed_files(SocketList& unix_sockets) {
  std::vector<OpenFilePtr> all;
  for (Socket& socket : unix_sockets) all.push_back(socket.shared_from_this());
  for (const OpenFilePtr& socket : all) static_cast<UnixSocket&>(*socket).empty_inbox();
}

}  // namespace derail::kernel

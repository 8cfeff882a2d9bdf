// TCP, as Linux's calls show it. The connections themselves are the world's.

#include <derail/sim/program/sockets/internal/internet_socket.hpp>
#include <derail/sim/program/sockets/internal/socket_table.hpp>
#include <derail/sim/world/network/internal/transport.hpp>

#include <netinet/in.h>
#include <netinet/tcp.h>

namespace derail::kernel {
namespace {

using detail::Endpoint;

class TcpSocket final : public InternetSocket {
 public:
  explicit TcpSocket(Kernel& its_kernel)
      : InternetSocket(its_kernel, {AF_INET, SOCK_STREAM, IPPROTO_TCP},
                       its_kernel.sockets->tcp_sockets) {
    for (const int buffer : {SO_SNDBUF, SO_RCVBUF}) {
      options.numbers[{SOL_SOCKET, buffer}] = connection_buffer;
    }
  }
  ~TcpSocket() override {
    const bool resets = options.lingering.l_onoff != 0 && options.lingering.l_linger == 0;
    if (endpoint_) endpoint_->close(resets ? Endpoint::Closing::reset : Endpoint::Closing::orderly);
  }

  Result connect(Thread& thread, const SocketName& name) override;
  Result listen(Thread& thread, std::size_t most_waiting) override;
  tl::expected<Accepted, Result> accept(Thread& thread) override;
  Result shutdown(bool reads, bool writes) override;
  Result send(Thread& thread, Outgoing& message) override;
  Result receive(Thread& thread, Incoming& message) override;
  [[nodiscard]] std::optional<Events> readiness(const Thread& thread) const override;

  [[nodiscard]] std::optional<SocketName> peer_name() const override {
    if (is_closed() || is_connecting()) return std::nullopt;
    return name_of(endpoint_->remote());
  }
  [[nodiscard]] bool is_listening() const override { return acceptor_.has_value(); }

 private:
  [[nodiscard]] std::size_t unread() const override {
    return endpoint_ ? endpoint_->unread().size() : 0;
  }
  [[nodiscard]] std::size_t unsent() const override { return endpoint_ ? endpoint_->unsent() : 0; }
  [[nodiscard]] std::optional<std::string> report(int level, int name) const override;
  void apply_options() override;

  [[nodiscard]] bool is_connecting() const { return endpoint_ && endpoint_->is_connecting(); }
  /// Tells whether it has no connection, or one that is over in both directions.
  [[nodiscard]] bool is_closed() const {
    return !endpoint_ || endpoint_->has_ended() ||
           (endpoint_->has_finished() && endpoint_->peer_has_finished());
  }
  [[nodiscard]] bool reads_are_over() const {
    return is_closed() || endpoint_->peer_has_finished() || reads_are_shut_;
  }
  [[nodiscard]] bool writes_are_over() const { return is_closed() || endpoint_->has_finished(); }
  /// Gives for how many unread bytes a reader waits that needs `count`.
  [[nodiscard]] static std::size_t awaited(std::size_t count) {
    return std::clamp<std::size_t>(count, 1, connection_buffer / 2);
  }
  [[nodiscard]] std::size_t low_water() const {
    return std::max(options.number(SOL_SOCKET, SO_RCVLOWAT), 1);
  }
  [[nodiscard]] std::uint8_t state() const;

  void adopt(std::shared_ptr<Endpoint> endpoint);
  void notice(Endpoint::Change change);
  void disconnect();

  std::optional<detail::Acceptor> acceptor_;
  std::shared_ptr<Endpoint> endpoint_;
  bool owes_outcome_ = false;  ///< No call of `connect` has yet told how connecting went.
  bool reads_are_shut_ = false;
};

void TcpSocket::adopt(std::shared_ptr<Endpoint> endpoint) {
  endpoint_ = std::move(endpoint);
  settle_at(endpoint_->local());
  endpoint_->on_change = [this](Endpoint::Change change) { notice(change); };
  apply_options();
  notice(Endpoint::Change::state);
}

void TcpSocket::notice(Endpoint::Change change) {
  if (change == Endpoint::Change::readable) return waiters().notify(readable_events);
  if (change == Endpoint::Change::writable) return waiters().notify(writable_events);
  if (endpoint_->has_ended()) pending_error = static_cast<int>(endpoint_->error());
  waiters().notify();
}

void TcpSocket::disconnect() {
  if (!is_closed()) pending_error = ECONNRESET;
  if (endpoint_) std::exchange(endpoint_, nullptr)->close(Endpoint::Closing::reset);
  acceptor_.reset();
  unsettle();
  owes_outcome_ = reads_are_shut_ = false;
  waiters().notify();
}

void TcpSocket::apply_options() {
  if (!endpoint_) return;
  const auto number = [&](int name) { return options.number(IPPROTO_TCP, name); };
  std::optional<Endpoint::Keepalive> keepalive;
  if (options.is_on(SOL_SOCKET, SO_KEEPALIVE)) {
    keepalive = {1s * number(TCP_KEEPIDLE), 1s * number(TCP_KEEPINTVL) * number(TCP_KEEPCNT)};
  }
  endpoint_->set_keepalive(keepalive);
  const Duration timeout = 1ms * number(TCP_USER_TIMEOUT);
  endpoint_->set_timeout(timeout > 0ns ? std::optional(timeout) : std::nullopt);
  if (unread() > 0) waiters().notify(readable_events);
}

Result TcpSocket::connect(Thread& thread, const SocketName& name) {
  if (value_in<sa_family_t>(name) == AF_UNSPEC) {
    disconnect();
    return 0;
  }
  const bool is_first_call = !owes_outcome_;
  if (is_first_call) {
    if (endpoint_ || acceptor_) return -EISCONN;
    const auto way = route(address_in(name));
    if (!way) return way.error();
    pending_error = 0;
    owes_outcome_ = true;
    adopt(transport().connect(kernel.node, way->from, way->to));
    // Linux says so even over loopback, where the outcome is known already.
    if (is_nonblocking()) return -EINPROGRESS;
  }
  const Result waited = await(thread, send_deadline(), [&] { return !is_connecting(); });
  if (waited == -EAGAIN) return is_first_call ? -EINPROGRESS : -EALREADY;
  if (waited < 0) return waited;
  owes_outcome_ = false;
  if (endpoint_ && endpoint_->was_established()) return 0;
  disconnect();
  return take_error(-ECONNABORTED);
}

Result TcpSocket::listen(Thread& /*thread*/, std::size_t most_waiting) {
  if (endpoint_) return -EINVAL;
  if (!acceptor_) {
    if (!claim_port()) return -EADDRINUSE;
    acceptor_.emplace(transport(), kernel.node, local());
    acceptor_->on_change = [this] { waiters().notify(readable_events); };
  }
  acceptor_->backlog = most_waiting;
  return 0;
}

tl::expected<Socket::Accepted, Result> TcpSocket::accept(Thread& thread) {
  const Result waited =
      await(thread, receive_deadline(), [&] { return !acceptor_ || acceptor_->waiting() > 0; });
  if (waited < 0 || !acceptor_) return tl::make_unexpected(waited < 0 ? waited : -EINVAL);
  const auto accepted = std::make_shared<TcpSocket>(kernel);
  accepted->options = options;
  accepted->adopt(acceptor_->take());
  return Accepted{accepted, name_of(accepted->endpoint_->remote())};
}

Result TcpSocket::shutdown(bool reads, bool writes) {
  if (acceptor_ || is_connecting()) {
    if (reads || is_connecting()) disconnect();
    return 0;
  }
  if (is_closed()) return -ENOTCONN;
  owes_outcome_ = false;
  reads_are_shut_ |= reads;
  if (writes) endpoint_->finish();
  waiters().notify();
  return 0;
}

// A write that comes up short has filled the buffer, so an edge is sure to follow it.
Result TcpSocket::send(Thread& thread, Outgoing& message) {
  const Time deadline = send_deadline(message.flags);
  const std::size_t size = message.bytes.size();
  std::size_t sent = 0;
  do {
    const Result waited = await(thread, deadline, [&] {
      return writes_are_over() || endpoint_->room() > 0 || (size == 0 && !is_connecting());
    });
    if (sent > 0 && (waited < 0 || writes_are_over())) break;
    if (waited < 0) return waited;
    if (writes_are_over()) return refuse_write(thread, message, take_error(-EPIPE));
    const std::string bytes = message.bytes.gather(sent, endpoint_->room());
    kernel.observe(bytes);
    sent += endpoint_->write(bytes);
  } while (sent < size && kernel.scheduler.alive());
  return static_cast<Result>(sent);
}

Result TcpSocket::receive(Thread& thread, Incoming& message) {
  const Time deadline = receive_deadline(message.flags);
  const bool peeks = (message.flags & MSG_PEEK) != 0;
  const std::size_t size = message.into.size();
  const std::size_t needed =
      (message.flags & MSG_WAITALL) != 0 ? size : std::min(size, low_water());
  std::size_t received = 0;
  while (true) {
    const Result waited = await(thread, deadline, [&] {
      return unread() >= awaited(peeks ? needed : 1) || reads_are_over();
    });
    if (unread() == 0) {
      if (received > 0) break;
      if (waited < 0) return waited;
      if (!endpoint_) return take_error(-ENOTCONN);
      return endpoint_->peer_has_finished() ? 0 : take_error();
    }
    const std::string_view bytes = endpoint_->unread().substr(0, size - received);
    if ((message.flags & MSG_TRUNC) == 0) message.into.scatter(bytes, received);
    received += bytes.size();
    if (!peeks) endpoint_->consume(bytes.size());
    if (peeks || received >= needed) break;
  }
  return static_cast<Result>(received);
}

std::optional<Events> TcpSocket::readiness(const Thread& /*thread*/) const {
  if (acceptor_) return acceptor_->waiting() > 0 ? readable_events : 0;
  Events events = pending_error != 0 ? Events{EPOLLERR} : 0;
  if (!endpoint_) return events | writable_events | EPOLLHUP;
  if (unread() >= awaited(low_water())) events |= readable_events;
  if (endpoint_->is_writable()) events |= writable_events;
  if (reads_are_over()) events |= readable_events | EPOLLRDHUP;
  if (reads_are_over() && writes_are_over()) events |= EPOLLHUP;
  return events;
}

std::uint8_t TcpSocket::state() const {
  if (acceptor_) return TCP_LISTEN;
  if (is_closed()) return TCP_CLOSE;
  if (is_connecting()) return TCP_SYN_SENT;
  if (endpoint_->peer_has_finished()) return TCP_CLOSE_WAIT;
  return endpoint_->has_finished() ? TCP_FIN_WAIT2 : TCP_ESTABLISHED;
}

std::optional<std::string> TcpSocket::report(int level, int name) const {
  if (level != IPPROTO_TCP || name != TCP_INFO) return std::nullopt;
  tcp_info info;
  std::memset(&info, 0, sizeof info);
  info.tcpi_state = state();
  info.tcpi_snd_mss = info.tcpi_rcv_mss = options.number(IPPROTO_TCP, TCP_MAXSEG);
  return bytes_of(info);
}

}  // namespace

SocketPtr make_tcp_socket(Kernel& kernel) { return std::make_shared<TcpSocket>(kernel); }

}  // namespace derail::kernel

// The blocking calls of C++ nodes, on top of endpoints and acceptors.

#include <derail/sim/world/internal/simulation.hpp>
#include <derail/sim/world/network/connection.hpp>
#include <derail/sim/world/nodes/sync.hpp>

#include <stdexcept>

namespace derail {
namespace {

using detail::Acceptor;
using detail::Endpoint;
using detail::Process;

auto net_error(std::errc error) { return tl::make_unexpected(std::make_error_code(error)); }

/// The time that is left to one call, which may have to wait several times.
class Patience {
 public:
  Patience(Process& process, Duration timeout)
      : process_(process),
        end_(timeout == no_timeout ? no_timeout
                                   : elapsed() + std::clamp(timeout, 0ns, longest_duration)) {}

  /// Gives false if the time ran out before `ready()` held, or the node has crashed.
  bool wait(Signal& signal, std::predicate auto ready) const {
    while (process_.scheduler.alive()) {
      if (ready()) return true;
      if (elapsed() >= end_) break;
      signal.wait(end_ == no_timeout ? no_timeout : end_ - elapsed());
    }
    return false;
  }

 private:
  [[nodiscard]] Duration elapsed() const { return process_.measure(process_.now()); }

  Process& process_;
  Duration end_;
};

}  // namespace

// A call that blocks holds the state itself, since another task may destroy the handle meanwhile.
struct Connection::State {
  explicit State(std::shared_ptr<Endpoint> own)
      : endpoint(std::move(own)), changed(endpoint->node(), "a connection") {
    endpoint->on_change = [this](Endpoint::Change /*change*/) { changed.notify(); };
  }
  ~State() { close(Endpoint::Closing::orderly); }

  void close(Endpoint::Closing closing) {
    endpoint->close(collected.empty() ? closing : Endpoint::Closing::reset);
    collected.clear();
  }

  /// Blocks until `length_of(unread bytes, how many of them it has seen)` is not zero, and takes
  /// that many.
  NetResult<std::string> take(Duration timeout, auto length_of) {
    const Patience patience(endpoint->node(), timeout);
    for (std::size_t seen = 0; endpoint->node().scheduler.alive();) {
      const std::string_view bytes = collected.empty() ? endpoint->unread() : collected.view();
      if (const std::size_t length = length_of(bytes, std::min(seen, bytes.size())); length > 0) {
        std::string taken(bytes.substr(0, length));
        collected.empty() ? endpoint->consume(length) : collected.pop(length);
        ++takings;
        return taken;
      }
      seen = bytes.size();
      // The endpoint's buffer may be too small for all that is wanted.
      if (!endpoint->unread().empty()) {
        collected.push(endpoint->unread());
        endpoint->consume(endpoint->unread().size());
        continue;
      }
      if (endpoint->is_closed()) return net_error(std::errc::not_connected);
      if (endpoint->peer_has_finished()) return net_error(std::errc::no_message_available);
      if (endpoint->has_ended()) return net_error(endpoint->error());
      const std::uint64_t takings_before = takings;
      if (!patience.wait(changed, [&] { return endpoint->is_readable(); })) break;
      if (takings != takings_before) seen = 0;
    }
    return net_error(std::errc::timed_out);
  }

  std::shared_ptr<Endpoint> endpoint;
  Signal changed;
  detail::ByteQueue collected;  ///< These came before the endpoint's unread bytes.
  std::uint64_t takings = 0;    ///< By this a task sees that another has read while it waited.
};

struct Listener::State {
  State(Process& process, std::uint16_t port)
      : acceptor(process.sim.transport, process, {detail::any_ip, port}),
        changed(process, "a peer to connect") {
    acceptor.on_change = [this] { changed.notify(); };
  }

  Acceptor acceptor;
  Signal changed;
};

NetResult<std::string> Connection::read(std::size_t most, Duration timeout) const {
  if (most == 0) throw std::invalid_argument("Connection::read needs room for at least one byte");
  auto bytes = std::shared_ptr(state_)->take(
      timeout, [&](std::string_view unread, std::size_t) { return std::min(most, unread.size()); });
  if (!bytes && bytes.error() == std::errc::no_message_available) return "";
  return bytes;
}

NetResult<std::string> Connection::read_exactly(std::size_t size, Duration timeout) const {
  if (size == 0) return "";
  return std::shared_ptr(state_)->take(timeout, [&](std::string_view unread, std::size_t) {
    return unread.size() >= size ? size : 0;
  });
}

NetResult<std::string> Connection::read_until(std::string_view delimiter, Duration timeout) const {
  if (delimiter.empty()) throw std::invalid_argument("Connection::read_until needs a delimiter");
  return std::shared_ptr(state_)->take(timeout, [&](std::string_view unread, std::size_t seen) {
    const std::size_t found = unread.find(delimiter, seen - std::min(seen, delimiter.size() - 1));
    return found == std::string_view::npos ? 0 : found + delimiter.size();
  });
}

NetResult<void> Connection::write(std::string_view bytes, Duration timeout) const {
  const std::shared_ptr<State> state = state_;
  Endpoint& endpoint = *state->endpoint;
  const Patience patience(endpoint.node(), timeout);
  const auto can_go_on = [&] { return endpoint.room() >= bytes.size() || endpoint.is_writable(); };
  do {
    if (!patience.wait(state->changed, can_go_on)) return net_error(std::errc::timed_out);
    if (endpoint.is_closed()) return net_error(std::errc::not_connected);
    if (endpoint.has_ended()) return net_error(endpoint.error());
    if (endpoint.has_finished()) return net_error(std::errc::broken_pipe);
    bytes.remove_prefix(endpoint.write(bytes));
  } while (!bytes.empty());
  return {};
}

void Connection::close_write() const {
  state_->endpoint->finish();
  state_->changed.notify();
}

void Connection::close() const {
  state_->close(Endpoint::Closing::orderly);
  state_->changed.notify();
}

void Connection::reset() const {
  state_->close(Endpoint::Closing::reset);
  state_->changed.notify();
}

bool Connection::is_open() const {
  return !state_->endpoint->is_closed() && !state_->endpoint->has_ended();
}

Address Connection::peer() const { return state_->endpoint->peer_node().address(); }

NetResult<Connection> Listener::accept(Duration timeout) const {
  const std::shared_ptr<State> state = state_;
  Acceptor& acceptor = state->acceptor;
  const Patience patience(acceptor.node(), timeout);
  if (!patience.wait(state->changed, [&] { return acceptor.waiting() > 0; })) {
    return net_error(std::errc::timed_out);
  }
  return Connection(std::make_shared<Connection::State>(acceptor.take()));
}

NetResult<Listener> Node::listen(std::uint16_t port) {
  Process& process = Process::of(*this);
  if (port == 0) throw std::invalid_argument("Node::listen needs a port above zero");
  if (!process.scheduler.alive()) return net_error(std::errc::network_down);
  if (process.sim.transport.listens(process, port)) return net_error(std::errc::address_in_use);
  return Listener(std::make_shared<Listener::State>(process, port));
}

NetResult<Connection> Node::connect(Address to, std::uint16_t port, Duration timeout) {
  Process& process = Process::of(*this);
  detail::Transport& transport = process.sim.transport;
  if (to.index() >= process.sim.nodes.size()) {
    throw std::out_of_range(
        fmt::format("cannot connect to node number {}, as there are only {} nodes", to.index(),
                    process.sim.nodes.size()));
  }
  if (!process.scheduler.alive()) return net_error(std::errc::network_down);
  const auto state = std::make_shared<Connection::State>(
      transport.connect(process, {detail::ip_of(address()), transport.next_port(process)},
                        {detail::ip_of(to), port}));
  const Endpoint& endpoint = *state->endpoint;
  const Patience patience(process, timeout);
  if (!patience.wait(state->changed, [&] { return !endpoint.is_connecting(); })) {
    return net_error(std::errc::timed_out);
  }
  if (!endpoint.was_established()) return net_error(endpoint.error());
  return Connection(state);
}

}  // namespace derail

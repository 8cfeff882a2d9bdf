#pragma once

#include <derail/sim/engine/time.hpp>
#include <derail/sim/world/nodes/address.hpp>

#include <tl/expected.hpp>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>

// Streams of bytes between nodes, as TCP gives them. Only a task can make the calls that block, and
// their timeouts run on its node's clock.
namespace derail {

class Node;

/// Errors are those of POSIX, and compare equal to a std::errc.
template <class T>
using NetResult = tl::expected<T, std::error_code>;

/// Each end of a connection holds this many bytes that are on their way, and as many unread ones.
inline constexpr std::size_t connection_buffer = std::size_t{64} << 10;

inline constexpr Duration no_timeout = Duration::max();

/// One end of a connection, from Node::connect or Listener::accept. Bytes arrive once and in order,
/// but may stall, and a read may end at any byte. Copies share the end, and the last one closes it.
///
/// A connection that has broken gives `connection_reset`, `broken_pipe` or `timed_out` from then
/// on, once the bytes that did arrive have been read. One that this end has closed gives
/// `not_connected`.
class Connection {
 public:
  /// Blocks until there are bytes, and gives at most `most` of them. They are empty once the peer
  /// has closed. If `timeout` passes first, this gives `timed_out` and the connection stays usable.
  [[nodiscard]] NetResult<std::string> read(std::size_t most = connection_buffer,
                                            Duration timeout = no_timeout) const;
  /// Blocks until it can give exactly `size` bytes. If the peer closes first, it gives
  /// `no_message_available`. After an error, the bytes that did come are left for the next read.
  [[nodiscard]] NetResult<std::string> read_exactly(std::size_t size,
                                                    Duration timeout = no_timeout) const;
  /// Blocks until it can give all up to and including `delimiter`. It fails as read_exactly does.
  [[nodiscard]] NetResult<std::string> read_until(std::string_view delimiter,
                                                  Duration timeout = no_timeout) const;

  /// Blocks until all the bytes are in this end's buffer, which does not mean that they will
  /// arrive. After an error, the first of them may have been sent.
  [[nodiscard]] NetResult<void> write(std::string_view bytes, Duration timeout = no_timeout) const;

  /// Tells the peer that no more bytes follow. This end can still read.
  void close_write() const;
  /// Closes this end, for all its copies. What was written still goes. If bytes are left unread, or
  /// more arrive, the peer gets a reset.
  void close() const;
  /// Closes this end with a reset, and gives up on what cannot be sent at once.
  void reset() const;

  /// Gives false once the connection has broken, or this end has closed it.
  [[nodiscard]] bool is_open() const;
  [[nodiscard]] Address peer() const;

 private:
  friend Node;
  friend class Listener;
  struct State;
  explicit Connection(std::shared_ptr<State> state) : state_(std::move(state)) {}

  std::shared_ptr<State> state_;
};

/// A port that takes connections, from Node::listen. Copies share it. When the last is destroyed,
/// the port is free again, and connections that were not yet accepted are reset.
class Listener {
 public:
  /// Blocks until there is a connection, or gives `timed_out`.
  [[nodiscard]] NetResult<Connection> accept(Duration timeout = no_timeout) const;

 private:
  friend Node;
  struct State;
  explicit Listener(std::shared_ptr<State> state) : state_(std::move(state)) {}

  std::shared_ptr<State> state_;
};

/// The message in which UDP travels. A node sends and receives it to talk to a program's socket.
struct Datagram {
  std::uint16_t from_port = 0, to_port = 0;
  std::string bytes;
};

}  // namespace derail

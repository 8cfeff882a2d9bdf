#pragma once

#include <derail/sim/program/sockets/internal/socket.hpp>

#include <deque>

namespace derail::kernel {

/// What one call has sent to a socket that is not TCP's.
struct Packet {
  std::string bytes;
  SocketName from;
  std::vector<OpenFilePtr> files;
  std::vector<Control> controls;
};

/// The packets that wait at a socket.
class Inbox {
 public:
  [[nodiscard]] bool empty() const { return packets_.empty(); }
  /// Gives how much of a socket's buffer they take, which is more than their bytes.
  [[nodiscard]] std::size_t weight() const { return bytes_ + packets_.size() * overhead; }
  [[nodiscard]] std::size_t bytes() const { return bytes_; }
  [[nodiscard]] std::size_t bytes_of_first() const {
    return empty() ? 0 : packets_.front().bytes.size();
  }

  void push(Packet packet);
  /// Receives the first packet, of which there must be one. What does not fit is lost.
  Result take_packet(Incoming& message);
  /// Receives bytes into the message from `offset` on, across packets, and gives how many. It stops
  /// after a packet that has files.
  std::size_t take_bytes(Incoming& message, std::size_t offset);

 private:
  /// Linux counts about this much for a packet of one byte, so a buffer holds few hundreds of them.
  static constexpr std::size_t overhead = 768;

  std::deque<Packet> packets_;
  std::size_t bytes_ = 0;
  std::size_t taken_of_first_ = 0;
};

}  // namespace derail::kernel

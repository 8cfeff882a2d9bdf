#pragma once

#include <derail/sim/engine/internal/byte_queue.hpp>
#include <derail/sim/world/decisions/internal/draw.hpp>
#include <derail/sim/world/network/connection.hpp>
#include <derail/sim/world/network/internal/socket_address.hpp>
#include <derail/sim/world/nodes/internal/process.hpp>

#include <boost/intrusive/list.hpp>

#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <system_error>

namespace derail::detail {

struct RunState;
class Transport;

/// What one end of a connection sends to the other.
struct Segment {
  enum class Kind : std::uint8_t { connect, accept, data, finish, reset, keepalive };

  Kind kind;
  std::size_t size = 0;    ///< Its bytes lie in the sender's buffer.
  Time expected{};         ///< When it would arrive if nothing held it up.
  Time due{};              ///< It arrives no earlier than this, nor before the one ahead of it.
  bool is_struck = false;  ///< A fault has split, stalled or lost it.
  std::optional<std::uint32_t> ends_write;  ///< The index of the write whose last bytes it has.
  StepNumber step = no_step;  ///< That of its send, and until then what has caused it.
};

/// One end of a connection, as its node's kernel would hold it. No call blocks. It goes on sending
/// and buffering while its node is paused, and after its owner has closed it. Within one node,
/// segments arrive at once, meet no faults, and are not traced.
///
/// endpoint.cpp has the owner's calls, and segments.cpp carries what they send.
class Endpoint : public boost::intrusive::list_base_hook<
                     boost::intrusive::link_mode<boost::intrusive::auto_unlink>> {
 public:
  enum class Change : std::uint8_t {
    readable,  ///< Bytes have arrived.
    writable,  ///< A third of the buffer has become free.
    state,     ///< It has been established or has ended, or the peer has finished.
  };
  enum class Closing : std::uint8_t { orderly, reset };
  struct Keepalive {
    Duration idle;      ///< After this much silence it asks whether the peer is still there.
    Duration patience;  ///< It waits this long for the answer.
  };

  Endpoint(Transport& transport, Process& node, SocketAddress local);
  Endpoint(const Endpoint&) = delete;
  Endpoint& operator=(const Endpoint&) = delete;

  /// Is called inside or outside any node, until `close`. It must only wake those who wait.
  std::function<void(Change)> on_change;

  [[nodiscard]] Process& node() const { return node_; }
  [[nodiscard]] Process& peer_node() const { return peer_->node_; }
  [[nodiscard]] SocketAddress local() const { return local_; }
  [[nodiscard]] SocketAddress remote() const { return peer_->local_; }

  [[nodiscard]] bool is_connecting() const { return state_ == State::connecting; }
  [[nodiscard]] bool was_established() const { return was_established_; }
  /// Tells whether it was refused or reset, or has timed out. `error` says which.
  [[nodiscard]] bool has_ended() const { return state_ == State::ended; }
  [[nodiscard]] std::errc error() const { return error_; }
  [[nodiscard]] bool has_finished() const { return finished_; }
  [[nodiscard]] bool peer_has_finished() const { return peer_finished_; }
  [[nodiscard]] bool is_closed() const { return closed_; }

  /// These two tell whether waiting is over, be it for good or for ill.
  [[nodiscard]] bool is_readable() const {
    return !unread_.empty() || peer_finished_ || has_ended() || closed_;
  }
  [[nodiscard]] bool is_writable() const { return room() >= low_water || finished_ || has_ended(); }

  /// The view is valid until the next call that is not const, or until the caller blocks.
  [[nodiscard]] std::string_view unread() const { return unread_.view(); }
  void consume(std::size_t count);

  /// Gives how many bytes `write` would take now.
  [[nodiscard]] std::size_t room() const;
  [[nodiscard]] std::size_t unsent() const { return unsent_.size(); }
  /// Takes as many of the bytes as there is room for, and gives that number.
  std::size_t write(std::string_view bytes);
  /// Tells the peer that no more bytes follow.
  void finish();
  /// Ends the owner's use of it. The owner must call this, if only from a crash's destructors.
  void close(Closing closing = Closing::orderly);

  void set_keepalive(std::optional<Keepalive> keepalive);
  /// Replaces the setting `tcp_timeout` for this end.
  void set_timeout(std::optional<Duration> timeout);

 private:
  friend Transport;
  enum class State : std::uint8_t { unopened, connecting, established, ended };

  /// Whoever waits for a buffer goes on only once this much is free, so that pieces stay large.
  static constexpr std::size_t low_water = connection_buffer / 3;

  [[nodiscard]] bool is_local() const { return &node_ == &peer_->node_; }
  [[nodiscard]] Site site(Kind kind) const;
  void tell(Change change) const;
  void write_with_faults(std::string_view bytes);
  void abort(StepNumber cause = no_step);
  void end(std::errc error);
  void lose_power();

  /// Queues a segment. It is due `delay` later than is usual.
  void send(Segment segment, std::string_view bytes = {}, Duration delay = {});
  /// Has `advance` called no later than `time`.
  void wake_by(Time time);
  void cancel_alarm();
  /// Delivers the segments that can arrive now, and sets the alarm for whatever comes next.
  void advance();
  [[nodiscard]] Time deadline(const Segment& segment) const;
  void deliver_first();
  void deliver_data();
  /// The bytes of a data segment are among the unread ones by now, if they are wanted.
  void receive(const Segment& segment);
  void drop_unsent();
  void forget_segments();
  void time_out();
  void give_up(StepNumber cause);
  void keep_alive();

  /// Gives no_step if the segment is not one that a trace shows.
  StepNumber trace(StepKind kind, const Segment& segment, std::string_view bytes,
                   Loss loss = Loss::none) const;

  Transport& transport_;
  RunState& run_;
  Process& node_;
  SocketAddress local_;

  // Transport::connect sets these. Both ends lie in one allocation, and so last equally long.
  std::weak_ptr<Endpoint> self_;
  Endpoint* peer_ = nullptr;
  const Label* port_name_ = nullptr;  ///< That of the listening end, such as "port 80".
  std::uint64_t number_ = 0;          ///< By this a trace tells the connections of a run apart.

  State state_ = State::unopened;
  std::errc error_{};
  bool was_established_ = false;
  bool finished_ = false, peer_finished_ = false, closed_ = false;
  bool peer_is_full_ = false;     ///< The first segment waits for the peer to read.
  bool owes_an_answer_ = false;   ///< The peer waits for the `accept` or `reset` that is queued.
  bool resets_on_close_ = false;  ///< It is kept for a close that a crash has put off.
  ByteQueue unread_, unsent_;
  std::deque<Segment> segments_;
  Time last_progress_{};  ///< When the peer last took a segment.
  Time last_heard_{};     ///< When it last sent one.
  std::optional<Keepalive> keepalive_;
  std::optional<Duration> timeout_;
  StepNumber last_delivery_ = no_step;  ///< In a traced run, that of the latest bytes to arrive.
  Timer alarm_;
  Time alarm_time_ = Time::max();
};

}  // namespace derail::detail

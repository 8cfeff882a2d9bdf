// How the segments of an endpoint reach its peer: in order, over the links of messages, and waiting
// where a message would be lost. There are no acknowledgements. Bytes leave the sender's buffer as
// they arrive.

#include <derail/sim/world/network/internal/transport.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

namespace derail::detail {
namespace {

/// Linux asks again after this long when a listener's backlog was full.
constexpr Duration connect_retry = 1s;

constexpr std::size_t longest_excerpt = 60;

/// Gives nothing for a byte that is not text.
std::string text_of_byte(char byte) {
  constexpr std::string_view escaped = "\n\r\t\\", letters = "nrt\\";
  if (const auto place = escaped.find(byte); place != std::string_view::npos) {
    return {'\\', letters[place]};
  }
  return byte >= ' ' && byte <= '~' ? std::string(1, byte) : "";
}

/// Gives how many of the first bytes are text, or 0 if they only look like it by chance.
std::size_t leading_text(std::string_view bytes) {
  std::size_t length = 0, letters = 0;
  for (; length < bytes.size() && !text_of_byte(bytes[length]).empty(); ++length) {
    letters += bytes[length] >= '0' ? 1 : 0;
  }
  return letters >= 2 || length >= 4 ? length : 0;
}

// A few bytes are shown exactly. Of many, the text is what a reader knows them by, so each stretch
// of other bytes shrinks to a dot.
std::string excerpt_of(std::string_view bytes) {
  std::string exact;
  for (const char byte : bytes.substr(0, longest_excerpt + 1)) {
    const std::string text = text_of_byte(byte);
    exact += text.empty() ? fmt::format("\\x{:02x}", static_cast<unsigned char>(byte)) : text;
  }
  if (exact.size() <= longest_excerpt) return fmt::format("\"{}\"", exact);
  std::string shown;
  std::size_t count = 0;
  for (std::size_t text_end = 0; count < bytes.size() && shown.size() < longest_excerpt; ++count) {
    if (count >= text_end) text_end = count + leading_text(bytes.substr(count, longest_excerpt));
    if (count < text_end) {
      shown += text_of_byte(bytes[count]);
    } else if (!shown.ends_with("·")) {
      shown += "·";
    }
  }
  return fmt::format("{} bytes \"{}{}\"", bytes.size(), shown, count < bytes.size() ? "…" : "");
}

}  // namespace

void Endpoint::send(Segment segment, std::string_view bytes, Duration delay) {
  // Whatever follows a keepalive does its work, and has a timeout of its own.
  if (!segments_.empty() && segments_.back().kind == Segment::Kind::keepalive) segments_.pop_back();
  segment.size = bytes.size();
  segment.expected = run_.now + transport_.latency(*this);
  segment.due = segment.expected + delay;
  if (!segments_.empty()) segment.due = std::max(segment.due, segments_.back().due);
  segment.step = trace(StepKind::send, segment, bytes);
  segment.is_struck = delay > 0ns;
  if (segment.is_struck) run_.expect_activity_until(std::min(segment.due, deadline(segment)));
  unsent_.push(bytes);
  segments_.push_back(segment);
  if (peer_is_full_) return;
  if (is_local()) return advance();
  if (segments_.size() == 1) wake_by(std::min(segment.due, deadline(segment)));
}

void Endpoint::wake_by(Time time) {
  if (alarm_time_ <= time) return;
  // The alarm keeps the connection alive, so the old one goes only once the new one is set.
  const Timer old = alarm_;
  alarm_time_ = time;
  alarm_ = node_.scheduler.at(time, [self = self_.lock()] {
    self->alarm_time_ = Time::max();
    self->advance();
  });
  node_.scheduler.cancel(old);
}

void Endpoint::cancel_alarm() {
  alarm_time_ = Time::max();
  node_.scheduler.cancel(alarm_);
}

Time Endpoint::deadline(const Segment& segment) const {
  const bool is_keepalive = segment.kind == Segment::Kind::keepalive && keepalive_;
  return std::max(segment.expected, last_progress_) +
         timeout_.value_or(is_keepalive ? keepalive_->patience : transport_.rules_.tcp_timeout);
}

void Endpoint::advance() {
  // A peer that does not read still answers, so only from now on can it be silent.
  if (std::exchange(peer_is_full_, false)) last_progress_ = run_.now;
  const bool was_writable = is_writable();
  while (!segments_.empty() && !peer_is_full_ && !node_.scheduler.finished()) {
    const Segment& first = segments_.front();
    if (first.due <= run_.now && transport_.obstacle(*this) == Loss::none) {
      deliver_first();
    } else if (const Time limit = deadline(first); run_.now >= limit) {
      time_out();
    } else {
      wake_by(first.due > run_.now ? std::min(first.due, limit) : limit);
      break;
    }
  }
  if (segments_.empty()) {
    cancel_alarm();
    keep_alive();
  }
  if (!was_writable && is_writable()) tell(Change::writable);
}

// The segment leaves the queue first, since within one node the peer's answer arrives at once.
void Endpoint::deliver_first() {
  Segment& first = segments_.front();
  if (first.kind == Segment::Kind::data) return deliver_data();
  if (first.kind == Segment::Kind::connect && transport_.backlog_is_full(*peer_)) {
    first.due = run_.now + connect_retry;
    return;
  }
  const Segment segment = first;
  segments_.pop_front();
  if (segment.kind == Segment::Kind::accept || segments_.empty()) owes_an_answer_ = false;
  trace(StepKind::deliver, segment, {});
  peer_->receive(segment);
}

void Endpoint::deliver_data() {
  Segment piece = segments_.front();
  const bool is_wanted = !peer_->closed_ && !peer_->has_ended();
  if (is_wanted) piece.size = std::min(piece.size, connection_buffer - peer_->unread_.size());
  if (piece.size == 0) {
    if (has_ended()) return drop_unsent();
    peer_is_full_ = true;
    return;
  }
  const std::string_view bytes = unsent_.view().substr(0, piece.size);
  peer_->last_delivery_ = trace(StepKind::deliver, piece, bytes);
  if (is_wanted) peer_->unread_.push(bytes);
  unsent_.pop(piece.size);
  segments_.front().size -= piece.size;
  const bool is_whole = segments_.front().size == 0;
  if (is_whole) segments_.pop_front();
  peer_->receive(piece);
  if (is_whole && piece.ends_write) transport_.strike_receiver(*this, *piece.ends_write);
}

void Endpoint::receive(const Segment& segment) {
  using enum Segment::Kind;
  last_heard_ = peer_->last_progress_ = run_.now;
  if (!is_local() && segment.kind != keepalive) {
    ++run_.events;
    run_.digest.add(combine(node_.label.hash() + place(segment.kind), segment.size) +
                    static_cast<std::uint64_t>(run_.now.time_since_epoch().count()));
    node_.scheduler.count_step();
  }
  if (segment.kind == reset) {
    const std::errc error = is_connecting()  ? std::errc::connection_refused
                            : peer_finished_ ? std::errc::broken_pipe
                                             : std::errc::connection_reset;
    forget_segments();
    return end(error);
  }
  const bool is_unwanted = segment.kind == connect
                               ? !transport_.offer(*this)
                               : has_ended() || (closed_ && segment.kind == data);
  if (is_unwanted) {
    owes_an_answer_ = true;
    if (segments_.empty() || segments_.back().kind != reset) abort();
    return;
  }
  if (segment.kind == data) return tell(Change::readable);
  if (segment.kind == keepalive) return;
  if (segment.kind == finish) {
    peer_finished_ = true;
    return tell(Change::state);
  }
  state_ = State::established;
  was_established_ = true;
  if (segment.kind == connect) {
    owes_an_answer_ = true;
    send({accept});
  }
  if (segments_.empty()) keep_alive();
  tell(Change::state);
}

// The end of the stream goes with the bytes, or what did arrive would seem to be all.
void Endpoint::drop_unsent() {
  std::erase_if(segments_, [](const Segment& segment) {
    return segment.kind != Segment::Kind::accept && segment.kind != Segment::Kind::reset;
  });
  unsent_.clear();
  peer_is_full_ = false;
  wake_by(run_.now);
}

void Endpoint::forget_segments() {
  segments_.clear();
  unsent_.clear();
  peer_is_full_ = owes_an_answer_ = false;
  cancel_alarm();
}

void Endpoint::time_out() {
  const Segment first = segments_.front();
  const Loss obstacle = transport_.obstacle(*this);
  const StepNumber loss = trace(StepKind::loss, first, unsent_.view().substr(0, first.size),
                                obstacle == Loss::none ? Loss::dropped : obstacle);
  // A peer whose request is never answered is the one that gives up.
  const bool peer_waits = owes_an_answer_;
  give_up(loss);
  if (peer_waits) peer_->give_up(loss);
}

void Endpoint::give_up(StepNumber cause) {
  forget_segments();
  if (has_ended()) return;
  run_.digest.add(node_.label.hash() + static_cast<std::uint64_t>(std::errc::timed_out));
  if (run_.tracer.on() && !closed_ && !is_local()) {
    run_.tracer.add(&node_, {.kind = StepKind::timer,
                             .subject = "tcp_timeout",
                             .text = fmt::format("has connection {} to {} time out", number_,
                                                 peer_node().name()),
                             .cause = cause,
                             .fault = true,
                             .timed_out = true});
  }
  end(std::errc::timed_out);
}

void Endpoint::keep_alive() {
  if (!keepalive_ || state_ != State::established || is_local() || (finished_ && peer_finished_)) {
    return;
  }
  const Time due = std::max(last_heard_, last_progress_) + keepalive_->idle;
  due <= run_.now ? send({Segment::Kind::keepalive}) : wake_by(due);
}

StepNumber Endpoint::trace(StepKind kind, const Segment& segment, std::string_view bytes,
                           Loss loss) const {
  constexpr auto names =
      std::to_array<std::string_view>({"Connect", "Accept", "", "Close", "Reset", "Keepalive"});
  if (!run_.tracer.on() || is_local()) return no_step;
  if (segment.kind == Segment::Kind::keepalive && kind != StepKind::loss) return no_step;
  const bool is_data = segment.kind == Segment::Kind::data;
  const std::string_view name = is_data ? port_name_->text() : names[place(segment.kind)];
  std::string message = is_data ? excerpt_of(bytes) : std::string(name);
  if (segment.kind == Segment::Kind::connect) message += fmt::format("{{{}}}", port_name_->text());
  const bool at_receiver = kind == StepKind::deliver;
  return run_.tracer.add_passage(
      at_receiver ? peer_node() : node_,
      {.kind = kind,
       .peer = std::string((at_receiver ? node_ : peer_node()).name()),
       .subject = std::string(name),
       .cause = segment.step,
       .fault = segment.is_struck,
       .passage = {fmt::format("{} (connection {})", message, number_), at_receiver, loss}});
}

}  // namespace derail::detail

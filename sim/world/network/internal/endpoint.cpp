// What the owner of an endpoint does with it, and the faults that strike its writes.

#include <derail/sim/world/network/internal/transport.hpp>

namespace derail::detail {
namespace {

/// A case that gives a stall no length gets this, after which Linux first sends a packet again.
constexpr Duration usual_stall = 200ms;

}  // namespace

Endpoint::Endpoint(Transport& transport, Process& node, SocketAddress local)
    : transport_(transport), run_(transport.run_), node_(node), local_(local) {}

Site Endpoint::site(Kind kind) const {
  return site_of(kind, node_.label, peer_->node_.label, *port_name_);
}

void Endpoint::tell(Change change) const {
  if (on_change) on_change(change);
}

void Endpoint::consume(std::size_t count) {
  if (node_.scheduler.halted()) return;
  unread_.pop(count);
  if (run_.tracer.on() && count > 0) run_.tracer.follow(last_delivery_);
  if (!peer_->peer_is_full_ || connection_buffer - unread_.size() < low_water) return;
  is_local() ? peer_->advance() : peer_->wake_by(run_.now);
}

std::size_t Endpoint::room() const {
  return state_ == State::established && !finished_ ? connection_buffer - unsent_.size() : 0;
}

std::size_t Endpoint::write(std::string_view bytes) {
  bytes = bytes.substr(0, room());
  if (bytes.empty() || node_.scheduler.halted()) return 0;
  is_local() ? send({Segment::Kind::data}, bytes) : write_with_faults(bytes);
  return bytes.size();
}

// A write that is both split and struck has its head arrive as usual.
void Endpoint::write_with_faults(std::string_view bytes) {
  Draw draw{Kind::write_fault, site(Kind::write_fault)};
  draw.index = node_.draws.take(draw.site.key);
  Segment last{.kind = Segment::Kind::data, .ends_write = draw.index};
  if (run_.healed) return send(last, bytes);
  run_.show({Sign::Type::message, node_, port_name_->hash(), &peer_->node_});

  Duration delay{};
  const auto head = static_cast<std::size_t>(run_.decider.number(
      {Kind::write_split, draw.site, draw.index, {0, 0, std::ssize(bytes) - 1}}));
  if (head > 0) {
    ++run_.fired[Fault::split];
    send({Segment::Kind::data}, bytes.substr(0, head));
    bytes.remove_prefix(head);
    // The reader must have time to take the head alone, even if that waits behind other bytes.
    const Time head_arrives = segments_.back().due;
    delay = head_arrives - segments_.back().expected + transport_.split_gap();
  }
  const Answer fate = run_.decider.named(draw);
  if (static_cast<WriteFate>(fate.value) == WriteFate::reset) {
    ++run_.fired[Fault::reset];
    last.is_struck = true;
    last.step = trace(StepKind::send, {Segment::Kind::data}, bytes);
    return abort(trace(StepKind::loss, last, bytes, Loss::reset));
  }
  if (static_cast<WriteFate>(fate.value) == WriteFate::stalls) {
    ++run_.fired[Fault::delay];
    delay += fate.length().value_or(usual_stall);
  }
  send(last, bytes, delay);
}

void Endpoint::finish() {
  if (state_ != State::established || finished_ || node_.scheduler.halted()) return;
  finished_ = true;
  send({Segment::Kind::finish});
}

void Endpoint::close(Closing closing) {
  on_change = nullptr;
  if (closed_) return;
  resets_on_close_ |= closing == Closing::reset;
  // Whether the peer hears of a crash is decided only once the node's destructors have run.
  if (node_.scheduler.halted()) return transport_.left_by_crash_.push_back(self_.lock());
  closed_ = true;
  const bool is_over = has_ended() || (finished_ && peer_finished_);
  if (!is_over && (resets_on_close_ || is_connecting() || !unread_.empty())) abort();
  finish();
  unread_.clear();
  set_keepalive(std::nullopt);
  if (peer_->peer_is_full_) peer_->wake_by(run_.now);
}

// What is already on the wire still arrives, ahead of the reset.
void Endpoint::abort(StepNumber cause) {
  if (peer_is_full_ || transport_.obstacle(*this) != Loss::none) drop_unsent();
  end(std::errc::connection_reset);
  send({.kind = Segment::Kind::reset, .step = cause});
}

void Endpoint::end(std::errc error) {
  if (has_ended()) return;
  state_ = State::ended;
  error_ = error;
  if (peer_->peer_is_full_) peer_->wake_by(run_.now);
  tell(Change::state);
}

void Endpoint::lose_power() {
  on_change = nullptr;
  closed_ = true;
  unread_.clear();
  end(std::errc::connection_reset);
  if (peer_is_full_ || transport_.obstacle(*this) != Loss::none) drop_unsent();
}

void Endpoint::set_keepalive(std::optional<Keepalive> keepalive) {
  keepalive_ = keepalive;
  if (!segments_.empty() || node_.scheduler.halted()) return;
  cancel_alarm();
  keep_alive();
}

void Endpoint::set_timeout(std::optional<Duration> timeout) {
  timeout_ = timeout;
  if (!segments_.empty()) wake_by(run_.now);
}

}  // namespace derail::detail

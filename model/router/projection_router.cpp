#include <derail/assert.hpp>
#include <derail/model/router/projection_router.hpp>

#include <algorithm>

namespace derail::router {
namespace {

constexpr std::chrono::minutes outage_before_promotion{60};
constexpr std::ptrdiff_t healthy_channels_for_promotion = 2;

bool follows(Position next, Position last) {
  if (next.sequence == 0) return next.tick > last.tick;
  return next.tick == last.tick && next.sequence - 1 == last.sequence;
}

/// Pins an event on every way out of its fan-out but success, exceptions included.
class PinUnlessDone {
 public:
  PinUnlessDone(std::optional<Event>& pin, const Event& event) : pin_(pin), event_(event) {}
  PinUnlessDone(const PinUnlessDone&) = delete;
  PinUnlessDone& operator=(const PinUnlessDone&) = delete;
  ~PinUnlessDone() {
    if (!done_) pin_ = event_;
  }

  void done() { done_ = true; }

 private:
  std::optional<Event>& pin_;
  const Event& event_;
  bool done_ = false;
};

Promotion promote_if(bool condition) { return condition ? Promotion::promote : Promotion::wait; }

}  // namespace

void ProjectionRouter::register_projection(std::shared_ptr<Projection> projection) {
  std::vector<TypeCode> types = projection->observes();
  std::ranges::sort(types);
  types.erase(std::unique(types.begin(), types.end()), types.end());
  projections_.push_back(std::move(projection));
  for (const TypeCode type : types) observers_[type].push_back(projections_.back().get());
}

Status ProjectionRouter::transition_to(State target) {
  if (state_ == State::draining) return fail(NotActive{State::draining});
  for (const auto& projection : projections_) {
    if (Status agreed = projection->on_state_change(target); !agreed) return agreed;
  }
  state_ = target;
  return {};
}

// Flattened, so that copying the event and dropping each Status cost no calls.
[[gnu::flatten]] Result<std::size_t, Error> ProjectionRouter::dispatch(const Event& event,
                                                                       const Context& context) {
  if (!is_due(event)) [[unlikely]] {
    return turn_away(event);
  }

  PinUnlessDone guard(pin_, event);
  std::size_t applied = 0;
  if (const auto found = observers_.find(event.type); found != observers_.end()) {
    for (Projection* observer : found->second) {
      if (observer->last_applied() >= event.position) continue;
      Status handled = observer->on_event(event, context);
      if (!handled) [[unlikely]] {
        return fail(std::move(handled.error()));
      }
      ++applied;
    }
  }
  guard.done();
  // In this order, since `event` may be the pin itself.
  cursor_ = event;
  pin_.reset();
  return applied;
}

bool ProjectionRouter::is_due(const Event& event) const {
  if (state_ != State::active) return false;
  if (pin_) return event == *pin_;
  return !cursor_ || follows(event.position, cursor_->position);
}

[[gnu::noinline]] Result<std::size_t, Error> ProjectionRouter::turn_away(const Event& event) const {
  if (state_ != State::active) return fail(NotActive{state_});
  if (event == cursor_) return 0;
  // An active router that has seen no event takes any, so it turns none away.
  DERAIL_ASSERT(pin_ || cursor_);
  const Position incoming = event.position;
  const Position last = (pin_ ? pin_ : cursor_)->position;
  if (incoming == last || (cursor_ && incoming == cursor_->position)) {
    return fail(PositionConflict{incoming});
  }
  if (incoming < last) return fail(SequenceBackward{last, incoming});
  DERAIL_ASSERT(pin_ || !follows(incoming, last));
  return fail(SequenceGap{last, incoming});
}

std::optional<Promotion> ProjectionRouter::evaluate_auto_promote(std::string_view policy,
                                                                 const Outage& outage) const {
  if (policy == "manual") return Promotion::wait;
  if (policy == "threshold_hsm") return promote_if(outage.threshold_ready);
  if (policy != "after_60min") return std::nullopt;
  return promote_if(outage.duration >= outage_before_promotion &&
                    std::ranges::count(outage.channels, Health::healthy) >=
                        healthy_channels_for_promotion);
}

}  // namespace derail::router

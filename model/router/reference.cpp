#include <derail/model/router/reference.hpp>

#include <algorithm>

namespace derail::router {

void ReferenceRouter::register_projection(std::shared_ptr<Projection> projection) {
  registrations_.push_back({projection, projection->observes()});
}

Status ReferenceRouter::transition_to(State target) {
  if (state_ == State::draining) return fail(NotActive{state_});
  for (const Registration& registration : registrations_) {
    Status told = registration.projection->on_state_change(target);
    if (!told) return told;
  }
  state_ = target;
  return {};
}

Result<std::size_t, Error> ReferenceRouter::dispatch(const Event& event, const Context& context) {
  const Position at = event.position;
  if (state_ != State::active) return fail(NotActive{state_});
  if (cursor_ && event == *cursor_) return 0;
  if (cursor_ && at == cursor_->position) return fail(PositionConflict{at});
  if (pin_ && at < pin_->position) return fail(SequenceBackward{pin_->position, at});
  if (pin_ && at > pin_->position) return fail(SequenceGap{pin_->position, at});
  if (pin_ && event != *pin_) return fail(PositionConflict{at});
  if (!pin_ && cursor_) {
    const Position last = cursor_->position;
    if (at < last) return fail(SequenceBackward{last, at});
    if (at.tick == last.tick && at.sequence - last.sequence != 1)
      return fail(SequenceGap{last, at});
    if (at.tick > last.tick && at.sequence != 0) return fail(SequenceGap{last, at});
  }

  std::size_t calls = 0;
  for (const auto& [projection, observes] : registrations_) {
    if (std::ranges::count(observes, event.type) == 0) continue;
    const std::optional<Position> applied = projection->last_applied();
    if (applied && *applied >= at) continue;
    const Status handled = projection->on_event(event, context);
    if (!handled) {
      pin_ = event;
      return fail(handled.error());
    }
    ++calls;
  }
  cursor_ = event;
  pin_ = std::nullopt;
  return calls;
}

std::optional<Promotion> ReferenceRouter::evaluate_auto_promote(std::string_view policy,
                                                                const Outage& outage) const {
  const bool long_enough = outage.duration >= std::chrono::seconds(3600);
  const bool witnessed = std::ranges::count(outage.channels, Health::healthy) >= 2;
  if (policy == "after_60min" && long_enough && witnessed) return Promotion::promote;
  if (policy == "threshold_hsm" && outage.threshold_ready) return Promotion::promote;
  if (policy == "manual" || policy == "after_60min" || policy == "threshold_hsm") {
    return Promotion::wait;
  }
  return std::nullopt;
}

}  // namespace derail::router

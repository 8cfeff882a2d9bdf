#include <derail/laws/cursor/checkers.hpp>

#include <fmt/format.h>

#include <algorithm>

namespace derail::laws {
namespace {

/// False if it was there. Marks nearly always come in order, so the end is tried first.
bool insert_sorted(std::vector<CitedMark>& marks, const Mark& mark) {
  constexpr std::size_t first_capacity = 32;
  if (marks.empty()) marks.reserve(first_capacity);
  if (marks.empty() || marks.back().mark < mark) {
    marks.push_back({mark});
    return true;
  }
  const auto place = std::ranges::lower_bound(marks, mark, {}, &CitedMark::mark);
  if (place->mark == mark) return false;
  marks.insert(place, {mark});
  return true;
}

std::string name_of(EffectId event) {
  return fmt::format("event {}", static_cast<std::uint64_t>(event));
}

}  // namespace

Verdict MonotoneCursor::moved_to(Mark cursor) {
  if (latest_ > cursor) {
    return broken(cause::cursor_back, fmt::format("{} at {} or later", name_, to_string(*latest_)),
                  fmt::format("it is at {}", to_string(cursor)))
        .citing(latest_at_, fmt::format("{} reaches {}", name_, to_string(*latest_)));
  }
  if (latest_ != cursor) latest_at_ = this_step();
  latest_ = cursor;
  return {};
}

Verdict check_cursor_within(std::string_view name, Mark cursor, Mark durable) {
  if (cursor <= durable) return {};
  return broken(
      cause::cursor_ahead,
      fmt::format("{} no later than {}, where durable data ends", name, to_string(durable)),
      fmt::format("it is at {}", to_string(cursor)));
}

Verdict OrderedDelivery::owe(Mark event) {
  if (insert_sorted(owed_, event) && (event <= position_ || event <= excused_)) ++due_;
  const std::optional<Mark> furthest =
      delivered_.empty() ? position_ : std::max(position_, std::optional(delivered_.back().mark));
  if (event > furthest || event <= excused_ || delivery_of(event) != nullptr) return {};
  Verdict verdict =
      missed(cause::lost, {event}, "",
             fmt::format("{} has gone on to {} without it", consumer_, to_string(*furthest)));
  const auto later = std::ranges::upper_bound(delivered_, event, {}, &CitedMark::mark);
  if (later == delivered_.end()) return verdict;
  return std::move(verdict).citing(later->step,
                                   fmt::format("{} passes {}", consumer_, to_string(event)));
}

Verdict OrderedDelivery::deliver(Mark event) {
  if (event <= position_) {
    const CitedMark* const earlier = delivery_of(event);
    const bool again = earlier != nullptr;
    return broken(again ? cause::repeated : cause::out_of_order,
                  fmt::format("{} gets an event after {}", consumer_, to_string(*position_)),
                  fmt::format("{} gets the one at {}{}", consumer_, to_string(event),
                              again ? " again" : ""))
        .citing(again ? earlier->step : StepRef(), consumer_ + " first gets it");
  }
  const CitedMark* const next = owed_at(due_);
  if (next != nullptr && next->mark < event) {
    return missed(cause::lost, *next, "",
                  fmt::format("{} gets the one at {} first", consumer_, to_string(event)));
  }
  position_ = event;
  if (next != nullptr && next->mark == event) ++due_;
  insert_sorted(delivered_, event);
  return {};
}

void OrderedDelivery::excuse_through(Mark mark) {
  if (excused_ >= mark) return;
  excused_ = mark;
  due_ = place_after(position_);
}

Verdict OrderedDelivery::resume_after(std::optional<Mark> cursor) {
  position_ = cursor;
  due_ = place_after(position_);
  return cursor ? check_cursor(*cursor) : Verdict();
}

Verdict OrderedDelivery::check_cursor(Mark cursor) const {
  const CitedMark* const missing = first_never_delivered();
  if (missing == nullptr || cursor < missing->mark) return {};
  return missed(cause::cursor_ahead, *missing, " before its cursor passes it",
                fmt::format("the cursor of {} is at {}", consumer_, to_string(cursor)));
}

Verdict OrderedDelivery::check_pruned_through(Mark mark) const {
  const CitedMark* const missing = first_never_delivered();
  if (missing == nullptr || mark < missing->mark) return {};
  return missed(cause::pruned_early, *missing, " before it is pruned",
                fmt::format("all up to {} is pruned", to_string(mark)));
}

Verdict OrderedDelivery::check_caught_up() const {
  const CitedMark* const next = owed_at(due_);
  if (next == nullptr) return {};
  return missed(
      cause::lost, *next, "",
      consumer_ + (position_ ? " has stopped at " + to_string(*position_) : " has got nothing"));
}

std::size_t OrderedDelivery::place_after(const std::optional<Mark>& after) const {
  const std::optional<Mark>& passed = std::max(after, excused_);
  return passed ? std::ranges::upper_bound(owed_, *passed, {}, &CitedMark::mark) - owed_.begin()
                : 0;
}

const CitedMark* OrderedDelivery::owed_at(std::size_t place) const {
  return place < owed_.size() ? &owed_[place] : nullptr;
}

const CitedMark* OrderedDelivery::first_never_delivered() const {
  if (delivered_.empty()) return owed_at(place_after(std::nullopt));
  const Mark& furthest = delivered_.back().mark;
  return owed_at(position_ == furthest ? due_ : place_after(furthest));
}

const CitedMark* OrderedDelivery::delivery_of(Mark event) const {
  const auto found = std::ranges::lower_bound(delivered_, event, {}, &CitedMark::mark);
  return found != delivered_.end() && found->mark == event ? &*found : nullptr;
}

Verdict OrderedDelivery::missed(const char* cause, const CitedMark& event, std::string_view when,
                                std::string actual) const {
  const std::string name = "the event at " + to_string(event.mark);
  return broken(cause, fmt::format("{} gets {}{}", consumer_, name, when), std::move(actual))
      .citing(event.step, fmt::format("{} is owed to {} from here", name, consumer_));
}

void ExactlyOnce::attempted(EffectId event) { ++fates_[event].unrefused_tries; }

void ExactlyOnce::acknowledged(EffectId event) {
  Fate& fate = fates_[event];
  if (!fate.acknowledged) fate.acknowledged_at = this_step();
  raise(fate, &Fate::acknowledged);
}

void ExactlyOnce::excuse(EffectId event) { raise(fates_[event], &Fate::excused); }

Verdict ExactlyOnce::refused(EffectId event) {
  Fate& fate = fates_[event];
  if (fate.unrefused_tries > 0) --fate.unrefused_tries;
  fate.refused_at = this_step();
  if (!fate.took_effect || fate.acknowledged || fate.unrefused_tries > 0) return {};
  return appeared_though_refused(event, fate);
}

Verdict ExactlyOnce::took_effect(EffectId event) {
  const auto found = fates_.find(event);
  if (found == fates_.end()) {
    return broken(cause::invented, fmt::format("only events that were sent reach {}", place_),
                  name_of(event) + " did, and was never sent");
  }
  Fate& fate = found->second;
  if (fate.took_effect) {
    return broken(cause::repeated,
                  fmt::format("{} takes effect at {} once", name_of(event), place_),
                  "it did so again")
        .citing(fate.effect_at, name_of(event) + " first takes effect");
  }
  fate.effect_at = this_step();
  raise(fate, &Fate::took_effect);
  if (fate.acknowledged || fate.unrefused_tries > 0) return {};
  return appeared_though_refused(event, fate);
}

Verdict ExactlyOnce::check_none_lost() const {
  if (owed_ == 0) return {};
  // The lowest, so that the table's order cannot show.
  std::optional<EffectId> lowest;
  for (const auto& [event, fate] : fates_) {
    if (fate.owed() && (!lowest || event < *lowest)) lowest = event;
  }
  return broken(cause::lost,
                fmt::format("{}, which was acknowledged, reaches {}", name_of(*lowest), place_),
                fmt::format("it never did ({} missing in all)", owed_))
      .citing(fates_.at(*lowest).acknowledged_at, name_of(*lowest) + " is acknowledged");
}

void ExactlyOnce::raise(Fate& fate, bool Fate::* flag) {
  if (fate.owed()) --owed_;
  fate.*flag = true;
  if (fate.owed()) ++owed_;
}

Verdict ExactlyOnce::appeared_though_refused(EffectId event, const Fate& fate) const {
  return broken(cause::refused_appeared,
                fmt::format("{}, which was refused, never reaches {}", name_of(event), place_),
                "it did")
      .citing(fate.refused_at, name_of(event) + " is refused")
      .citing(fate.effect_at, name_of(event) + " takes effect");
}

}  // namespace derail::laws

#include <derail/laws/cursor/checkers.hpp>

#include <fmt/format.h>

#include <algorithm>

namespace derail::laws {
namespace {

/// False if it was there. Marks nearly always come in order, so the end is tried first.
bool insert_sorted(std::vector<Mark>& marks, const Mark& mark) {
  constexpr std::size_t first_capacity = 32;
  if (marks.empty()) marks.reserve(first_capacity);
  if (marks.empty() || marks.back() < mark) {
    marks.push_back(mark);
    return true;
  }
  const auto place = std::ranges::lower_bound(marks, mark);
  if (*place == mark) return false;
  marks.insert(place, mark);
  return true;
}

std::string name_of(EffectId event) {
  return fmt::format("event {}", static_cast<std::uint64_t>(event));
}

}  // namespace

Verdict MonotoneCursor::moved_to(Mark cursor) {
  if (latest_ > cursor) {
    return broken(cause::cursor_back, fmt::format("{} at {} or later", name_, to_string(*latest_)),
                  fmt::format("it is at {}", to_string(cursor)));
  }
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
      delivered_.empty() ? position_ : std::max(position_, std::optional(delivered_.back()));
  if (event > furthest || event <= excused_ || was_delivered(event)) return {};
  return broken(cause::lost, gets(event),
                fmt::format("it has gone on to {} without it", to_string(*furthest)));
}

Verdict OrderedDelivery::deliver(Mark event) {
  if (event <= position_) {
    const bool again = was_delivered(event);
    return broken(again ? cause::repeated : cause::out_of_order,
                  fmt::format("{} gets an event after {}", consumer_, to_string(*position_)),
                  fmt::format("it got {}{}", to_string(event), again ? " again" : ""));
  }
  const Mark* const next = owed_at(due_);
  if (next != nullptr && *next < event) {
    return broken(cause::lost, gets(*next), fmt::format("it got {} first", to_string(event)));
  }
  position_ = event;
  if (next != nullptr && *next == event) ++due_;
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
  const Mark* const missing = first_never_delivered();
  if (missing == nullptr || cursor < *missing) return {};
  return broken(cause::cursor_ahead, gets(*missing) + " before its cursor passes it",
                fmt::format("its cursor is at {}", to_string(cursor)));
}

Verdict OrderedDelivery::check_pruned_through(Mark mark) const {
  const Mark* const missing = first_never_delivered();
  if (missing == nullptr || mark < *missing) return {};
  return broken(cause::pruned_early, gets(*missing) + " before it is pruned",
                fmt::format("all up to {} is pruned", to_string(mark)));
}

Verdict OrderedDelivery::check_caught_up() const {
  const Mark* const next = owed_at(due_);
  if (next == nullptr) return {};
  return broken(cause::lost, gets(*next),
                position_ ? "it stopped at " + to_string(*position_) : "it got nothing");
}

std::size_t OrderedDelivery::place_after(const std::optional<Mark>& after) const {
  const std::optional<Mark>& passed = std::max(after, excused_);
  return passed ? std::ranges::upper_bound(owed_, *passed) - owed_.begin() : 0;
}

const Mark* OrderedDelivery::owed_at(std::size_t place) const {
  return place < owed_.size() ? &owed_[place] : nullptr;
}

const Mark* OrderedDelivery::first_never_delivered() const {
  if (delivered_.empty()) return owed_at(place_after(std::nullopt));
  return owed_at(position_ == delivered_.back() ? due_ : place_after(delivered_.back()));
}

bool OrderedDelivery::was_delivered(Mark event) const {
  return std::ranges::binary_search(delivered_, event);
}

std::string OrderedDelivery::gets(Mark event) const {
  return fmt::format("{} gets {}", consumer_, to_string(event));
}

void ExactlyOnce::attempted(EffectId event) { ++fates_[event].unrefused_tries; }

void ExactlyOnce::acknowledged(EffectId event) { raise(fates_[event], &Fate::acknowledged); }

void ExactlyOnce::excuse(EffectId event) { raise(fates_[event], &Fate::excused); }

Verdict ExactlyOnce::refused(EffectId event) {
  Fate& fate = fates_[event];
  if (fate.unrefused_tries > 0) --fate.unrefused_tries;
  if (!fate.took_effect || fate.acknowledged || fate.unrefused_tries > 0) return {};
  return appeared_though_refused(event);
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
                  "it did so again");
  }
  raise(fate, &Fate::took_effect);
  if (fate.acknowledged || fate.unrefused_tries > 0) return {};
  return appeared_though_refused(event);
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
                fmt::format("it never did ({} missing in all)", owed_));
}

void ExactlyOnce::raise(Fate& fate, bool Fate::* flag) {
  if (fate.owed()) --owed_;
  fate.*flag = true;
  if (fate.owed()) ++owed_;
}

Verdict ExactlyOnce::appeared_though_refused(EffectId event) const {
  return broken(cause::refused_appeared,
                fmt::format("{}, which was refused, never reaches {}", name_of(event), place_),
                "it did");
}

}  // namespace derail::laws

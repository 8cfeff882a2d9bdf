#include <derail/scenarios/broadcast/intake.hpp>

#include <algorithm>
#include <iterator>

namespace derail::scenarios {

bool Intake::has(laws::EventId event) const {
  if (event.number <= through(event.sender)) return true;
  const auto found = std::ranges::lower_bound(beyond_, event, {}, &Stretch::last);
  return found != beyond_.end() && found->last.sender == event.sender &&
         found->first <= event.number;
}

std::string Intake::describe() const {
  std::string text;
  const auto add_stretch = [&](std::uint64_t first, laws::EventId last) {
    if (!text.empty()) text += " and ";
    if (first < last.number) text += to_string(laws::EventId{last.sender, first}) + " to ";
    text += to_string(last);
  };
  for (const auto& [sender, number] : through_) add_stretch(1, {sender, number});
  for (const Stretch& stretch : beyond_) add_stretch(stretch.first, stretch.last);
  return text;
}

void Intake::add(laws::EventId event) {
  const auto [sender, number] = event;
  if (number <= through(sender)) return;
  const auto next = std::ranges::lower_bound(beyond_, event, {}, &Stretch::last);
  const bool has_next = next != beyond_.end() && next->last.sender == sender;
  if (has_next && next->first <= number) return;

  const bool joins_next = has_next && next->first == number + 1;
  const std::uint64_t last = joins_next ? next->last.number : number;
  if (number == through(sender) + 1) {
    through_.raise(sender, last);
    if (joins_next) beyond_.erase(next);
  } else if (next != beyond_.begin() &&
             std::prev(next)->last == laws::EventId{sender, number - 1}) {
    std::prev(next)->last.number = last;
    if (joins_next) beyond_.erase(next);
  } else if (joins_next) {
    next->first = number;
  } else if (beyond_.size() < most_gaps_) {
    beyond_.insert(next, {number, event});
  }
}

}  // namespace derail::scenarios

#include <derail/scenarios/sinks/internal/ledger.hpp>

#include <algorithm>

namespace derail::scenarios::sinking {

Verdict Ledger::inspect(LaneRef lane, const Sink& sink, const std::string& name) {
  auto& objects = lanes_[lane->index].objects;
  const std::optional<Object> object = sink.peek_durable(name);
  if (!object && !objects.contains(name)) return {};
  const Range range = object ? object->range : Range{};
  const auto [known, is_new] = objects.try_emplace(name, range);
  if (is_new) coverage_.written(lane->key, range);
  if (std::exchange(known->second, range) == range) return {};

  Ranges held;
  held.reserve(objects.size());
  for (const auto& [other, its_range] : objects) held.push_back(its_range);
  return coverage_.sink_holds(lane->key, held);
}

Verdict Ledger::inspect_all(LaneRef lane, const Sink& sink) {
  for (const auto& [name, range] : lanes_[lane->index].objects) {
    if (Verdict verdict = inspect(lane, sink, name); !verdict.holds()) return verdict;
  }
  return {};
}

void Ledger::store_opened() {
  for (Account& account : lanes_) account.shown_whole = 0;
}

Verdict Ledger::recording(Span span) {
  lanes_[span.lane->index].shown_whole = 0;
  return coverage_.recording(span.lane->key, span.range);
}

Verdict Ledger::saw_covered(LaneRef lane, const Ranges& covered) {
  return coverage_.saw_covered(lane->key, covered);
}

Verdict Ledger::saw_gaps(LaneRef lane, Offset up_to, const Ranges& gaps) {
  Offset& shown_whole = lanes_[lane->index].shown_whole;
  if (gaps.empty()) shown_whole = std::max(shown_whole, up_to);
  return coverage_.saw_gaps(lane->key, up_to, gaps);
}

Verdict Ledger::check_closed(LaneRef lane, Offset end) const {
  Verdict closed = coverage_.check_closed(lane->key, end);
  if (!closed.holds() || lanes_[lane->index].shown_whole >= end) return closed;
  return broken("store never answered",
                fmt::format("the store shows no gap in {} below {}", lane.describe(), end),
                "no read has succeeded since it last changed");
}

}  // namespace derail::scenarios::sinking

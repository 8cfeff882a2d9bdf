#include <derail/scenarios/sinks/internal/ledger.hpp>

#include <algorithm>
#include <utility>

namespace derail::scenarios::sinking {
namespace {

Range range_of(const std::optional<Object>& object) { return object ? object->range : Range{}; }

}  // namespace

Verdict Ledger::inspect(LaneRef lane, const Sink& sink, const std::string& name) {
  Account& account = lanes_[lane->index];
  const std::optional<Object> object = sink.peek_durable(name);
  if (!object && !account.objects.contains(name)) return {};
  const auto [known, is_new] = account.objects.try_emplace(name, range_of(object));
  if (is_new) account.coverage.written(lane->key, known->second);
  if (std::exchange(known->second, range_of(object)) == range_of(object)) return {};
  return account.check_objects(lane);
}

Verdict Ledger::inspect_all(LaneRef lane, const Sink& sink) {
  Account& account = lanes_[lane->index];
  bool changed = false;
  for (auto& [name, known] : account.objects) {
    const Range now = range_of(sink.peek_durable(name));
    changed |= std::exchange(known, now) != now;
  }
  return changed ? account.check_objects(lane) : Verdict{};
}

Verdict Ledger::Account::check_objects(LaneRef lane) {
  Ranges held;
  held.reserve(objects.size());
  for (const auto& [name, range] : objects) held.push_back(range);
  return coverage.sink_holds(lane->key, held);
}

void Ledger::store_opened() {
  for (Account& account : lanes_) account.shown_whole = 0;
}

Verdict Ledger::recording(Span span) {
  lanes_[span.lane->index].shown_whole = 0;
  return lanes_[span.lane->index].coverage.recording(span.lane->key, span.range);
}

Verdict Ledger::saw_covered(LaneRef lane, const Ranges& covered) {
  return lanes_[lane->index].coverage.saw_covered(lane->key, covered);
}

Verdict Ledger::saw_gaps(LaneRef lane, Offset up_to, const Ranges& gaps) {
  Offset& shown_whole = lanes_[lane->index].shown_whole;
  if (gaps.empty()) shown_whole = std::max(shown_whole, up_to);
  return lanes_[lane->index].coverage.saw_gaps(lane->key, up_to, gaps);
}

Verdict Ledger::check_closed(LaneRef lane, Offset end) const {
  Verdict closed = lanes_[lane->index].coverage.check_closed(lane->key, end);
  if (!closed.holds() || lanes_[lane->index].shown_whole >= end) return closed;
  return broken("store never answered",
                fmt::format("the store shows no gap in {} below {}", lane.describe(), end),
                "no read has succeeded since it last changed");
}

}  // namespace derail::scenarios::sinking

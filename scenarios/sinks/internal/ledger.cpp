#include <derail/scenarios/sinks/internal/ledger.hpp>

#include <algorithm>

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
  return account.found(lane, known->second, object);
}

Verdict Ledger::inspect_all(LaneRef lane, const Sink& sink) {
  Account& account = lanes_[lane->index];
  for (auto& [name, known] : account.objects) {
    Verdict verdict = account.found(lane, known, sink.peek_durable(name));
    if (!verdict.holds()) return verdict;
  }
  return {};
}

Verdict Ledger::Account::found(LaneRef lane, Range& known, const std::optional<Object>& object) {
  if (known == range_of(object)) return {};
  known = range_of(object);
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

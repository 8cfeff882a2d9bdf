#include <derail/laws/coverage/offset_set.hpp>
#include <derail/scenarios/sinks/internal/ledger.hpp>

#include <algorithm>
#include <utility>

namespace derail::scenarios::sinking {
namespace {

Range range_of(const std::optional<Object>& object) { return object ? object->range : Range{}; }

bool is_damaged(const Sink& sink) {
  const std::optional<Disk> disk = sink.disk();
  return disk && disk->peek().is_damaged();
}

}  // namespace

void Ledger::begin_with(LaneRef lane, Ranges archived) {
  Account& account = lanes_[lane->index];
  for (const Range range : archived) {
    account.coverage.written(lane->key, range);
    static_cast<void>(account.coverage.recording(lane->key, range));
    account.coverage.recorded(lane->key, range);
  }
  account.archived = std::move(archived);
}

Verdict Ledger::put_ended(Span span, Entry& entry, const Sink& sink, PutResult result) {
  Account& account = lanes_[span.lane->index];
  if (is_damaged(sink)) {
    if (result == PutResult::durable) account.coverage.written(span.lane->key, span.range);
    return {};
  }
  const Range now = range_of(sink.peek_durable(entry.first));
  const Range before = std::exchange(entry.second, now);
  if (before == now) return {};
  if (before != Range{}) return account.check_objects(span.lane);
  account.coverage.written(span.lane->key, now);
  return {};
}

Verdict Ledger::inspect_all(LaneRef lane, const Sink& sink) {
  if (is_damaged(sink)) return {};
  Account& account = lanes_[lane->index];
  bool changed = false;
  for (auto& [name, known] : account.objects) {
    const Range now = range_of(sink.peek_durable(name));
    changed |= std::exchange(known, now) != now;
  }
  return changed ? account.check_objects(lane) : Verdict{};
}

Verdict Ledger::Account::check_objects(LaneRef lane) {
  Ranges held = archived;
  for (const auto& [name, range] : objects) held.push_back(range);
  return coverage.sink_holds(lane->key, held);
}

Verdict Ledger::check_kept(Span span, const Sink& sink) const {
  if (!is_damaged(sink)) return {};
  laws::OffsetSet intact;
  for (const auto& [name, range] : objects(span.lane))
    intact.add(range_of(sink.peek_durable(name)));
  const std::optional<Range> lost = intact.first_missing(span.range);
  if (!lost) return {};
  return broken("silent loss",
                Span{span.lane, *lost}.describe() + " is in its sink, or the damage is reported",
                "no intact object holds it, and no node says so");
}

void Ledger::tracker_started() {
  for (Account& account : lanes_) {
    account.open_reads = 0;
    account.last_read_below = no_end;
    account.shown_whole = 0;
  }
}

Verdict Ledger::recording(Span span) {
  lanes_[span.lane->index].shown_whole = 0;
  return lanes_[span.lane->index].coverage.recording(span.lane->key, span.range);
}

void Ledger::reading(LaneRef lane, Offset up_to) {
  Account& account = lanes_[lane->index];
  account.last_read_below = up_to;
  if (account.open_reads++ > 0) return;
  for (const Range range : account.recent) account.coverage.recorded(lane->key, range);
  account.recent.clear();
}

Verdict Ledger::saw_covered(LaneRef lane, const Ranges& covered) {
  return lanes_[lane->index].coverage.saw_covered(lane->key, covered);
}

Verdict Ledger::saw_gaps(LaneRef lane, Offset up_to, const Ranges& gaps) {
  Offset& shown_whole = lanes_[lane->index].shown_whole;
  if (gaps.empty()) shown_whole = std::max(shown_whole, up_to);
  return lanes_[lane->index].coverage.saw_gaps(lane->key, up_to, gaps);
}

std::optional<Range> Ledger::Account::first_unrecorded(Span span) const {
  const auto recent_at = [this](Offset offset) {
    return std::find_if(recent.rbegin(), recent.rend(),
                        [=](Range range) { return range.start <= offset && offset < range.end; });
  };
  for (Range rest = span.range; rest.start < rest.end;) {
    if (const auto found = recent_at(rest.start); found != recent.rend()) {
      rest.start = found->end;
      continue;
    }
    const std::optional<Range> gap = coverage.known_covered(span.lane->key).first_missing(rest);
    if (!gap || gap->start == rest.start) return gap;
    rest.start = gap->start;
  }
  return std::nullopt;
}

Verdict Ledger::check_confirmation(Span span) const {
  const std::optional<Range> gap = lanes_[span.lane->index].first_unrecorded(span);
  if (!gap) return {};
  return broken("confirmed too early",
                fmt::format("{} is confirmed only once the store has it", span.describe()),
                fmt::format("no record of offset {} has succeeded", gap->start));
}

Verdict Ledger::check_assignment(const Assign& assignment) const {
  const LaneRef lane = assignment.lane;
  const Account& account = lanes_[lane->index];
  const laws::OffsetSet& covered = account.coverage.known_covered(lane->key);
  const auto covered_in = [&](Range range) {
    return covered.first_present({range.start, std::min(range.end, account.last_read_below)});
  };
  std::optional<Range> again = covered_in({assignment.up_to, no_end});
  if (!covered.has_gaps(assignment.gaps, assignment.up_to)) {
    for (const Range gap : assignment.gaps) {
      if (!again) again = covered_in(gap);
    }
  }
  if (!again) return {};
  return broken("needless replay",
                Span{lane, *again}.describe() + " is recorded, so no worker is asked for it",
                "the tracker assigns " + assignment.describe());
}

Verdict Ledger::check_closed(LaneRef lane, Offset end) const {
  const Account& account = lanes_[lane->index];
  if (account.shown_whole >= end) return {};
  if (account.first_unrecorded({lane, {0, end}}))
    return account.coverage.check_closed(lane->key, end);
  return broken("store never answered",
                fmt::format("the store shows no gap in {} below {}", lane.describe(), end),
                "no read has succeeded since it last changed");
}

}  // namespace derail::scenarios::sinking

#include <derail/laws/coverage/checkers.hpp>

#include <fmt/format.h>

#include <limits>
#include <map>
#include <optional>

namespace derail::laws {

using coverage::Key;
using coverage::Offset;
using coverage::Range;

namespace {

using RangeList = std::span<const Range>;

constexpr Offset last_offset = std::numeric_limits<Offset>::max();

std::string name_of(const Key& key, Range range) {
  return fmt::format("{} of {}", to_string(range), to_string(key));
}

/// Visits [0, up_to) piece by piece, saying whether `ranges` has each, until a verdict breaks.
template <class Visitor>
Verdict for_each_piece(const Key& key, RangeList ranges, Offset up_to, Visitor visit) {
  if (Verdict form = check_ranges(key, ranges, up_to); !form.holds()) return form;
  Offset next = 0;
  for (const Range& range : ranges) {
    if (Verdict before = visit(Range{next, range.start}, false); !before.holds()) return before;
    if (Verdict within = visit(range, true); !within.holds()) return within;
    next = range.end;
  }
  return visit(Range{next, up_to}, false);
}

/// For one key. Each set lies within the one before.
struct Account {
  OffsetSet written;
  OffsetSet may_be_covered;
  OffsetSet must_be_covered;

  Verdict saw(const Key& key, Range piece, bool covered) {
    if (!covered) {
      const std::optional<Range> lost = must_be_covered.first_present(piece);
      if (!lost) return {};
      return broken(cause::coverage_lost, name_of(key, *lost) + " stays covered", "it is a gap");
    }
    if (const std::optional<Range> extra = may_be_covered.first_missing(piece)) {
      return broken(cause::false_coverage, name_of(key, *extra) + " is a gap",
                    "it is covered, and was never recorded");
    }
    must_be_covered.add(piece);
    return {};
  }
};

}  // namespace

Verdict check_ranges(const Key& key, RangeList ranges, Offset up_to) {
  const Range* previous = nullptr;
  for (const Range& range : ranges) {
    const bool apart = previous != nullptr ? range.start > previous->end : range.start >= 0;
    if (!apart || range.start >= range.end || range.end > up_to) {
      return broken(
          cause::ranges_malformed,
          fmt::format("ranges of {} ascend, are not empty and do not touch{}", to_string(key),
                      up_to == last_offset ? "" : fmt::format(", below {}", up_to)),
          to_string(range) + (previous != nullptr ? " after " + to_string(*previous) : ""));
    }
    previous = &range;
  }
  return {};
}

Verdict check_gaps_exact(const Key& key, RangeList covered, RangeList gaps, Offset up_to) {
  if (Verdict form = check_ranges(key, covered, last_offset); !form.holds()) return form;
  OffsetSet set;
  for (const Range& range : covered) set.add(range);
  return for_each_piece(key, gaps, up_to, [&](Range piece, bool is_gap) -> Verdict {
    const std::optional<Range> wrong = is_gap ? set.first_present(piece) : set.first_missing(piece);
    if (!wrong) return {};
    return broken(cause::gaps_inexact, name_of(key, *wrong) + " is either covered or a gap",
                  is_gap ? "it is both" : "it is neither");
  });
}

struct CoverageLedger::State {
  // Keys are slow to compare, and calls for one key mostly come in a row.
  Account& account_of(const Key& key) {
    if (latest == nullptr || latest->first != key) latest = &*accounts.try_emplace(key).first;
    return latest->second;
  }

  std::map<Key, Account> accounts;
  std::pair<const Key, Account>* latest = nullptr;
};

CoverageLedger::CoverageLedger() : state_(std::make_unique<State>()) {}
CoverageLedger::CoverageLedger(CoverageLedger&&) noexcept = default;
CoverageLedger& CoverageLedger::operator=(CoverageLedger&&) noexcept = default;
CoverageLedger::~CoverageLedger() = default;

void CoverageLedger::written(const Key& key, Range span) {
  state_->account_of(key).written.add(span);
}

Verdict CoverageLedger::recording(const Key& key, Range span) {
  Account& account = state_->account_of(key);
  if (const std::optional<Range> unwritten = account.written.first_missing(span)) {
    return broken(cause::false_coverage,
                  name_of(key, *unwritten) + " is durably written before it is recorded",
                  fmt::format("{} was recorded without it", to_string(span)));
  }
  account.may_be_covered.add(span);
  return {};
}

void CoverageLedger::recorded(const Key& key, Range span) {
  state_->account_of(key).must_be_covered.add(span);
}

Verdict CoverageLedger::saw_covered(const Key& key, RangeList covered) {
  Account& account = state_->account_of(key);
  if (account.must_be_covered.has_runs(covered)) return {};
  return for_each_piece(key, covered, last_offset,
                        [&](Range piece, bool listed) { return account.saw(key, piece, listed); });
}

Verdict CoverageLedger::saw_gaps(const Key& key, Offset up_to, RangeList gaps) {
  Account& account = state_->account_of(key);
  if (account.must_be_covered.has_gaps(gaps, up_to)) return {};
  return for_each_piece(key, gaps, up_to,
                        [&](Range piece, bool listed) { return account.saw(key, piece, !listed); });
}

Verdict CoverageLedger::sink_holds(const Key& key, RangeList held) {
  Account& account = state_->account_of(key);
  account.written = {};
  for (const Range& range : held) account.written.add(range);
  const std::optional<Range> gone = account.written.first_missing(account.may_be_covered);
  if (!gone) return {};
  return broken(cause::false_coverage, name_of(key, *gone) + ", which was recorded, is in the sink",
                "it is not");
}

const OffsetSet& CoverageLedger::known_covered(const Key& key) const {
  return state_->account_of(key).must_be_covered;
}

Verdict CoverageLedger::check_closed(const Key& key, Offset up_to) const {
  const Account& account = state_->account_of(key);
  const std::optional<Range> gap = account.must_be_covered.first_missing({0, up_to});
  if (!gap) return {};
  return broken(cause::gap_open, name_of(key, *gap) + " is covered in the end",
                account.written.first_missing(*gap) ? "it is not yet written"
                                                    : "it is written but not recorded");
}

}  // namespace derail::laws

#pragma once

#include <derail/model/coverage/store.hpp>

#include <algorithm>
#include <iterator>
#include <map>
#include <optional>
#include <span>

namespace derail::laws {

/// A set of offsets for checkers, which shares no code with the stores that they judge. A call
/// takes amortised O(log n), unless it is given many ranges.
class OffsetSet {
 public:
  using Offset = coverage::Offset;
  using Range = coverage::Range;

  void add(Range range) {
    if (range.start >= range.end) return;
    // Most sets grow at their end.
    const bool is_last = ends_.empty() || ends_.rbegin()->first <= range.start;
    auto run = is_last ? ends_.end() : ends_.upper_bound(range.start);
    if (run != ends_.begin() && std::prev(run)->second >= range.start) {
      --run;
    } else {
      run = ends_.emplace_hint(run, range.start, range.end);
    }
    Offset& end = run->second;
    end = std::max(end, range.end);
    if (is_last) return;
    for (++run; run != ends_.end() && run->first <= end; run = ends_.erase(run)) {
      end = std::max(end, run->second);
    }
  }

  void remove_from(Offset start) {
    ends_.erase(ends_.lower_bound(start), ends_.end());
    if (!ends_.empty()) ends_.rbegin()->second = std::min(ends_.rbegin()->second, start);
  }

  /// The first run of `range`'s offsets that the set lacks.
  [[nodiscard]] std::optional<Range> first_missing(Range range) const {
    auto run = first_past(range.start);
    if (run != ends_.end() && run->first <= range.start) range.start = (run++)->second;
    if (range.start >= range.end) return std::nullopt;
    if (run != ends_.end()) range.end = std::min(range.end, run->first);
    return range;
  }

  /// The first run of `range`'s offsets that the set has.
  [[nodiscard]] std::optional<Range> first_present(Range range) const {
    if (range.start >= range.end) return std::nullopt;
    const auto run = first_past(range.start);
    if (run == ends_.end() || run->first >= range.end) return std::nullopt;
    return Range{std::max(range.start, run->first), std::min(range.end, run->second)};
  }

  [[nodiscard]] std::optional<Range> first_missing(const OffsetSet& others) const {
    for (const auto& [start, end] : others.ends_) {
      if (auto missing = first_missing({start, end})) return missing;
    }
    return std::nullopt;
  }

  /// Tells in one pass whether these are just the set's runs.
  [[nodiscard]] bool has_runs(std::span<const Range> runs) const {
    return std::ranges::equal(ends_, runs, {},
                              [](const auto& run) { return Range{run.first, run.second}; });
  }

  /// Tells in one pass whether these are just the runs of [0, up_to) that the set lacks.
  [[nodiscard]] bool has_gaps(std::span<const Range> gaps, Offset up_to) const {
    auto listed = gaps.begin();
    const auto is_next = [&](Range gap) {
      if (gap.start >= gap.end) return true;
      if (listed == gaps.end()) return false;
      return *listed++ == gap;
    };
    Offset next = 0;
    for (const auto& [start, end] : ends_) {
      if (start >= up_to) break;
      if (!is_next({next, start})) return false;
      next = end;
    }
    return is_next({next, up_to}) && listed == gaps.end();
  }

 private:
  using Ends = std::map<Offset, Offset>;

  /// The first run that has `offset` or a later one.
  [[nodiscard]] Ends::const_iterator first_past(Offset offset) const {
    const auto run = ends_.upper_bound(offset);
    return run != ends_.begin() && std::prev(run)->second > offset ? std::prev(run) : run;
  }

  /// The end of each run, by its start. No two touch.
  Ends ends_;
};

}  // namespace derail::laws

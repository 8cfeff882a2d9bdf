#pragma once

#include <derail/model/coverage/store.hpp>

#include <boost/icl/interval_set.hpp>

#include <algorithm>
#include <optional>

namespace derail::laws {

/// Boost's sets, so that the checker shares no merging code with the stores that it judges.
class OffsetSet {
 public:
  using Offset = coverage::Offset;
  using Range = coverage::Range;

  void add(Range range) {
    if (range.start < range.end) set_.add(Interval(range.start, range.end));
  }

  /// The first run of `range`'s offsets that the set lacks.
  [[nodiscard]] std::optional<Range> first_missing(Range range) const {
    if (range.start >= range.end) return std::nullopt;
    auto next = set_.lower_bound(Interval(range.start, range.end));
    if (next != set_.end() && next->lower() <= range.start) range.start = (next++)->upper();
    if (range.start >= range.end) return std::nullopt;
    if (next != set_.end()) range.end = std::min(range.end, next->lower());
    return range;
  }

  /// The first run of `range`'s offsets that the set has.
  [[nodiscard]] std::optional<Range> first_present(Range range) const {
    if (range.start >= range.end) return std::nullopt;
    const auto next = set_.lower_bound(Interval(range.start, range.end));
    if (next == set_.end() || next->lower() >= range.end) return std::nullopt;
    return Range{std::max(range.start, next->lower()), std::min(range.end, next->upper())};
  }

  [[nodiscard]] std::optional<Range> first_missing(const OffsetSet& others) const {
    for (const Interval& interval : others.set_) {
      if (auto missing = first_missing({interval.lower(), interval.upper()})) return missing;
    }
    return std::nullopt;
  }

 private:
  using Interval = boost::icl::right_open_interval<Offset>;

  boost::icl::interval_set<Offset, std::less, Interval> set_;
};

}  // namespace derail::laws

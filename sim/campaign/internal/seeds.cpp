#include <derail/assert.hpp>
#include <derail/sim/campaign/internal/seeds.hpp>

#include <algorithm>
#include <numeric>

namespace derail::campaign {

void SpanSet::add(Span span) {
  DERAIL_ASSERT(span.begin <= span.end);
  if (span.size() == 0) return;
  const auto first = std::ranges::lower_bound(spans_, span.begin, {}, &Span::end);
  const auto last = std::ranges::upper_bound(spans_, span.end, {}, &Span::begin);
  if (first != last) {
    span = {std::min(span.begin, first->begin), std::max(span.end, std::prev(last)->end)};
  }
  spans_.insert(spans_.erase(first, last), span);
}

Span SpanSet::take(std::uint64_t most) {
  DERAIL_ASSERT(!spans_.empty());
  Span& lowest = spans_.front();
  const Span taken{lowest.begin, lowest.begin + std::min(most, lowest.size())};
  lowest.begin = taken.end;
  if (lowest.size() == 0) spans_.erase(spans_.begin());
  return taken;
}

SpanSet SpanSet::missing_from(Span whole) const {
  SpanSet missing;
  for (const Span& span : spans_) {
    missing.add({whole.begin, std::clamp(span.begin, whole.begin, whole.end)});
    whole.begin = std::clamp(span.end, whole.begin, whole.end);
  }
  missing.add(whole);
  return missing;
}

bool SpanSet::includes(const SpanSet& other) const {
  return std::ranges::all_of(other.spans_, [&](Span span) { return missing_from(span).empty(); });
}

bool overlap(Share first_share, const SpanSet& first, Share second_share, const SpanSet& second) {
  const std::uint64_t common = std::gcd(first_share.count, second_share.count);
  if (first_share.index % common != second_share.index % common) return false;
  for (const Span& one : first.spans()) {
    for (const Span& other : second.spans()) {
      const std::uint64_t lowest = second_share.seed_at(other.begin);
      const std::uint64_t highest = second_share.seed_at(other.end - 1);
      // The two shares meet within every second_share.count positions, so this is short.
      for (std::uint64_t at = std::max(one.begin, first_share.position_of(lowest));
           at < one.end && first_share.seed_at(at) <= highest; ++at) {
        if (first_share.seed_at(at) % second_share.count == second_share.index) return true;
      }
    }
  }
  return false;
}

}  // namespace derail::campaign

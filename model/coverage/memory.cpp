#include <derail/assert.hpp>
#include <derail/model/coverage/memory.hpp>

#include <algorithm>
#include <iterator>
#include <limits>

namespace derail::coverage {
namespace {

constexpr std::ptrdiff_t longest_page = 64;

bool are_ascending_and_apart(const Ranges& ranges) {
  const auto meet = [](Range left, Range right) { return left.end >= right.start; };
  return std::ranges::adjacent_find(ranges, meet) == ranges.end();
}

/// Puts `span` among sorted ranges, in place of those that it overlaps or touches.
void merge_into(Ranges& ranges, Range span) {
  const auto first =
      std::ranges::partition_point(ranges, [&](Range range) { return range.end < span.start; });
  const auto last =
      std::find_if(first, ranges.end(), [&](Range range) { return range.start > span.end; });
  if (first == last) {
    ranges.insert(first, span);
  } else {
    *first = {std::min(span.start, first->start), std::max(span.end, std::prev(last)->end)};
    ranges.erase(std::next(first), last);
  }
}

}  // namespace

Status InMemoryCoverage::record(const Key& key, Range span) {
  if (Status valid = validate(span); !valid || span.start == span.end) return valid;
  const std::scoped_lock lock(mutex_);
  Pages& pages = pages_[key];
  if (pages.empty()) pages.try_emplace(0);

  auto next = pages.upper_bound(span.start);
  // The first page is filed under 0, and no valid span starts below that.
  DERAIL_ASSERT(next != pages.begin());
  Ranges& page = std::prev(next)->second;
  // Each later page that the span reaches becomes part of this one.
  for (; next != pages.end() && next->first <= span.end; next = pages.erase(next)) {
    page.insert(page.end(), next->second.begin(), next->second.end());
  }
  merge_into(page, span);
  DERAIL_ASSERT(next == pages.end() || page.back().end < next->first);
  DERAIL_SLOW_ASSERT(are_ascending_and_apart(page));
  while (std::ssize(page) > longest_page) {
    const auto tail = page.end() - longest_page / 2;
    next = pages.try_emplace(next, tail->start, tail, page.end());
    page.erase(tail, page.end());
    page.shrink_to_fit();
  }
  return {};
}

Result<Ranges, Error> InMemoryCoverage::covered(const Key& key) const {
  return read(key, std::numeric_limits<Offset>::max());
}

Result<Ranges, Error> InMemoryCoverage::gaps(const Key& key, Offset up_to) const {
  return gaps_between(read(key, up_to), up_to);
}

Ranges InMemoryCoverage::read(const Key& key, Offset up_to) const {
  const std::scoped_lock lock(mutex_);
  Ranges copy;
  const auto found = pages_.find(key);
  if (found == pages_.end()) return copy;
  for (const auto& [start, page] : found->second) {
    if (start >= up_to) break;
    copy.insert(copy.end(), page.begin(), page.end());
  }
  DERAIL_SLOW_ASSERT(are_ascending_and_apart(copy));
  return copy;
}

}  // namespace derail::coverage

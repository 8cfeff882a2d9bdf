#include <derail/model/coverage/memory.hpp>

#include <algorithm>
#include <iterator>

namespace derail::coverage {

Status InMemoryCoverage::record(const Key& key, Range span) {
  if (Status valid = validate(span); !valid || span.start == span.end) return valid;
  const std::scoped_lock lock(mutex_);
  EndByStart& ranges = ranges_[key];

  auto next = ranges.upper_bound(span.start);
  const bool joins_previous = next != ranges.begin() && std::prev(next)->second >= span.start;
  Offset& end =
      (joins_previous ? std::prev(next) : ranges.emplace_hint(next, span.start, span.end))->second;
  end = std::max(end, span.end);
  while (next != ranges.end() && next->first <= end) {
    end = std::max(end, next->second);
    next = ranges.erase(next);
  }
  return {};
}

Result<Ranges, Error> InMemoryCoverage::covered(const Key& key) const {
  const std::scoped_lock lock(mutex_);
  Ranges copy;
  if (const auto found = ranges_.find(key); found != ranges_.end()) {
    copy.reserve(found->second.size());
    for (const auto& [start, end] : found->second) copy.push_back({start, end});
  }
  return copy;
}

}  // namespace derail::coverage

#include <derail/model/coverage/reference.hpp>

#include <limits>

namespace derail::coverage {

Status ReferenceCoverage::record(const Key& key, Range span) {
  if (span.start < 0 || span.start > span.end) return fail(Error{Error::Kind::invalid_span, ""});
  offsets_[key] += Interval(span.start, span.end);
  return {};
}

Result<Ranges, Error> ReferenceCoverage::covered(const Key& key) const {
  return ranges_of(covered_in(key, {0, std::numeric_limits<Offset>::max()}));
}

Result<Ranges, Error> ReferenceCoverage::gaps(const Key& key, Offset up_to) const {
  if (up_to <= 0) return Ranges();
  const Interval window(0, up_to);
  return ranges_of(Offsets(window) - covered_in(key, window));
}

ReferenceCoverage::Offsets ReferenceCoverage::covered_in(const Key& key, Interval window) const {
  const auto found = offsets_.find(key);
  Offsets both;
  // Unlike `&`, this does not start with a copy of the whole set.
  if (found != offsets_.end()) boost::icl::add_intersection(both, found->second, window);
  return both;
}

Ranges ReferenceCoverage::ranges_of(const Offsets& offsets) {
  Ranges ranges;
  for (const Interval& interval : offsets) ranges.push_back({interval.lower(), interval.upper()});
  return ranges;
}

}  // namespace derail::coverage

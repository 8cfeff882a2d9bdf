#include <derail/model/coverage/reference.hpp>

#include <algorithm>
#include <limits>
#include <set>

namespace derail::coverage {

Status ReferenceCoverage::record(const Key& key, Range span) {
  if (span.start < 0 || span.start > span.end) return fail(Error{Error::Kind::invalid_span, ""});
  spans_[key].push_back(span);
  return {};
}

Result<Ranges, Error> ReferenceCoverage::covered(const Key& key) const {
  return runs(key, std::numeric_limits<Offset>::max(), true);
}

Result<Ranges, Error> ReferenceCoverage::gaps(const Key& key, Offset up_to) const {
  return runs(key, up_to, false);
}

Ranges ReferenceCoverage::runs(const Key& key, Offset up_to, bool in_a_span) const {
  const std::vector<Range> spans = spans_.contains(key) ? spans_.at(key) : std::vector<Range>();

  // Between two neighbouring edges, all offsets are alike.
  std::set<Offset> edges{0, up_to};
  for (const Range& span : spans) edges.insert({span.start, span.end});

  Ranges found;
  for (const Offset edge : edges) {
    if (edge >= up_to) break;
    const auto has_edge = [&](Range span) { return span.start <= edge && edge < span.end; };
    if (std::ranges::any_of(spans, has_edge) != in_a_span) continue;
    if (found.empty() || found.back().end != edge) found.push_back({edge, edge});
    found.back().end = *edges.upper_bound(edge);
  }
  return found;
}

}  // namespace derail::coverage

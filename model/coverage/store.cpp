#include <derail/model/coverage/store.hpp>

#include <fmt/format.h>

namespace derail::coverage {

std::string to_string(Range range) { return fmt::format("[{}, {})", range.start, range.end); }

std::string to_string(const Key& key) {
  return fmt::format("{}/{}/{}", key.sink, key.topic, key.partition);
}

std::string to_string(Error::Kind kind) {
  return kind == Error::Kind::invalid_span ? "InvalidSpan" : "Backend";
}

std::string to_string(const Error& error) {
  return fmt::format("{}: {}", to_string(error.kind), error.message);
}

Status validate(Range span) {
  if (span.start >= 0 && span.start <= span.end) return {};
  return fail(Error{
      Error::Kind::invalid_span,
      fmt::format("{} starts {}", to_string(span), span.start < 0 ? "below 0" : "after its end")});
}

Ranges gaps_between(const Ranges& covered, Offset up_to) {
  Ranges holes;
  Offset next = 0;
  for (const Range& range : covered) {
    if (range.start >= up_to) break;
    if (range.start > next) holes.push_back({next, range.start});
    next = range.end;
  }
  if (next < up_to) holes.push_back({next, up_to});
  return holes;
}

Result<Ranges, Error> CoverageStore::gaps(const Key& key, Offset up_to) const {
  return covered(key).map([&](const Ranges& ranges) { return gaps_between(ranges, up_to); });
}

}  // namespace derail::coverage

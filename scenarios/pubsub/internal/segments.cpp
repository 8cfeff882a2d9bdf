#include <derail/scenarios/pubsub/internal/segments.hpp>

#include <fmt/format.h>

#include <algorithm>

namespace derail::scenarios {

void SegmentLedger::listed(std::span<const broker::FileInfo> files) {
  bytes_ = 0;
  for (const broker::FileInfo& file : files) bytes_ += file.size;
}

SegmentLedger::Segment& SegmentLedger::appending(std::string_view file, std::size_t bytes,
                                                 broker::Instant at) {
  bytes_ += bytes;
  Segment* const known = find(file);
  if (known == nullptr)
    return segments_.emplace_hint(segments_.end(), file, Segment{.written = at})->second;
  known->written = std::min(known->written, at);
  return *known;
}

Verdict SegmentLedger::check_may_prune(std::string_view file, broker::Instant now) const {
  const auto found = segments_.find(file);
  if (found == segments_.end() || !found->second.last) return {};
  const Segment& segment = found->second;
  if (limits_.keep_bytes && bytes_ > *limits_.keep_bytes) return {};
  if (limits_.keep_age && broker::has_passed(*limits_.keep_age, segment.written, now)) return {};
  return broken("pruned within the limits",
                fmt::format("the event at {} stays until it is too old or the journal too large",
                            segment.last->value),
                fmt::format("a prune removes it from a journal of {} bytes", bytes_));
}

std::optional<broker::Cursor> SegmentLedger::pruning(std::string_view file) {
  const auto found = segments_.find(file);
  if (found == segments_.end()) return std::nullopt;
  const Segment segment = found->second;
  segments_.erase(found);
  bytes_ -= std::min(bytes_, segment.bytes);
  return segment.last;
}

// Writes nearly always go to the file that is named last, or to a new one after it.
SegmentLedger::Segment* SegmentLedger::find(std::string_view file) {
  if (segments_.empty()) return nullptr;
  auto& [name, newest] = *segments_.rbegin();
  if (const int order = file.compare(name); order >= 0) return order == 0 ? &newest : nullptr;
  const auto found = segments_.find(file);
  return found == segments_.end() ? nullptr : &found->second;
}

}  // namespace derail::scenarios

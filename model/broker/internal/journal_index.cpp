#include <derail/model/broker/internal/journal_index.hpp>

#include <algorithm>
#include <iterator>

namespace derail::broker::internal {
namespace {

constexpr std::uint64_t block_bytes = 4096;

}  // namespace

Block JournalIndex::block_holding(Cursor sequence) const {
  const Segment& segment =
      *std::prev(std::ranges::upper_bound(segments_, sequence, {}, &Segment::first));
  const auto next = std::ranges::upper_bound(segment.marks, sequence, {}, &Segment::Mark::sequence);
  const Segment::Mark& mark = *std::prev(next);
  const std::uint64_t end = next == segment.marks.end() ? segment.size : next->offset;
  return {segment.name, mark.offset, end - mark.offset, mark.sequence};
}

std::optional<Cursor> JournalIndex::first_of(std::string_view type) const {
  for (const Segment& segment : segments_) {
    const auto found = segment.first_of_type.find(type);
    if (found != segment.first_of_type.end()) return found->second;
  }
  return std::nullopt;
}

void JournalIndex::add(const Record& record, std::size_t size) {
  Segment& segment = segments_.back();
  if (segment.marks.empty()) segment.first_written = record.written;
  if (segment.marks.empty() || segment.size + size - segment.marks.back().offset > block_bytes) {
    segment.marks.push_back({record.sequence, segment.size});
  }
  if (const auto* const event = std::get_if<Event>(&record.body); event == nullptr) {
    revoked_.insert(std::get<Revocation>(record.body).sequence);
  } else if (!segment.first_of_type.contains(event->type())) {
    segment.first_of_type.emplace(event->type(), record.sequence);
  }
  segment.last_written = record.written;
  segment.size += size;
  total_bytes_ += size;
  last_ = record.sequence;
}

void JournalIndex::drop_oldest_segment() {
  total_bytes_ -= segments_.front().size;
  segments_.pop_front();
  revoked_.erase(revoked_.begin(), revoked_.upper_bound(oldest()));
}

}  // namespace derail::broker::internal

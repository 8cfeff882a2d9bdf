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
  const auto found = firsts_.find(type);
  if (found == firsts_.end() || found->second.empty()) return std::nullopt;
  return *found->second.begin();
}

void JournalIndex::add(const Record& record, std::size_t size) {
  Segment& segment = segments_.back();
  if (segment.marks.empty()) segment.first_written = record.written;
  if (segment.marks.empty() || segment.size + size - segment.marks.back().offset > block_bytes) {
    segment.marks.push_back({record.sequence, segment.size});
  }
  if (const auto* const event = std::get_if<EventView>(&record.body); event == nullptr) {
    revoked_.insert(std::get<Revocation>(record.body).sequence);
  } else {
    auto found = firsts_.find(event->type());
    if (found == firsts_.end()) found = firsts_.try_emplace(std::string(event->type())).first;
    std::set<Cursor>& firsts = found->second;
    if (firsts.empty() || *firsts.rbegin() < segment.first()) firsts.insert(record.sequence);
  }
  segment.last_written = record.written;
  segment.size += size;
  total_bytes_ += size;
  last_ = record.sequence;
}

void JournalIndex::drop_oldest_segment() {
  total_bytes_ -= segments_.front().size;
  segments_.pop_front();
  const auto forget_dropped = [&](std::set<Cursor>& sequences) {
    sequences.erase(sequences.begin(), sequences.upper_bound(oldest()));
  };
  forget_dropped(revoked_);
  for (auto& [type, firsts] : firsts_) forget_dropped(firsts);
}

}  // namespace derail::broker::internal

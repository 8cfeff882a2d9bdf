#include <derail/assert.hpp>
#include <derail/model/broker/internal/journal_index.hpp>

#include <algorithm>
#include <iterator>
#include <ranges>

namespace derail::broker::internal {
namespace {

auto first_ending_above(const std::vector<Stretch>& stretches, Cursor sequence) {
  return std::ranges::upper_bound(stretches, sequence, {}, &Stretch::last);
}

}  // namespace

Cursor JournalIndex::last_visible() const {
  for (const Segment& segment : std::views::reverse(segments_)) {
    for (Cursor at = segment.last; at >= segment.first(); --at.value) {
      if (!is_hidden(at)) return at;
    }
  }
  return oldest_;
}

Block JournalIndex::block_holding(Cursor sequence) const {
  DERAIL_ASSERT(!segments_.empty() && sequence >= segments_.front().first());
  const Segment& segment =
      *std::prev(std::ranges::upper_bound(segments_, sequence, {}, &Segment::first));
  DERAIL_ASSERT(sequence <= segment.last);
  const auto next = std::ranges::upper_bound(segment.marks, sequence, {}, &Segment::Mark::sequence);
  const Segment::Mark& mark = *std::prev(next);
  const std::uint64_t end = next == segment.marks.end() ? segment.size : next->offset;
  return {segment.name, mark.offset, end - mark.offset, mark.sequence};
}

std::optional<Stretch> JournalIndex::next_stretch(std::string_view type, Cursor after) const {
  const auto found = stretches_.find(type);
  if (found == stretches_.end()) return std::nullopt;
  const auto next = first_ending_above(found->second, after);
  if (next == found->second.end()) return std::nullopt;
  return Stretch{std::max(next->first, Cursor{after.value + 1}), next->last};
}

std::optional<Stretch> JournalIndex::next_stretch(Cursor after) const {
  const auto next = std::ranges::upper_bound(segments_, after, {}, &Segment::last);
  if (next == segments_.end()) return std::nullopt;
  return Stretch{std::max(next->first(), Cursor{after.value + 1}), next->last};
}

void JournalIndex::start_after(Cursor pruned) {
  DERAIL_ASSERT(segments_.empty() && gaps_.empty());
  oldest_ = last_ = pruned;
}

void JournalIndex::add_gap_through(Cursor given_up) {
  DERAIL_ASSERT(given_up > last_);
  gaps_.push_back({{last_.value + 1}, given_up});
  last_ = given_up;
}

void JournalIndex::add(const Record& record, std::size_t size) {
  DERAIL_ASSERT(!segments_.empty() && record.sequence.value == last_.value + 1);
  Segment& segment = segments_.back();
  // A gap lies between two segments, so a record's place in its segment gives its sequence.
  DERAIL_ASSERT(segment.marks.empty() || segment.last == last_);
  if (segment.marks.empty()) segment.first_written = record.written;
  if (segment.marks.empty() || segment.size + size - segment.marks.back().offset > block_bytes_) {
    segment.marks.push_back({record.sequence, segment.size});
  }
  if (const auto* const event = std::get_if<EventView>(&record.body); event == nullptr) {
    hidden_.insert({std::get<Revocation>(record.body).sequence, record.sequence});
  } else {
    auto found = stretches_.find(event->type());
    if (found == stretches_.end()) found = stretches_.try_emplace(std::string(event->type())).first;
    std::vector<Stretch>& stretches = found->second;
    const auto has_none_from = [&](Cursor start) {
      return stretches.empty() || stretches.back().last < start;
    };
    if (has_none_from(segment.first())) segment.types.push_back(found);
    if (has_none_from(segment.marks.back().sequence)) stretches.push_back({record.sequence});
    stretches.back().last = record.sequence;
  }
  segment.last_written = record.written;
  segment.size += size;
  total_bytes_ += size;
  last_ = segment.last = record.sequence;
}

void JournalIndex::drop_oldest_segment() {
  DERAIL_ASSERT(segments_.size() > 1 && total_bytes_ > segments_.front().size);
  total_bytes_ -= segments_.front().size;
  oldest_ = segments_.front().last;
  std::erase_if(gaps_, [&](const Gap& gap) { return gap.last <= oldest_; });
  const std::vector<TypeStretches::iterator> types = std::move(segments_.front().types);
  segments_.pop_front();
  hidden_.erase(hidden_.begin(), hidden_.upper_bound(oldest()));
  for (const auto type : types) {
    std::vector<Stretch>& stretches = type->second;
    const auto kept = first_ending_above(stretches, oldest());
    if (kept == stretches.end()) {
      stretches_.erase(type);
    } else if (kept - stretches.begin() >= stretches.end() - kept) {
      // Only once they are half of the list, which pays for moving the rest.
      stretches.erase(stretches.begin(), kept);
    }
  }
}

}  // namespace derail::broker::internal

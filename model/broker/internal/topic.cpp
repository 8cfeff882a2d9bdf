#include <derail/assert.hpp>
#include <derail/model/broker/internal/topic.hpp>

#include <algorithm>

namespace derail::broker::internal {

Cursor Topic::oldest(Cursor floor) const {
  if (buffer_.empty()) return std::max(highest_, floor);
  return {buffer_.front().delivery.cursor.value - 1};
}

void Topic::expire(std::chrono::milliseconds window, Instant now) {
  if (buffer_.empty() || !has_passed(window, buffer_.front().published, now)) return;
  Buffer::Position fresh = buffer_.begin() + 1;
  while (fresh < buffer_.end() && has_passed(window, buffer_[fresh].published, now)) ++fresh;
  drop_until(fresh);
}

void Topic::append(Cursor cursor, const Event& event, const Buffer::Id& id, Instant now,
                   std::size_t max_len) {
  DERAIL_ASSERT(cursor > highest_);
  buffer_.push(cursor, event, id, now);
  highest_ = cursor;
  if (const auto subject = subject_of(event); subject != subjects_.end()) {
    subject->second.listed.push_back(buffer_.end() - 1);
  }
  if (buffer_.size() > std::min(max_len, Buffer::max_size - 1)) drop_until(buffer_.begin() + 1);
}

Topic::ReaderHandle Topic::add_reader(Reader reader) {
  reader.next = buffer_.first_above(reader.cursor);
  Audience* audience = &unfiltered_;
  if (const std::optional<std::string>& name = reader.filter.subject_id) {
    Subject& subject = subjects_.try_emplace(*name, buffer_.end()).first->second;
    const auto next = std::lower_bound(subject.listed.begin(), subject.listed.end(), reader.next);
    reader.listed_before = subject.dropped + (next - subject.listed.begin());
    audience = &subject.audience;
  }
  audience->read_by_all = std::min(audience->read_by_all, reader.next);
  return audience->readers.insert(audience->readers.end(), std::move(reader));
}

void Topic::remove_reader(ReaderHandle reader) {
  if (reader->missed) {
    stranded_.erase(reader);
  } else if (!reader->filter.subject_id) {
    unfiltered_.readers.erase(reader);
  } else {
    const auto subject = subjects_.find(*reader->filter.subject_id);
    DERAIL_ASSERT(subject != subjects_.end());
    subject->second.audience.readers.erase(reader);
    if (subject->second.audience.readers.empty()) subjects_.erase(subject);
  }
}

std::vector<Delivery> Topic::read(Reader& reader, std::size_t max_events) const {
  DERAIL_ASSERT(!reader.missed && reader.next <= buffer_.end());
  const Subject* const subject =
      reader.filter.subject_id ? &subjects_.at(*reader.filter.subject_id) : nullptr;
  const Buffer::Position walk_end = subject != nullptr ? subject->listed_from : buffer_.end();
  // A reader that had yet to read an event which has left the buffer would have been stranded.
  DERAIL_ASSERT(subject != nullptr ? reader.listed_before >= subject->dropped
                                   : reader.next >= buffer_.begin());
  reader.next = std::max(reader.next, buffer_.begin());

  std::vector<Delivery> events;
  if (subject == nullptr) events.reserve(std::min<std::size_t>(max_events, walk_end - reader.next));
  for (auto entry = buffer_.at(reader.next); reader.next < walk_end && events.size() < max_events;
       ++reader.next, ++entry) {
    if (reader.filter.matches(entry->delivery.event)) events.push_back(entry->delivery);
  }
  if (subject != nullptr) {
    for (auto each = subject->listed.nth(reader.listed_before - subject->dropped);
         each != subject->listed.end() && events.size() < max_events;
         ++each, ++reader.listed_before) {
      events.push_back(buffer_[*each].delivery);
      reader.next = *each + 1;
    }
  }
  if (!events.empty()) reader.cursor = events.back().cursor;
  return events;
}

Topic::Subjects::iterator Topic::subject_of(const Event& event) {
  if (subjects_.empty()) return subjects_.end();
  const std::optional<std::string_view> subject = event.subject_id();
  return subject ? subjects_.find(*subject) : subjects_.end();
}

void Topic::drop_until(Buffer::Position position) {
  strand(unfiltered_, buffer_.begin(), position);
  for (Buffer::Position each = buffer_.begin(); each < position && !subjects_.empty(); ++each) {
    const auto found = subject_of(buffer_[each].delivery.event);
    if (found == subjects_.end()) continue;
    Subject& subject = found->second;
    if (each >= subject.listed_from) {
      DERAIL_ASSERT(!subject.listed.empty() && subject.listed.front() == each);
      subject.listed.pop_front();
      ++subject.dropped;
    }
    strand(subject.audience, each, each + 1);
    if (subject.audience.readers.empty()) subjects_.erase(found);
  }
  buffer_.drop_until(position);
}

void Topic::strand(Audience& audience, Buffer::Position first, Buffer::Position end) {
  if (end <= audience.read_by_all) return;
  audience.read_by_all = buffer_.end();
  for (auto each = audience.readers.begin(); each != audience.readers.end();) {
    const ReaderHandle reader = each++;
    if (reader->next < end) {
      reader->missed = buffer_[std::max(reader->next, first)].delivery.cursor;
      stranded_.splice(stranded_.end(), audience.readers, reader);
    } else {
      audience.read_by_all = std::min(audience.read_by_all, reader->next);
    }
  }
}

}  // namespace derail::broker::internal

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
  buffer_.push(cursor, event, id, now);
  highest_ = cursor;
  if (buffer_.size() > std::min(max_len, Buffer::max_size - 1)) drop_until(buffer_.begin() + 1);
}

Topic::ReaderHandle Topic::add_reader(Reader reader) {
  reader.next = buffer_.first_above(reader.cursor);
  read_by_all_ = std::min(read_by_all_, reader.next);
  return readers_.insert(readers_.end(), std::move(reader));
}

std::vector<Delivery> Topic::read(Reader& reader, std::size_t max_events) const {
  std::vector<Delivery> events;
  if (!reader.filter.subject_id) {
    events.reserve(std::min<std::size_t>(max_events, buffer_.end() - reader.next));
  }
  for (auto entry = buffer_.at(reader.next);
       reader.next < buffer_.end() && events.size() < max_events; ++reader.next, ++entry) {
    if (reader.filter.matches(entry->delivery.event)) events.push_back(entry->delivery);
  }
  if (!events.empty()) reader.cursor = events.back().cursor;
  return events;
}

void Topic::drop_until(Buffer::Position position) {
  if (position > read_by_all_) {
    read_by_all_ = buffer_.end();
    for (auto each = readers_.begin(); each != readers_.end();) {
      const ReaderHandle reader = each++;
      // As far as it can go, or an idle reader would have every later expiry come here.
      while (reader->next < buffer_.end() &&
             !reader->filter.matches(buffer_[reader->next].delivery.event)) {
        ++reader->next;
      }
      if (reader->next < position) {
        reader->missed = buffer_[reader->next].delivery.cursor;
        stranded_.splice(stranded_.end(), readers_, reader);
      } else {
        read_by_all_ = std::min(read_by_all_, reader->next);
      }
    }
  }
  buffer_.drop_until(position);
}

}  // namespace derail::broker::internal

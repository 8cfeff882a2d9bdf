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

void Topic::append(Delivery delivery, Instant now, std::size_t max_len) {
  const Cursor cursor = delivery.cursor;
  buffer_.push(std::move(delivery), now);
  highest_ = cursor;
  if (buffer_.size() > max_len) drop_until(buffer_.begin() + 1);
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
  for (; reader.next < buffer_.end() && events.size() < max_events; ++reader.next) {
    const Delivery& delivery = buffer_[reader.next].delivery;
    if (reader.filter.matches(delivery.event)) events.push_back(delivery);
  }
  if (!events.empty()) reader.cursor = events.back().cursor;
  return events;
}

void Topic::drop_until(Buffer::Position position) {
  if (position > read_by_all_) {
    read_by_all_ = buffer_.end();
    for (Reader& reader : readers_) {
      for (; reader.next < position && !reader.missed; ++reader.next) {
        const Delivery& delivery = buffer_[reader.next].delivery;
        if (reader.filter.matches(delivery.event)) reader.missed = delivery.cursor;
      }
      if (!reader.missed) read_by_all_ = std::min(read_by_all_, reader.next);
    }
  }
  buffer_.drop_until(position);
}

}  // namespace derail::broker::internal

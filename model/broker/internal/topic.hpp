#pragma once

#include <derail/model/broker/broker.hpp>
#include <derail/model/broker/clock.hpp>
#include <derail/model/broker/filter.hpp>
#include <derail/model/broker/internal/buffer.hpp>

#include <chrono>
#include <cstddef>
#include <list>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace derail::broker::internal {

/// A live subscription. It queues nothing: it is a place in its type's buffer.
struct Reader {
  Filter filter;
  std::string recipient;
  Cursor cursor;
  Buffer::Position next = 0;
  /// The first event owed that expired undelivered.
  std::optional<Cursor> missed;
};

/// One event type in a broker: its buffer and those who read it.
class Topic {
 public:
  using ReaderHandle = std::list<Reader>::iterator;

  Topic(std::string type, Status status) : type_(std::move(type)), status_(status) {}

  const std::string& type() const { return type_; }
  Status status() const { return status_; }
  Cursor highest() const { return highest_; }
  const Buffer& buffer() const { return buffer_; }

  /// The lowest cursor from which nothing has been lost, given the broker's restart floor.
  Cursor oldest(Cursor floor) const;

  void expire(std::chrono::milliseconds window, Instant now);
  void append(Cursor cursor, const Event& event, const Buffer::Id& id, Instant now,
              std::size_t max_len);

  ReaderHandle add_reader(Reader reader);
  void remove_reader(ReaderHandle reader) { (reader->missed ? stranded_ : readers_).erase(reader); }

  /// Moves a reader that has missed nothing past its next events.
  std::vector<Delivery> read(Reader& reader, std::size_t max_events) const;

 private:
  void drop_until(Buffer::Position position);

  std::string type_;
  Status status_;
  Cursor highest_;
  Buffer buffer_;
  std::list<Reader> readers_;
  /// Those that have missed an event, kept apart so that expiry does not visit them again.
  std::list<Reader> stranded_;
  /// No reader is behind this, so events before it can go with no look at the readers.
  Buffer::Position read_by_all_ = 0;
};

}  // namespace derail::broker::internal

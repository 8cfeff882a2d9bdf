#pragma once

#include <derail/model/broker/broker.hpp>
#include <derail/model/broker/clock.hpp>
#include <derail/model/broker/filter.hpp>
#include <derail/model/broker/internal/buffer.hpp>

#include <boost/container/deque.hpp>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <list>
#include <map>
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
  /// With a subject, this may be left behind as the events of others expire.
  Buffer::Position next = 0;
  /// With a subject, how many of the events ever listed for it lie before `next`.
  std::uint64_t listed_before = 0;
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
  void remove_reader(ReaderHandle reader);

  /// Moves a reader that has missed nothing past its next events.
  std::vector<Delivery> read(Reader& reader, std::size_t max_events) const;

 private:
  /// The readers that have the same filter and have missed nothing.
  struct Audience {
    std::list<Reader> readers;
    /// No reader is behind this, so events before it can go with no look at the readers.
    Buffer::Position read_by_all = 0;
  };

  /// A subject that has readers, who need not walk past the events of other subjects.
  struct Subject {
    explicit Subject(Buffer::Position start) : listed_from(start) {}

    Audience audience;
    /// The buffer's end when it gained its first reader.
    Buffer::Position listed_from;
    /// Its buffered events from there on.
    boost::container::deque<Buffer::Position> listed;
    /// How many have left the front of that list.
    std::uint64_t dropped = 0;
  };
  using Subjects = std::map<std::string, Subject, std::less<>>;

  Subjects::iterator subject_of(const Event& event);
  void drop_until(Buffer::Position position);
  /// Strands those who have yet to read some of these events, all of which match their filter.
  void strand(Audience& audience, Buffer::Position first, Buffer::Position end);

  std::string type_;
  Status status_;
  Cursor highest_;
  Buffer buffer_;
  Audience unfiltered_;
  Subjects subjects_;
  /// Those that have missed an event, kept apart so that expiry does not visit them again.
  std::list<Reader> stranded_;
};

}  // namespace derail::broker::internal

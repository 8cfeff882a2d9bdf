#pragma once

#include <derail/model/broker/internal/journal_format.hpp>
#include <derail/model/broker/journal.hpp>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace derail::broker::internal {

/// The sequences from `first` to `last`, both included.
struct Stretch {
  Cursor first;
  Cursor last;
};

/// For each type, from its first event to its last in each block that has one, oldest first.
using TypeStretches = std::map<std::string, std::vector<Stretch>, std::less<>>;

/// A file of one or more consecutive records.
struct Segment {
  /// Where a run of records that are read together starts.
  struct Mark {
    Cursor sequence;
    std::uint64_t offset;
  };

  std::string name;
  std::uint64_t size = 0;
  Cursor last;
  std::chrono::sys_seconds first_written;
  std::chrono::sys_seconds last_written;
  std::vector<Mark> marks;
  /// Those with an event here, so that pruning visits no others.
  std::vector<TypeStretches::iterator> types;

  Cursor first() const { return marks.front().sequence; }
};

/// Whole records of one segment: as many as fit in a block, or one that is larger.
struct Block {
  std::string_view file;
  std::uint64_t offset;
  std::size_t size;
  Cursor first;
};

/// What a journal keeps in memory, so that it reads only the records that it is asked for.
class JournalIndex {
 public:
  explicit JournalIndex(std::uint64_t block_bytes) : block_bytes_(block_bytes) {}
  /// There is no copy: its segments would point into the original.
  JournalIndex(JournalIndex&&) noexcept = default;

  const std::deque<Segment>& segments() const { return segments_; }
  std::uint64_t total_bytes() const { return total_bytes_; }
  Cursor oldest() const { return oldest_; }
  Cursor last() const { return last_; }
  /// Gives the sequence of the last record, which a gap may follow, or else `oldest()`.
  Cursor last_record() const { return segments_.empty() ? oldest_ : segments_.back().last; }

  const std::vector<Gap>& gaps() const { return gaps_; }

  /// Gives the last event that is not revoked, or else `oldest()`.
  Cursor last_visible() const;

  /// Whether the record is a revoked event or a revocation.
  bool is_hidden(Cursor sequence) const { return hidden_.contains(sequence); }

  /// The record at `sequence` must be retained.
  Block block_holding(Cursor sequence) const;

  /// The next stretch of one block to hold events of the type, revoked or not, cut to start above
  /// `after`. That must not be below `oldest()`.
  std::optional<Stretch> next_stretch(std::string_view type, Cursor after) const;

  /// Gives the records above `after` of the first segment that has any.
  std::optional<Stretch> next_stretch(Cursor after) const;

  /// Tells an empty index that the sequences through `pruned` are gone.
  void start_after(Cursor pruned);
  /// Gives up the sequences above `last()`, through `given_up`.
  void add_gap_through(Cursor given_up);

  /// A record must follow.
  void start_segment(std::string name) { segments_.push_back({.name = std::move(name)}); }
  void add(const Record& record, std::size_t size);

  /// There must be another segment.
  void drop_oldest_segment();

 private:
  std::uint64_t block_bytes_;
  std::deque<Segment> segments_;
  /// A type's list may start with stretches that have been pruned, but never ends with one.
  TypeStretches stretches_;
  std::set<Cursor> hidden_;
  std::vector<Gap> gaps_;
  std::uint64_t total_bytes_ = 0;
  Cursor oldest_;
  Cursor last_;
};

}  // namespace derail::broker::internal

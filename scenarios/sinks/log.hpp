#pragma once

#include <derail/scenarios/sinks/sink.hpp>

#include <map>

// What the sinks scenario copies, and how its nodes read that.
namespace derail::scenarios::sinking {

/// The contents of the log's store. A record is one letter, which follows from its offset. An
/// append takes its offsets as it begins, so a later one can commit first. The offsets of one that
/// rolls back never have records.
class Log {
 public:
  Log(std::size_t partitions, Offset first_offset)
      : next_(partitions, first_offset), absent_(partitions), open_(partitions) {}

  Range begin(std::size_t partition, Offset records);
  void commit(std::size_t partition, Range offsets);
  void roll_back(std::size_t partition, Range offsets);
  /// Begins and commits in one step.
  void append(std::size_t partition, Offset records) { next_[partition] += records; }

  [[nodiscard]] std::size_t partitions() const { return next_.size(); }
  /// Gives the offset that the next append will take.
  [[nodiscard]] Offset next_offset(std::size_t partition) const { return next_[partition]; }
  /// Gives the offset below which every append has ended.
  [[nodiscard]] Offset stable_end(std::size_t partition) const {
    return open_[partition].empty() ? next_[partition] : open_[partition].front().start;
  }
  /// Gives the records at those offsets that have been committed.
  [[nodiscard]] std::string records(std::size_t partition, Range range) const;

 private:
  // All three are by partition.
  Ends next_;
  /// The start of each append that is open or was rolled back, by its end.
  std::vector<std::map<Offset, Offset>> absent_;
  std::vector<Ranges> open_;
};

/// Reads a log up to its stable ends, in pages that its store does not refuse. Derive from it to
/// change one call.
class LogReader : public Source {
 public:
  /// The store refuses a read of more offsets than `largest_page`.
  LogReader(Store<Log> log, Offset largest_page) : log_(log), largest_page_(largest_page) {}

  [[nodiscard]] std::optional<Ends> ends() const override;
  [[nodiscard]] std::optional<Offset> end(std::size_t partition) const override;
  [[nodiscard]] std::optional<std::string> fetch(Span span) const override;
  [[nodiscard]] Offset peek_end(std::size_t partition) const final {
    return log_.peek().next_offset(partition);
  }

 protected:
  /// Makes one call to the store. Blocks.
  [[nodiscard]] std::optional<std::string> read_page(Span page) const;

  Store<Log> log_;
  Offset largest_page_;
};

}  // namespace derail::scenarios::sinking

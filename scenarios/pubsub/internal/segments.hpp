#pragma once

#include <derail/model/broker/clock.hpp>
#include <derail/model/broker/cursor.hpp>
#include <derail/model/broker/files.hpp>
#include <derail/model/broker/settings.hpp>
#include <derail/sim/engine/verdict.hpp>

#include <map>
#include <optional>
#include <span>
#include <string>

namespace derail::scenarios {

/// Which files hold a journal's accepted events, and whether its limits let a prune take one. It
/// knows nothing of the format. Where a fault leaves a size or an age unsure, the prune is right.
class SegmentLedger {
 public:
  struct Segment {
    /// Of its last accepted event, if it has one.
    std::optional<broker::Cursor> last;
    /// It was last written no earlier than this.
    broker::Instant written;
    /// It has at least so many.
    std::uint64_t bytes = 0;
  };

  explicit SegmentLedger(const broker::JournalConfig& limits) : limits_(limits) {}

  void listed(std::span<const broker::FileInfo> files);
  /// Before each append, which is made no earlier than `at`. The segment lasts until `pruning`.
  Segment& appending(std::string_view file, std::size_t bytes, broker::Instant at);
  /// Gives null if nothing was appended to the file.
  Segment* find(std::string_view file);

  /// For a prune that read the clock no later than `now`.
  Verdict check_may_prune(std::string_view file, broker::Instant now) const;
  /// Before a prune tries to remove the file. Gives the last accepted event in it, if any.
  std::optional<broker::Cursor> pruning(std::string_view file);

 private:
  broker::JournalConfig limits_;
  std::map<std::string, Segment, std::less<>> segments_;
  /// All files together have at most so many.
  std::uint64_t bytes_ = 0;
};

}  // namespace derail::scenarios

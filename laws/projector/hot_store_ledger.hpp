#pragma once

#include <derail/laws/projector/checkers.hpp>
#include <derail/sim/engine/time.hpp>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <unordered_map>
#include <vector>

namespace derail::laws {

namespace cause {
inline constexpr const char* prune_left_row = "row left by a prune";
inline constexpr const char* prune_went_too_far = "row pruned past the limits";
inline constexpr const char* prune_miscounted = "pruned rows miscounted";
inline constexpr const char* hole_abandoned_early = "hole given up early";
inline constexpr const char* store_call_refused = "store call refused without cause";
}  // namespace cause

/// Follows one hot store, and tells the FeedLedger of each of its projectors. It checks that prunes
/// are exact, that refusals have a cause, and that only an old hole is given up. It compares the
/// store with its own record a window at a time, so no call but `audit_all` costs more in a larger
/// store. Tell it of each store call when that takes effect.
class HotStoreLedger {
 public:
  using ChangeSeq = projector::ChangeSeq;
  using RowId = projector::RowId;
  /// Gives what `read_changes(after, limit)` does. It may block, while no write takes effect.
  using Read = std::function<projector::Rows(ChangeSeq after, std::size_t limit)>;

  /// An audit reads this many rows at a time, so it covers the whole of a smaller store.
  static constexpr std::size_t window = 32;

  explicit HotStoreLedger(std::vector<FeedLedger> feeds) : feeds_(std::move(feeds)) {}

  [[nodiscard]] FeedLedger& feed(std::size_t index) { return feeds_[index]; }
  [[nodiscard]] const std::vector<FeedLedger>& feeds() const { return feeds_; }
  /// No row has had a higher number.
  [[nodiscard]] ChangeSeq highest() const { return highest_; }
  [[nodiscard]] std::size_t size() const { return rows_.size(); }
  /// Calls `visit(id, change_seq)` for each row, by ascending number.
  void for_each_row(const std::function<void(RowId, ChangeSeq)>& visit) const;

  Verdict begun(ChangeSeq number, Time now);
  /// The write that took this number has committed, been refused or been aborted.
  void closed(ChangeSeq number) { open_.erase(number); }
  Verdict written(RowId id, const projector::Content& content, ChangeSeq number);
  void marked(RowId id, projector::DeadLetterBit bit);
  Verdict cleared(RowId id, projector::DeadLetterBit bit);
  /// `deleted` is empty if the prune failed. It may then have taken all that was due, or nothing.
  Verdict pruned(ChangeSeq watermark, std::optional<std::size_t> deleted, const Read& read);

  /// Checks, as a reader sets out to abort a write, that this has been open for `timeout`.
  Verdict check_abandoned(ChangeSeq number, Time now, Duration timeout) const;

  // For a store that meets no faults: each checks that the contract allows the refusal.
  Verdict check_commit_refused(ChangeSeq number, RowId id) const;
  Verdict check_mark_refused(RowId id) const;
  Verdict check_clear_refused(RowId id, ChangeSeq applied) const;

  /// Reads where a failed write to this row would show, since it may have landed.
  Verdict audit_row(RowId id, const Read& read);
  /// Reads the next window, and starts again after the last.
  Verdict audit_next(const Read& read);
  /// Reads every row, as after a store is reopened.
  Verdict audit_all(const Read& read);

 private:
  struct Record {
    RowId id{};
    bool final = false;
    std::uint32_t mask = 0;

    [[nodiscard]] bool is_prunable() const { return final && mask == 0; }
  };
  struct OpenWrite {
    Time since;
    StepRef step;
  };
  using Records = std::map<ChangeSeq, Record>;

  [[nodiscard]] std::optional<ChangeSeq> number_of(RowId id) const;
  Records::iterator restamp(RowId id, ChangeSeq number);
  void update(Records::iterator row, bool final, std::uint32_t mask);
  /// Moves `after` to the end of what was read, and the rows that are missing there to `gone_`.
  Verdict audit(ChangeSeq& after, std::size_t limit, const Read& read);
  Verdict check_prune(ChangeSeq watermark, std::optional<std::size_t> deleted) const;

  std::vector<FeedLedger> feeds_;
  ChangeSeq highest_{0};
  Records rows_;
  std::unordered_map<RowId, ChangeSeq> numbers_;
  std::set<ChangeSeq> prunable_;
  std::map<ChangeSeq, OpenWrite> open_;
  ChangeSeq next_window_{0};
  /// The rows found missing since the last prune.
  Records gone_;
};

}  // namespace derail::laws

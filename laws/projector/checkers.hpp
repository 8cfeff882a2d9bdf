#pragma once

#include <derail/laws/cursor/checkers.hpp>
#include <derail/model/projector/stores.hpp>

#include <limits>
#include <map>
#include <set>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

namespace derail::laws {

/// Returns text such as "row 7 (change 12)".
std::string describe_row(projector::RowId id, projector::ChangeSeq change_seq);
/// Returns text such as `k1 = "paid"`, with a long value cut short.
std::string describe_item(const std::string& key, const std::string& value);

/// Checks what must hold between a hot store and one projector's feed: every row is applied,
/// pending or dead-lettered; the cursor neither goes back nor passes the log's end; nothing needed
/// is pruned; the feed converges. Tell it of each store call when that takes effect. A call takes
/// O(log n) for each row or item that it is given, or that has been pruned.
class FeedLedger {
 public:
  /// The feed may refuse a value above `largest_value` for good. Such a row need only be marked.
  explicit FeedLedger(std::string projector,
                      projector::DeadLetterBit bit = projector::DeadLetterBit::feed,
                      std::size_t largest_value = std::numeric_limits<std::size_t>::max());

  /// A write took this number, and may commit after writes with higher ones.
  Verdict begun(projector::ChangeSeq change_seq);

  /// `put` or a commit wrote `content` and answered `change_seq`.
  Verdict written(projector::RowId id, const projector::Content& content,
                  projector::ChangeSeq change_seq);

  /// This projector's feed took the row.
  Verdict applied(const projector::Row& row);

  /// Calls about other projectors' bits are ignored.
  void marked(projector::RowId id, projector::DeadLetterBit bit);
  Verdict cleared(projector::RowId id, projector::DeadLetterBit bit);

  Verdict cursor_stored(projector::ChangeSeq cursor);

  /// The hot store holds just these rows, ascending, and the others are pruned. Call it after a
  /// prune, and after reopening a store, when writes that were reported failed may turn up.
  Verdict audit(std::span<const projector::Row> rows);

  /// Does the same for a part of the hot store: it holds `rows`, and no longer holds `gone`.
  Verdict audit_part(std::span<const projector::Row> rows, std::span<const projector::RowId> gone);

  /// Checks that `item`, which the feed holds under `key`, is a value that was written, and no
  /// older than any applied.
  Verdict check_item(const std::string& key, const std::optional<projector::Item>& item) const;

  /// Checks the same for `items`, the whole feed, from which no applied key is missing.
  Verdict check_items(const projector::Items& items) const;

  /// Checks, in a settled run, that the latest version of every row is applied.
  Verdict check_drained() const;

  /// Checks, in a settled run, that the feed is drained and that `items`, the whole feed, has the
  /// latest values.
  Verdict check_converged(const projector::Items& items) const;

  /// Checks, in a settled run, that the stored cursor has passed every row, and none is marked or
  /// final.
  Verdict check_cleaned_up() const;

  /// Returns whether this is the latest version of a row, and the feed has yet to take it.
  [[nodiscard]] bool awaits(projector::ChangeSeq change_seq) const;
  /// Returns the awaited versions that are behind the cursor, so that only a sweep can bring them.
  [[nodiscard]] std::vector<projector::ChangeSeq> dead_letters() const;

 private:
  using ChangeSeq = projector::ChangeSeq;

  struct Version {
    ChangeSeq change_seq{};
    projector::RowId id{};
    projector::Content content;
    /// It is its row's latest, and the feed lacks it.
    bool awaited = false;
    /// False for a number that is taken, and has no row yet or never will.
    bool committed = false;
    StepRef written_at{};
  };
  struct Live {
    std::size_t latest = 0;  ///< A place in `versions_`.
    bool marked = false;
    StepRef mark_changed_at{};
  };

  using LiveRows = std::map<projector::RowId, Live>;

  /// `row` starts as the lower bound of `id`, and is left at its entry unless the verdict is
  /// broken.
  Verdict write(LiveRows::iterator& row, projector::RowId id, const projector::Content& content,
                ChangeSeq change_seq);
  /// Returns `versions_.size()` if no write took that number.
  [[nodiscard]] std::size_t place_of(ChangeSeq change_seq) const;
  [[nodiscard]] bool is_refused(const Version& version) const;
  [[nodiscard]] Verdict with_history(Verdict verdict, const Live& row) const;
  [[nodiscard]] const Version* find_version(ChangeSeq change_seq) const;
  [[nodiscard]] std::string name_of(const Live& row) const;
  [[nodiscard]] ChangeSeq head() const;
  void stop_awaiting(Version& version);
  void set_marked(Live& row, bool marked);
  Verdict gone_back(const Live& row, ChangeSeq found) const;
  Verdict check_none_passed() const;
  Verdict check_prunable(const Live& row) const;

  std::string projector_;
  projector::DeadLetterBit bit_;
  std::size_t largest_value_;
  MonotoneCursor monotone_;
  ChangeSeq cursor_{0};
  StepRef cursor_moved_at_{};
  std::vector<Version> versions_;  // ascending
  LiveRows rows_;
  /// The awaited versions that no mark protects.
  std::set<ChangeSeq> pending_;
  /// Those that one does.
  std::set<ChangeSeq> dead_;
  std::unordered_map<std::string, ChangeSeq> newest_applied_;
};

}  // namespace derail::laws

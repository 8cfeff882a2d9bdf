#pragma once

#include <derail/model/projector/row.hpp>
#include <derail/model/result.hpp>

#include <cstddef>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace derail::projector {

/// Lists the store calls that fail during one pass.
struct Faults {
  std::set<RowId> apply;
  bool read_changes = false;
  bool read_dead_letters = false;
  bool mark = false;
  bool clear = false;
  bool set_cursor = false;
};

/// States the contract of a hot store, a feed and the projector between them, in the plainest code.
class ReferenceProjector {
 public:
  ReferenceProjector(std::uint32_t max_attempts, std::int64_t sweep_interval_ms)
      : max_attempts_(max_attempts), sweep_interval_ms_(sweep_interval_ms) {}

  ChangeSeq put(RowId id, Content content);
  bool set_bit(RowId id, DeadLetterBit bit, bool set);
  std::size_t prune(std::optional<ChangeSeq> peer_cursor);

  /// The error is the name of the store call that failed the pass.
  [[nodiscard]] Result<std::size_t, std::string> project(std::size_t limit, std::int64_t now_ms,
                                                         const Faults& faults);
  void restart() { memory_ = {}; }

  /// The stored cursor and the projector's own are always the same here.
  [[nodiscard]] ChangeSeq cursor() const { return cursor_; }
  /// Returns all rows, by ascending `change_seq`.
  [[nodiscard]] std::vector<Row> rows() const;
  [[nodiscard]] const std::map<std::string, Item>& feed() const { return feed_; }
  /// Returns the rows given to `apply` since this was last called.
  std::vector<ChangeSeq> take_attempts();

 private:
  /// A restart forgets all of this.
  struct Memory {
    ChangeSeq failing{};
    std::uint64_t failures = 0;
    std::int64_t last_sweep_ms = 0;
    ChangeSeq sweep_position{};
  };

  /// A view lists some of the rows, by ascending `change_seq`.
  using View = std::map<ChangeSeq, RowId>;

  // A row changes by being taken out and stored again, so only these two know of the views.
  void store(Row row);
  std::optional<Row> take(RowId id);

  [[nodiscard]] std::vector<Row> read(const View& view, ChangeSeq after, std::size_t limit) const;
  bool apply(const Row& row, const Faults& faults);
  Result<std::size_t, std::string> sweep(std::size_t limit, std::int64_t now_ms,
                                         const Faults& faults);

  std::uint32_t max_attempts_;
  std::int64_t sweep_interval_ms_;
  std::uint64_t writes_ = 0;
  std::map<RowId, Row> rows_;
  View all_;
  View dead_letters_;
  View final_and_unmarked_;
  std::map<std::string, Item> feed_;
  ChangeSeq cursor_{};
  Memory memory_;
  std::vector<ChangeSeq> attempts_;
};

}  // namespace derail::projector

#pragma once

#include <derail/model/projector/stores.hpp>

#include <cstddef>
#include <vector>

namespace derail::projector {

/// A cursor that goes past the holes in a hot store's numbers and remembers them, for a consumer
/// that would rather take rows out of order than wait for a slow writer.
struct GapCursor {
  ChangeSeq highest{0};
  /// The numbers below `highest` that are still to come, ascending.
  std::vector<ChangeSeq> holes;

  [[nodiscard]] bool has_passed(ChangeSeq number) const;

  /// Passes `number`. Those of `open`, ascending, that this jumps over become holes.
  void pass(ChangeSeq number, const std::vector<ChangeSeq>& open = {});

  /// Passes all that `other` has passed too.
  void merge(const GapCursor& other);

  bool operator==(const GapCursor&) const = default;
};

/// What a GapCursor has yet to pass.
struct Unread {
  /// Ascending. Pass each in turn, with `open`.
  Rows rows;
  /// The writes that may still commit below those rows.
  std::vector<ChangeSeq> open;
  /// Holes that have closed and hold no row: it was aborted, rewritten or pruned. Pass these too.
  std::vector<ChangeSeq> empty_holes;
};

/// Reads the rows that have filled the cursor's holes, and up to `limit` above it.
[[nodiscard]] Stored<Unread> read_unread(const HotStore& hot_store, const GapCursor& cursor,
                                         std::size_t limit);

}  // namespace derail::projector

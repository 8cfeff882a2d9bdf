#pragma once

#include <derail/laws/workloads/search.hpp>

#include <optional>
#include <span>
#include <vector>

// What can be said of one register's actions, which are sorted by `begin`, without a search.
namespace derail::workloads::detail {

/// A contradiction that a few actions show by themselves.
struct PlainConflict {
  enum class Kind : std::uint8_t { no_source, stale, swapped_twice };

  Kind kind{};
  const Action* reader = nullptr;  ///< It needs a state that it cannot have found.
  /// If the state is stale, this showed another before. If it is swapped twice, this did so first.
  const Action* other = nullptr;
  const Action* writer = nullptr;   ///< It is the last that can have written the state, if any.
  const Action* witness = nullptr;  ///< If the writer was slow, this shows that it was done.
};

/// Finds most real faults in O(n log n), however many operations overlap. If it finds none, an
/// order may still be impossible.
std::optional<PlainConflict> find_plain_conflict(std::span<const Action> actions);

/// Gives actions that have an order exactly if these do, and that leave the search fewer choices.
std::vector<Action> simplified(std::vector<Action> actions);

}  // namespace derail::workloads::detail

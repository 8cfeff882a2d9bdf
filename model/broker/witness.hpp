#pragma once

#include <derail/model/broker/cursor.hpp>
#include <derail/model/broker/files.hpp>

namespace derail::broker {

/// The records that a journal must have: all after `pruned`, through `last`.
struct Extent {
  Cursor pruned;
  Cursor last;

  bool operator==(const Extent&) const = default;
};

/// Keeps a journal's extent somewhere that does not fail with its disk. A journal that has lost
/// whole records from either end looks like one that was pruned or is younger, and only this can
/// tell it that it is not. Calls come one at a time, and may block or throw.
class Witness {
 public:
  virtual ~Witness() = default;

  /// Gives zeros if it was never raised.
  [[nodiscard]] virtual FileResult<Extent> load() = 0;

  /// Durably raises each of the two cursors to at least the one given. A call that fails may have
  /// had its effect, or may have it later.
  [[nodiscard]] virtual FileResult<void> raise(Extent extent) = 0;
};

}  // namespace derail::broker

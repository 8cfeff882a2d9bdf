#pragma once

#include <derail/laws/coverage/offset_set.hpp>
#include <derail/laws/cursor/causes.hpp>
#include <derail/model/coverage/store.hpp>
#include <derail/sim/engine/verdict.hpp>

#include <memory>
#include <span>

namespace derail::laws {

/// Checks that the ranges ascend, are not empty, do not touch, and lie within [0, up_to).
Verdict check_ranges(const coverage::Key& key, std::span<const coverage::Range> ranges,
                     coverage::Offset up_to);

/// Checks that each offset of [0, up_to) is in exactly one of `covered` and `gaps`, two reads of
/// one state.
Verdict check_gaps_exact(const coverage::Key& key, std::span<const coverage::Range> covered,
                         std::span<const coverage::Range> gaps, coverage::Offset up_to);

/// Checks what must hold between sinks and their coverage store: covered means durably written,
/// coverage never shrinks, and gaps are exact and close. A `record` that failed may show or not.
/// Tell it of each read when that takes effect, not when the reply arrives. A call takes amortised
/// O(log n) for each range that it is given.
class CoverageLedger {
 public:
  CoverageLedger();
  CoverageLedger(CoverageLedger&&) noexcept;
  CoverageLedger& operator=(CoverageLedger&&) noexcept;
  ~CoverageLedger();

  /// Call this once the sink holds these offsets durably.
  void written(const coverage::Key& key, coverage::Range span);

  /// Call this before each `record`, which may take effect however it ends.
  Verdict recording(const coverage::Key& key, coverage::Range span);

  /// Call this after a `record` that succeeded.
  void recorded(const coverage::Key& key, coverage::Range span);

  /// Call these with each answer of the store. What it shows as covered must stay so.
  Verdict saw_covered(const coverage::Key& key, std::span<const coverage::Range> covered);
  Verdict saw_gaps(const coverage::Key& key, coverage::Offset up_to,
                   std::span<const coverage::Range> gaps);

  /// Call this after a crash, with all the ranges that the sink still holds. They must include all
  /// that may be covered.
  Verdict sink_holds(const coverage::Key& key, std::span<const coverage::Range> held);

  /// Gives the offsets whose `record` has succeeded, or that an answer has shown as covered.
  [[nodiscard]] const OffsetSet& known_covered(const coverage::Key& key) const;

  /// Checks, in a settled run, that all of [0, up_to) is covered.
  Verdict check_closed(const coverage::Key& key, coverage::Offset up_to) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace derail::laws

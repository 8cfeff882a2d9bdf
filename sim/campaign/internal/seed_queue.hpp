#pragma once

#include <derail/sim/campaign/internal/worker.hpp>

namespace derail::campaign {

/// The seeds that are left. It hands them out in batches sized by time, always to the target
/// that has had the least time so far.
class SeedQueue {
 public:
  SeedQueue(const Request& request, const ShardRecord& shard);

  /// A batch that should take about `slice`.
  std::optional<Batch> take(Seconds slice);
  /// The batch ended after `took`. Its seeds outside `done` go back.
  void settle(const Batch& batch, Span done, Seconds took);

  /// What is still handed out as a campaign's time runs out.
  enum class Scope {
    all,
    gaps,        ///< Seeds below those begun, so that each target ends with one range.
    first_runs,  ///< One seed for a target that has had none.
  };
  void narrow(Scope scope) { scope_ = std::max(scope_, scope); }
  [[nodiscard]] bool empty() const;

  void expect_hangs(std::size_t target);
  /// No more seeds of this target are handed out.
  void give_up(std::size_t target) { lanes_[target].left = {}; }

 private:
  struct Lane {
    SpanSet left;
    std::uint64_t frontier = 0;  ///< Above every position handed out.
    bool has_run = false;
    Seconds spent{};
    Seconds pace{};               ///< Of one run, lately.
    std::uint64_t most_runs = 1;  ///< Grows while batches end well.
    Limits limits;
  };

  [[nodiscard]] std::uint64_t available(const Lane& lane) const;

  std::vector<Lane> lanes_;
  std::size_t jobs_;
  Scope scope_ = Scope::all;
};

}  // namespace derail::campaign

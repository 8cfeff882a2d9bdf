#pragma once

#include <derail/sim/campaign/internal/request.hpp>
#include <derail/sim/isolation/internal/child.hpp>
#include <derail/sim/search/score/internal/run_marker.hpp>

#include <atomic>
#include <optional>
#include <variant>

namespace derail::campaign {

/// Each endless loop costs a whole limit, so a target that has shown one gets this shorter one.
inline constexpr Duration known_hang_limit = 500ms;

/// Consecutive seeds of one target.
struct Batch {
  std::size_t target = 0;
  Span positions;
  Seconds time{};  ///< The worker starts no run after this long.
  Limits limits;
};

/// The failures of one batch that have one cause, and the shortest run among them.
struct FailureGroup {
  std::uint64_t count = 1;
  std::uint64_t seed = 0;
  std::uint64_t events = 0;
  std::string law;
  Violation violation;
};

/// A run whose digest a fresh process must give again.
struct Sample {
  std::uint64_t seed = 0;
  std::uint64_t digest = 0;
  std::uint64_t events = 0;
};

/// What came of the first `totals.runs` seeds of a batch, which is at least one.
struct Tally {
  Totals totals;
  std::vector<ProbeCount> probes, missing_calls;
  std::vector<FailureGroup> failures;
  Sample sample;
  /// The process has grown, so runs leak, and it should be replaced.
  bool has_grown = false;
};

/// A process that runs batches, one at a time.
class Worker {
 public:
  /// Setting `stop`, in shared memory, ends a batch after the current run.
  Worker(const Request& request, const std::atomic<bool>& stop);

  void begin(const Batch& batch);
  /// Readable when the batch has ended.
  [[nodiscard]] int descriptor() const { return child_.channel().descriptor(); }
  /// The position of the seed that it is running.
  [[nodiscard]] std::uint64_t position() const { return marker_.run(); }
  /// Whether its run has stayed in one step for long enough that this may be a hang.
  [[nodiscard]] bool is_stalled() const { return child_.current_step() > 100ms; }
  /// A death takes the tally of the batch's earlier seeds with it. Throws what the worker threw,
  /// such as InputError for a bad setting.
  std::variant<Tally, Death> finish();

 private:
  RunMarker marker_;
  Child child_;
};

}  // namespace derail::campaign

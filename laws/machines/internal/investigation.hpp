#pragma once

#include <derail/laws/machines/check.hpp>
#include <derail/laws/machines/internal/runner.hpp>

#include <chrono>
#include <cstdint>
#include <deque>
#include <functional>
#include <optional>

namespace derail::laws::machines {

/// Tells whether the case is so long that its traits say little, and its reruns cost much.
inline bool is_long(const Mismatch& mismatch) {
  constexpr std::size_t longest_short_case = 90;
  return mismatch.cut.requests.size() > longest_short_case;
}

/// Turns one wrong reply into a small case that fails by itself, with the same symptom.
class Investigation {
 public:
  using Suffices = std::function<bool(const Mismatch&)>;

  /// All shrinking together may take `time`.
  Investigation(StateMachine& machine, Runner& runner, const Mismatch& found, Duration time);

  /// Shrinks the case in the process that the search uses. It stops early at a short case that
  /// `suffices`, or if the case is still long when the cost passes the budget.
  Mismatch shrink(std::uint64_t budget_while_long, const Suffices& suffices = {});

  /// Returns the wrong reply that the case gets in a new process, if it has the same symptom.
  std::optional<Mismatch> confirm(const Transcript& tried);

  /// Returns `small` if it fails in a new process too. If not, this shrinks again with a new
  /// process for each try, and with the `cases` that came before if they are needed. It returns
  /// nothing if the wrong reply does not come back.
  std::optional<Mismatch> confirm_or_isolate(const Mismatch& small,
                                             const std::deque<Transcript>& cases);

  /// Describes `shown`, which is the case as it was found or a smaller one.
  [[nodiscard]] Counterexample describe(const Mismatch& shown) const;

  /// Returns the work done so far, counted in requests.
  [[nodiscard]] std::uint64_t cost() const { return cost_; }

 private:
  Mismatch shrink_from(const Mismatch& failure, bool afresh, const Suffices& suffices);
  std::optional<Mismatch> rerun(const Transcript& tried, bool afresh);

  StateMachine& machine_;
  Runner& runner_;
  const Mismatch& found_;
  Symptom symptom_;
  Duration time_;
  std::string error_output_;
  std::optional<std::chrono::steady_clock::time_point> began_;
  std::uint64_t reruns_ = 0;
  std::uint64_t cost_ = 0;
};

}  // namespace derail::laws::machines

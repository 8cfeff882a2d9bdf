#pragma once

#include <derail/sim/world/trace/trace.hpp>

#include <cstddef>
#include <span>
#include <vector>

namespace derail {

/// The steps of one run, kept for explaining it. Feed it from Observers::on_step.
///
/// Its memory is bounded. It always has the latest `window` steps. Of the earlier ones it keeps
/// the latest decisions, landmarks, faults, starts, mends and operations, up to a quarter as many.
class TraceLog {
 public:
  static constexpr std::size_t usual_window = 50'000;
  /// Longer texts are cut short.
  static constexpr std::size_t longest_text = 1000;

  explicit TraceLog(std::size_t window = usual_window) : window_(window) {}

  void add(Step step);
  /// Call this with the decisions of a case whose run has ended its process. Those that no step has
  /// told of were taken after the last.
  void add_death(std::span<const Decision> listed);

  /// The steps are in order. Their numbers have gaps if the run was longer than the window.
  [[nodiscard]] std::span<const Step> steps() const { return steps_; }
  /// Counts the steps that the run took, whether or not they were kept.
  [[nodiscard]] StepNumber total() const { return steps_.empty() ? no_step : steps_.back().number; }
  /// Counts the steps of the whole run that a fault made, whether or not they were kept.
  [[nodiscard]] std::size_t faults() const { return faults_; }
  /// Gives the steps that the broken law cites, if the run ended in a violation.
  [[nodiscard]] std::span<const CitedStep> cited() const {
    return steps_.empty() ? std::span<const CitedStep>() : steps_.back().cited;
  }
  [[nodiscard]] std::span<const StepDecision> dying_decisions() const { return dying_decisions_; }
  /// Gives null for a step that was not kept.
  [[nodiscard]] const Step* find(StepNumber number) const;

 private:
  void thin_out();

  std::size_t window_;
  std::size_t faults_ = 0;
  std::vector<Step> steps_;
  std::vector<StepDecision> dying_decisions_;
};

}  // namespace derail

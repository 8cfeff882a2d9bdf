#pragma once

#include <derail/sim/campaign/internal/cause_tracker.hpp>
#include <derail/sim/campaign/internal/seed_queue.hpp>

#include <variant>

namespace derail::campaign {

using Task = std::variant<Batch, Inquiry, Audit, Retry>;

/// Divides a campaign's time among searching, shrinking and checking that runs repeat.
/// `elapsed` is always the campaign's time on the wall clock, over all its resumptions.
class Agenda {
 public:
  Agenda(const Request& request, SeedQueue& seeds, CauseTracker& causes,
         std::vector<Retry> retries);

  /// What an idle job should do, if anything.
  std::optional<Task> next(Seconds elapsed);
  /// A job has spent this long on a task.
  void charge(const Task& task, Seconds took);
  /// A run that could be audited.
  void offer(std::size_t target, const Sample& sample);

  /// When a timed campaign stops waiting for a task that it began at `began`.
  [[nodiscard]] Seconds deadline(const Task& task, Seconds began) const;
  /// Whether no more seeds are to be run, not even the rest of a batch.
  [[nodiscard]] bool search_is_over(Seconds elapsed) const;

 private:
  struct Samples {
    std::optional<Sample> best;
    int offered = 0;
    int audits = 0;
  };

  [[nodiscard]] Seconds time_left(Seconds elapsed) const;
  /// Gives the inquiry the whole budget, and the limits that the campaign can afford.
  Inquiry with_whole_budget(Inquiry inquiry, Seconds elapsed);
  [[nodiscard]] bool shrinks_later(std::size_t target, Seconds elapsed) const;
  std::optional<Audit> next_audit(bool last_chance);

  const Request& request_;
  SeedQueue& seeds_;
  CauseTracker& causes_;
  std::vector<Retry> retries_;
  std::vector<Samples> samples_;
  Seconds searching_{}, shrinking_{}, auditing_{};
  std::size_t batches_under_way_ = 0;
  Seconds granted_{};  ///< This is the sum of the budgets of the inquiries under way.
};

}  // namespace derail::campaign

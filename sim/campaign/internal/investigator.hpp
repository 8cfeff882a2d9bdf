#pragma once

#include <derail/sim/campaign/internal/worker.hpp>

namespace derail::campaign {

/// Confirm a failure, shrink it and explain it.
struct Inquiry {
  std::size_t target = 0;
  std::string label;  ///< That it is counted under.
  FailureGroup group;
  /// These are those of ShrinkOptions.
  Seconds budget{}, cpu_time{};
  std::optional<Seconds> real_time;
  /// Its case stands for the cause, even if an earlier one was smaller.
  bool is_final = false;
};

/// See that a run repeats in fresh processes.
struct Audit {
  std::size_t target = 0;
  Sample sample;
  /// Of a run with more events than this, only so many steps are compared.
  std::uint64_t most_steps = 0;
};

/// Run again a seed that failed in an earlier campaign of the same build.
struct Retry {
  std::size_t target = 0;
  std::uint64_t seed = 0;
  std::string law;
};

/// An inquiry's best case so far, or the failure of an audit or a retry, which has no case yet.
struct TaskReport {
  std::string law;
  Violation violation;
  std::uint64_t decisions = 0;
  std::string case_text;
  Explanation explanation;  ///< Only in an inquiry's last report.
  bool fails_without_bug = false;
};

/// A process for work that takes many runs of one seed, so that the campaign goes on meanwhile.
/// It is forked from the supervisor, which makes no runs, so its own children start clean.
class Investigator {
 public:
  /// Gives the command that will replay the case of a report, for its page.
  using CommandFor = std::function<std::string(const TaskReport&)>;

  /// Its process was killed, or crashed.
  class Unfinished : public std::runtime_error {
    using std::runtime_error::runtime_error;
  };

  Investigator(const Request& request, const Inquiry& inquiry, const CommandFor& command_for);
  Investigator(const Request& request, const Audit& audit);
  Investigator(const Request& request, const Retry& retry);

  /// Readable when next() has something to say.
  [[nodiscard]] int descriptor() const { return child_.channel().descriptor(); }
  /// Nothing once it has ended. Throws Unfinished, or what the investigator threw.
  std::optional<TaskReport> next();

 private:
  Child child_;
};

}  // namespace derail::campaign

#include <derail/sim/isolation/internal/usage.hpp>
#include <derail/sim/program/program.hpp>
#include <derail/sim/shrink/internal/budget.hpp>

namespace derail::detail {
namespace {

// These are a little more than each takes in an optimised build on a usual machine.
constexpr Duration work_of_an_event = 500ns, work_of_a_system_call = 15us;
constexpr Duration work_of_a_process = 3ms, work_of_a_hang = 100ms;

}  // namespace

Budget::Budget(const ShrinkOptions& options)
    : work_left_(options.budget),
      last_cpu_time_(cpu_time_with_children() +
                     options.cpu_time.value_or(ShrinkOptions::slowest * options.budget)) {
  if (options.real_time) last_real_time_ = wall_clock() + *options.real_time;
}

void Budget::charge(const Job& job, const Trial& trial) {
  work_left_ -= work_of_an_event * static_cast<std::int64_t>(effort_of(job, trial));
  work_left_ -= work_of_a_system_call * static_cast<std::int64_t>(trial.system_calls);
  if (!trial.failure) return;
  const std::string& law = trial.failure->law;
  if (law == no_hang_law || law == no_program_hang_law) work_left_ -= work_of_a_hang;
  if (is_process_law(law)) work_left_ -= work_of_a_process;
}

void Budget::check(Duration of_child) const {
  if (work_left_ <= 0ns) throw Spent{.by_a_clock = false};
  if (cpu_time_with_children() + of_child >= last_cpu_time_ ||
      (last_real_time_ && wall_clock() >= *last_real_time_))
    throw Spent{.by_a_clock = true};
}

}  // namespace derail::detail

#include <derail/sim/report/internal/accesses.hpp>

#include <map>
#include <string_view>
#include <utility>

namespace derail::detail {

std::vector<Access> accesses_of(const TraceLog& trace) {
  const std::span<const Step> steps = trace.steps();
  std::vector<Access> accesses(steps.size());
  std::vector<bool> is_idle(steps.size());
  std::map<std::string_view, Place> last_calls;
  for (Place place = 0; place < steps.size(); ++place) {
    const Step& step = steps[place];
    if (step.kind == StepKind::start) is_idle[place] = step.cause == no_step;
    if (step.kind != StepKind::call) continue;
    const Place cause = cause_of(trace, step);
    is_idle[place] =
        cause != nowhere && is_idle[cause] && step.depends_on == no_step && !step.fault;

    const auto [last, is_first] = last_calls.try_emplace(step.peer, place);
    if (is_first) continue;
    const Place before = std::exchange(last->second, place);
    if (step.depends_on == steps[before].number) {
      accesses[before] = Access::change;
    } else {
      accesses[before] = is_idle[before] ? Access::idle_read : Access::read;
    }
  }
  return accesses;
}

}  // namespace derail::detail

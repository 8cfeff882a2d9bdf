#include <derail/sim/source/internal/dice_source.hpp>
#include <derail/sim/source/internal/list_source.hpp>
#include <derail/sim/source/internal/recorder.hpp>
#include <derail/sim/source/simulate.hpp>
#include <derail/sim/world/libc/internal/libc.hpp>
#include <derail/sim/world/settings/internal/outliner.hpp>

namespace derail {
namespace {

// Observers are called from nodes' code, but may use the real machine.
template <class Seen>
std::function<void(const Seen&)> outside_nodes(const std::function<void(const Seen&)>& observer) {
  if (!observer) return nullptr;
  return [&observer](const Seen& seen) {
    const detail::Libc::Outside outside;
    observer(seen);
  };
}

RunResult observe(const Setup& setup, const Settings& settings, detail::Source& source,
                  const Observers& given) {
  const Observers observers{outside_nodes(given.on_decision), outside_nodes(given.on_step),
                            outside_nodes(given.on_fault_site)};
  if (!observers.on_decision && !observers.on_fault_site)
    return run_world(setup, settings, source, observers.on_step);
  detail::Recorder recorder(source, observers);
  return run_world(setup, settings, recorder, observers.on_step);
}

RunResult replay(const Setup& setup, const Settings& settings, const DecisionList& list,
                 detail::Source& rest, const Observers& observers) {
  detail::ListSource source(list, rest);
  RunResult result = observe(setup, settings, source, observers);
  result.unused = source.unused();
  return result;
}

}  // namespace

RunResult simulate(const Setup& setup, const Settings& settings, const Plan& plan,
                   const Observers& observers) {
  detail::DiceSource dice(plan);
  return observe(setup, settings, dice, observers);
}

RunResult simulate(const Setup& setup, const Settings& settings, const DecisionList& list,
                   const Observers& observers) {
  detail::Source simplest;
  return replay(setup, settings, list, simplest, observers);
}

RunResult simulate(const Setup& setup, const Settings& settings, const DecisionList& list,
                   const Plan& plan, const Observers& observers) {
  detail::DiceSource dice(plan);
  return replay(setup, settings, list, dice, observers);
}

Outline outline(const Setup& setup, const Settings& settings) {
  constexpr std::uint64_t sampled_worlds = 200;
  detail::Outliner outliner;
  for (std::uint64_t seed = 0; seed < sampled_worlds; ++seed) {
    detail::DiceSource dice({.seed = seed});
    outliner.add_world(setup, settings, dice);
  }
  return std::move(outliner.found);
}

}  // namespace derail

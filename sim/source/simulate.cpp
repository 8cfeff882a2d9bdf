#include <derail/sim/source/internal/dice_source.hpp>
#include <derail/sim/source/internal/list_source.hpp>
#include <derail/sim/source/internal/recorder.hpp>
#include <derail/sim/source/internal/replay.hpp>
#include <derail/sim/source/simulate.hpp>
#include <derail/sim/world/libc/internal/libc.hpp>
#include <derail/sim/world/settings/internal/outliner.hpp>

#include <set>
#include <utility>
#include <vector>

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

// The steps of a case tell of its own lines, and not of what its noise or a plan has rolled.
void tell_listed(const DecisionList& list, Observers& observers, std::vector<Decision>& to_tell) {
  std::set<std::pair<std::uint64_t, std::uint32_t>> listed;
  for (const Decision& decision : list.decisions) {
    if (detail::kind_of_stream(decision.stream).kind == detail::Kind::noise) {
      to_tell.push_back(decision);
    } else {
      listed.emplace(stream_key(decision.stream), decision.index);
    }
  }
  observers.on_decision = [&to_tell, listed, given = observers.on_decision](const Decision& taken) {
    if (given) given(taken);
    if (listed.contains({stream_key(taken.stream), taken.index})) to_tell.push_back(taken);
  };
}

RunResult observe(const Setup& setup, const Settings& settings, detail::Source& source,
                  const Observers& given, const DecisionList* list = nullptr,
                  const detail::Noise* noise = nullptr) {
  Observers observers{outside_nodes(given.on_decision), outside_nodes(given.on_step),
                      outside_nodes(given.on_fault_site), outside_nodes(given.on_draw)};
  const bool tells = observers.on_step && list != nullptr && list->matching == Matching::by_index;
  if (!tells && !observers.on_decision && !observers.on_fault_site && !observers.on_draw)
    return run_world(setup, settings, source, observers.on_step);
  detail::Recorder recorder(source, observers, noise);
  if (tells) tell_listed(*list, observers, recorder.to_tell);
  return run_world(setup, settings, recorder, observers.on_step);
}

}  // namespace

RunResult detail::replay(const Setup& setup, const Settings& settings, const DecisionList& list,
                         Source& rest, const Observers& observers) {
  ListSource source(list, rest);
  RunResult result = observe(setup, settings, source, observers, &list, &source.noise());
  result.unused = source.unused();
  return result;
}

RunResult simulate(const Setup& setup, const Settings& settings, const Plan& plan,
                   const Observers& observers) {
  detail::DiceSource dice(plan);
  return observe(setup, settings, dice, observers);
}

RunResult simulate(const Setup& setup, const Settings& settings, const DecisionList& list,
                   const Observers& observers) {
  detail::Source simplest;
  return detail::replay(setup, settings, list, simplest, observers);
}

RunResult simulate(const Setup& setup, const Settings& settings, const DecisionList& list,
                   const Plan& plan, const Observers& observers) {
  detail::DiceSource dice(plan);
  return detail::replay(setup, settings, list, dice, observers);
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

#include <derail/sim/engine/input_error.hpp>
#include <derail/sim/engine/text.hpp>
#include <derail/sim/search/strategy.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <ranges>

namespace derail {
namespace {

Duration roll_tick(Dice& dice) {
  constexpr std::array<Duration, 6> ticks{1us, 1us, 1us, 100us, 1ms, 2ms};
  return ticks[dice.below(ticks.size())];
}

Rate roll_rate(Dice& dice, Rate least, Rate most) {
  return {static_cast<std::uint64_t>(dice.spread(least.millionths, most.millionths))};
}

Plan uniform_plan(const Setup& /*setup*/, const Settings& /*settings*/, std::uint64_t seed) {
  Dice dice(hash_name("uniform"), seed);
  Plan plan{.seed = seed};
  for (const FaultInfo& info : all_faults)
    plan.rates[info.fault] = info.timed ? times(2) : percent(2);
  plan.rates[Fault::reorder] = percent(50);
  plan.crash_at_call = plan.pause_at_call = percent(1);
  plan.length = {dice.below(Rate::one)};
  plan.tick = roll_tick(dice);
  return plan;
}

Plan swarm_plan(const Setup& /*setup*/, const Settings& /*settings*/, std::uint64_t seed) {
  Dice dice(hash_name("swarm"), seed);
  Plan plan{.seed = seed};
  const auto maybe = [&](Rate least, Rate most) {
    const Rate rate = roll_rate(dice, least, most);
    return dice.below(2) == 0 ? rate : Rate{};
  };
  for (const FaultInfo& info : all_faults) {
    plan.rates[info.fault] = info.timed ? maybe(times(1), times(8)) : maybe({5000}, percent(30));
  }
  plan.rates[Fault::reorder] = maybe(percent(10), percent(100));
  plan.crash_at_call = maybe({2000}, percent(10));
  plan.pause_at_call = maybe({1000}, percent(3));
  plan.crash_at_probe = maybe({5000}, percent(20));
  plan.pause_at_probe = maybe({2000}, percent(10));
  plan.site_share = dice.below(2) == 0 ? percent(100) : percent(40);
  plan.operation_share = dice.below(2) == 0 ? percent(100) : percent(75);
  plan.length = roll_rate(dice, percent(1), percent(100));
  plan.tick = roll_tick(dice);
  return plan;
}

constexpr std::array all_strategies{
    Strategy{"swarm", "each run has its own few kinds of fault and operation", swarm_plan},
    Strategy{"uniform", "every kind of fault, always, at fixed rates", uniform_plan},
};

}  // namespace

std::span<const Strategy> strategies() { return all_strategies; }

const Strategy& find_strategy(std::string_view name) {
  if (name.empty()) return all_strategies.front();
  const auto* const found = std::ranges::find(all_strategies, normalized(name), &Strategy::name);
  if (found != all_strategies.end()) return *found;
  throw InputError(fmt::format("there is no strategy `{}`. There are: {}", name,
                               joined(all_strategies | std::views::transform(&Strategy::name))));
}

RunResult run_seed(const Setup& setup, const Settings& settings, const Strategy& strategy,
                   std::uint64_t seed, const Observers& observers) {
  return simulate(setup, settings, strategy.plan(setup, settings, seed), observers);
}

}  // namespace derail

#include <derail/sim/engine/input_error.hpp>
#include <derail/sim/engine/text.hpp>
#include <derail/sim/search/strategy.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <ranges>

namespace derail {
namespace {

Duration roll_tick(Dice& dice) {
  constexpr std::array<Duration, 8> ticks{1us, 1us, 1us, 1us, 100us, 100us, 1ms, 2ms};
  return ticks[dice.below(ticks.size())];
}

// These rates were the best of twelve settings on the deep planted bugs.
Plan uniform_plan(std::uint64_t seed) {
  Dice dice(hash_name("uniform"), seed);
  Plan plan{.seed = seed};
  for (const FaultInfo& info : all_faults)
    plan.rates[info.fault] = info.timed ? times(2) : percent(6);
  plan.rates[Fault::reorder] = percent(50);
  plan.crash_at_call = plan.pause_at_call = percent(3);
  plan.length = {dice.below(Rate::one)};
  plan.tick = roll_tick(dice);
  return plan;
}

/// Draws the settings of one run.
class Dials {
 public:
  explicit Dials(std::uint64_t seed, std::string_view purpose = "swarm")
      : dice(hash_name(purpose), seed) {}

  Rate within(Rate least, Rate most) {
    return {static_cast<std::uint64_t>(dice.spread(least.millionths, most.millionths))};
  }
  /// In `share` percent of the runs, and otherwise `usual`.
  Rate maybe(std::uint64_t share, Rate least, Rate most, Rate usual = {}) {
    const Rate rate = within(least, most);
    return dice.chance(percent(share)) ? rate : usual;
  }

  Dice dice;
};

// Deep bugs need a system that keeps working while one part of it fails again and again. So in
// most runs outages are few and brief, and a theme turns one kind of fault far up.
Plan calm_plan(std::uint64_t seed, Dials& dials) {
  Plan plan{.seed = seed};
  plan.rates[Fault::loss] = dials.maybe(15, percent(1), percent(15));
  plan.rates[Fault::duplicate] = dials.maybe(50, percent(2), percent(20));
  plan.rates[Fault::delay] = dials.maybe(30, {5000}, percent(5));
  plan.rates[Fault::reorder] = dials.maybe(40, percent(20), percent(100));
  plan.rates[Fault::partition] = dials.maybe(25, times(1), times(2));
  plan.rates[Fault::clog] = dials.maybe(50, times(1), times(3));
  plan.rates[Fault::crash] = dials.maybe(20, times(1), times(3));
  plan.rates[Fault::pause] = dials.maybe(50, times(1), times(4));
  plan.rates[Fault::clock] = dials.maybe(85, times(2), times(6));
  plan.rates[Fault::rare] = dials.maybe(90, percent(15), percent(40));
  plan.pause_at_call = dials.maybe(60, {5000}, percent(3));
  plan.crash_at_probe = dials.maybe(50, percent(2), percent(10));
  plan.pause_at_probe = dials.maybe(70, percent(2), percent(15));
  plan.aim_at_first = dials.maybe(60, percent(3), percent(10));
  plan.site_share = dials.maybe(55, percent(45), percent(70), percent(100));
  plan.outcome_share = dials.maybe(40, percent(45), percent(70), percent(100));
  plan.operation_share = dials.maybe(30, percent(70), percent(70), percent(100));
  plan.longest_outage = dials.maybe(70, percent(2), percent(10), percent(100));
  const Rate usual_length = dials.within(percent(20), percent(100));
  plan.length = dials.maybe(10, {2000}, percent(20), usual_length);
  plan.tick = roll_tick(dials.dice);
  return plan;
}

// One write to a store is several calls to a disk, so disks fail less often for the same effect.
void fail_calls(Plan& plan, Dials& dials) {
  plan.rates[Fault::store] = dials.within(percent(25), percent(50));
  plan.rates[Fault::disk] = dials.within(percent(8), percent(40));
}

void crash_often(Plan& plan, Dials& dials) {
  plan.rates[Fault::store] = dials.maybe(90, percent(5), percent(25));
  plan.rates[Fault::disk] = dials.maybe(85, percent(1), percent(12));
  plan.rates[Fault::crash] = dials.maybe(90, times(1), times(8));
  plan.rates[Fault::partition] = dials.maybe(60, times(1), times(2));
  plan.crash_at_call = dials.maybe(85, percent(1), percent(10));
  plan.aim_at_first = dials.maybe(50, percent(5), percent(50));
  plan.aim_at_aftermath = dials.maybe(70, percent(5), percent(15));
  plan.aftermath = 2;
}

// For the bugs that no theme suits: each kind of fault, in most runs, at any rate.
void stir_everything(Plan& plan, Dials& dials) {
  for (const FaultInfo& info : all_faults) {
    if (info.fault >= Fault::split) continue;  // These have rates of their own, under any theme.
    plan.rates[info.fault] =
        info.timed ? dials.maybe(70, times(1), times(6)) : dials.maybe(70, percent(2), percent(30));
  }
  plan.crash_at_call = dials.maybe(40, {5000}, percent(8));
  plan.aim_at_aftermath = dials.maybe(70, percent(5), percent(25));
  plan.aftermath = static_cast<std::uint32_t>(dials.dice.spread(2, 32));
  plan.longest_outage = dials.within(percent(2), percent(100));
}

// A split costs a sound system nothing. A reset costs it a new connection, so those stay rare.
void trouble_connections(Plan& plan, Dials& dials) {
  plan.rates[Fault::split] = dials.maybe(70, percent(2), percent(40));
  plan.rates[Fault::reset] = dials.maybe(35, {2000}, percent(5));
}

// Most systems stop at their first damage, and would then show no other bug.
void trouble_storage(Plan& plan, Dials& dials) {
  plan.rates[Fault::overlap] = dials.maybe(70, percent(5), percent(50));
  plan.rates[Fault::damage] = dials.maybe(40, times(1), times(3));
}

void keep_disks_sound(Plan& plan) {
  plan.rates[Fault::disk] = plan.aim_at_first = plan.aim_at_aftermath = {};
}

// Real servers notice a silent peer only after a second or more, and most stop at a disk error.
// Their runs are also few, so most have one kind of trouble, and have it for certain.
void suit_programs(Plan& plan, std::size_t exposed) {
  enum class Focus { crashes, network, as_planned };
  Dials dials(plan.suit_seed, "programs");
  const std::array<std::uint64_t, 3> shares{2, exposed > 1 ? 2U : 1U, 2};
  const auto focus = static_cast<Focus>(dials.dice.weighted(shares));
  plan.long_outages = percent(focus == Focus::network ? 70 : 20);
  plan.partitions_around_spared = percent(70);
  plan.rates[Fault::disk].millionths /= 4;
  if (focus == Focus::as_planned) return;

  keep_disks_sound(plan);
  if (focus == Focus::crashes) {
    plan.rates[Fault::crash] = dials.within(times(1), times(5));
    plan.crash_at_call = dials.maybe(80, percent(2), percent(8));
    plan.site_share = plan.outcome_share = percent(100);
    return;
  }
  plan.crash_at_call = plan.crash_at_probe = {};
  plan.rates[Fault::crash] = dials.maybe(20, times(1), times(2));
  plan.rates[Fault::partition] = dials.within(times(2), times(4));
  plan.length = dials.within(percent(50), percent(100));
}

// Much of what goes wrong needs a system to fall idle: to prune all that it has, to time out, or to
// change its leader with nothing new to write. A light load also makes a long run cheap.
void vary_pace(Plan& plan, Dials& dials) {
  plan.load = dials.maybe(85, percent(15), percent(45), percent(100));
  if (dials.dice.chance(percent(75))) plan.length = percent(100);
  plan.longest_delay = dials.maybe(60, percent(10), percent(15), percent(100));
}

// Faults that a bug does not need cost time, and get in the way of those that it does.
void keep_to_theme(Plan& plan) {
  for (const Fault fault :
       {Fault::duplicate, Fault::delay, Fault::reorder, Fault::pause, Fault::clock}) {
    plan.rates[fault] = {};
  }
  plan.pause_at_call = plan.pause_at_probe = {};
  plan.tick = 1us;
}

Pursuit roll_pursuit(Dials& dials, const WorldShape& world) {
  // In the orders of Pursuit::Cue and Pursuit::Scale.
  constexpr std::array<std::uint64_t, 7> cues{6, 4, 3, 1, 1, 1, 1};
  constexpr std::array<std::uint64_t, 7> cues_of_programs{1, 3, 3, 0, 3, 1, 2};
  constexpr std::array<std::uint64_t, 3> scales{3, 2, 1}, scales_of_programs{0, 0, 1};
  Pursuit pursuit;
  Dice& dice = dials.dice;
  pursuit.seed = dice.bits();
  pursuit.cue =
      static_cast<Pursuit::Cue>(dice.weighted(world.has_programs ? cues_of_programs : cues));
  pursuit.scale =
      static_cast<Pursuit::Scale>(dice.weighted(world.has_programs ? scales_of_programs : scales));
  pursuit.weights = {5, 1, 3, 3, 1, 2};
  pursuit.period = dials.within(percent(30), percent(120));
  pursuit.on_arrival = dials.maybe(80, percent(40), percent(100));
  pursuit.streak = static_cast<int>(dice.between(1, 3));
  pursuit.within_hops = static_cast<int>(dice.spread(0, 7));
  return pursuit;
}

// Some bugs take several changes of leader in a row, which any other fault would only break up.
void pursue_alone(Plan& plan, Dials& dials, const WorldShape& world) {
  plan = {.seed = plan.seed,
          .pursuit = roll_pursuit(dials, world),
          .load = plan.load,
          .length = percent(100),
          .shortened_to = plan.shortened_to,
          .tick = plan.tick};
  plan.rates[Fault::rare] = dials.maybe(50, percent(5), percent(30));
}

// A real server takes long to start, and one that is alone has no peers to be cut off from.
void pursue_as_well(Plan& plan, Dials& dials, const WorldShape& world) {
  Pursuit& pursuit = plan.pursuit.emplace(roll_pursuit(dials, world));
  if (world.has_programs || dials.dice.chance(percent(25))) {
    pursuit.period = dials.within(percent(200), percent(800));
    pursuit.on_arrival = dials.maybe(50, percent(20), percent(60));
  }
  if (world.has_programs && world.exposed == 1) pursuit.weights = {0, 0, 0, 0, 1, 0};
}

void suit_world(Plan& plan, const WorldShape& world) {
  Dials dials(plan.suit_seed, "world");
  if (world.has_programs) {
    suit_programs(plan, world.exposed);
  } else {
    vary_pace(plan, dials);
    if (dials.dice.chance(percent(35))) keep_to_theme(plan);
  }
  // Three replicas are the fewest that can elect a leader without the last one.
  if (dials.dice.chance(percent(world.replicas >= 3 ? 25 : world.replicas == 2 ? 5 : 0))) {
    pursue_alone(plan, dials, world);
  } else if (dials.dice.chance(percent(35))) {
    pursue_as_well(plan, dials, world);
  }
}

Plan swarm_plan(std::uint64_t seed) {
  constexpr std::array themes{fail_calls, crash_often, stir_everything};
  constexpr std::array<std::uint64_t, themes.size()> shares{3, 3, 1};
  Dials dials(seed);
  Plan plan = calm_plan(seed, dials);
  themes[dials.dice.weighted(shares)](plan, dials);
  trouble_connections(plan, dials);
  trouble_storage(plan, dials);
  plan.suit_world = suit_world;
  plan.suit_seed = seed;
  return plan;
}

constexpr std::array all_strategies{
    Strategy{"swarm", "each run has its own few faults, aimed at calls and leaders", swarm_plan},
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
  return simulate(setup, settings, strategy.plan(seed), observers);
}

}  // namespace derail

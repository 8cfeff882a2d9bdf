#include <derail/sim/world/internal/aim.hpp>
#include <derail/sim/world/internal/simulation.hpp>

#include <algorithm>

namespace derail::detail {

bool Aim::allows(Fault fault) const { return sim_.rules.rates[fault] != Rate{}; }

bool Aim::covers(std::uint64_t family) const {
  return sim_.decider.dice(family).chance(sim_.plan.site_share);
}

Rate Aim::rate(Fault fault, std::uint64_t family) const {
  const Rate planned = sim_.plan.rates[fault];
  if (!planned || sim_.rules.rates[fault]) return planned;
  return covers(family + static_cast<std::uint64_t>(fault)) ? planned : Rate{};
}

bool Aim::aims_at(const Site& site) {
  const Plan& plan = sim_.plan;
  // In 32 bits, which divide several times as fast.
  std::uint64_t chance =
      static_cast<std::uint32_t>(plan.aim_at_first.millionths) / (site.index + 1);
  if (aftermath_ > 0) {
    --aftermath_;
    chance += plan.aim_at_aftermath.millionths;
  }
  return chance != 0 && sim_.decider.dice(~site.stream, site.index).chance({chance}) &&
         covers(site.family);
}

Pick Aim::roll_at_probe(const Site& site, Dice& dice) {
  const bool aimed = aims_at(site);
  const std::uint64_t nothing = aimed ? 0 : Rate::one;
  const std::uint64_t crash = aimed ? allows(Fault::crash) : sim_.plan.crash_at_probe.millionths;
  const std::uint64_t pause = aimed ? allows(Fault::pause) : sim_.plan.pause_at_probe.millionths;
  const std::uint64_t roll = dice.below(nothing + crash + pause);
  if (roll < nothing || crash + pause == 0 || !(aimed || covers(site.family))) return {};
  return {.choice = roll < nothing + crash ? 1U : 2U, .length = outage_length(dice)};
}

void Aim::open_aftermath() { aftermath_ = sim_.plan.aftermath; }

Duration Aim::outage_length(Dice& dice, Duration shortest) const {
  const Duration longest = sim_.heal_at.time_since_epoch() / static_cast<std::int64_t>(Rate::one) *
                           static_cast<std::int64_t>(sim_.plan.longest_outage.millionths);
  return sim_.round_length(dice.spread(shortest, std::max(shortest, longest)));
}

}  // namespace derail::detail

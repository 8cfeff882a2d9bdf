// How a search damages disks, and holds the writes of stores open.

#include <derail/sim/source/internal/dice_source.hpp>

#include <algorithm>
#include <array>

namespace derail::detail {

// A run has few pieces of damage, since most systems stop at the first. Each waits for its time,
// and then for its kind of moment. So it is as likely late in a run as early, however many reads
// and syncs there are.
void DiceSource::plan_damage() {
  constexpr std::array<std::uint64_t, damage_moments.size()> shares{2, 1, 1};
  Dice dice = dice_at(hash_name("damage"));
  awaited_damage_.resize(dice.count_around(plan_.rates[Fault::damage]));
  for (AwaitedDamage& damage : awaited_damage_) {
    damage.share_of_phase = {dice.below(percent(80).millionths)};
    damage.moment = damage_moments[dice.weighted(shares)];
  }
  if (awaited_damage_.empty()) rolls_[place(Kind::damage)] = Roll::never;
}

bool DiceSource::rolls_damage(const Draw& draw, Dice& dice) {
  // The first read after a pause is always that of a header, so running nodes are passed over
  // often.
  constexpr std::uint64_t one_in_running = 3;
  const std::string_view moment = draw.site.names[draw.site.names[2] != nullptr ? 2 : 1]->text();
  const auto due = std::ranges::find_if(awaited_damage_, [&](const AwaitedDamage& damage) {
    return damage.moment == moment &&
           run_->now.time_since_epoch().count() >=
               scaled(phase().count(), damage.share_of_phase.millionths, Rate::one);
  });
  const bool is_running = moment != damage_moments[place(DamageMoment::restart)];
  if (due == awaited_damage_.end() || dice.below(is_running ? one_in_running : draw.thinning) != 0)
    return false;
  awaited_damage_.erase(due);
  return true;
}

// The draw's range ends at the longest that the store holds a write open.
Answer DiceSource::roll_commit(const Draw& draw, Dice& dice) const {
  if (!dice.chance(plan_.rates[Fault::overlap])) return {};
  const Duration longest(draw.range.most);
  const Duration shortest = std::min(longest, rules_->call_latency.most);
  const Duration length =
      dice.below(4) == 0 ? dice.between(shortest, longest) : dice.spread(shortest, longest);
  const bool commits = draw.is_open(place(CommitFate::held_open)) && dice.below(4) != 0;
  return {static_cast<std::int64_t>(commits ? CommitFate::held_open : CommitFate::rolled_back),
          std::max(shortest, on_tick(length))};
}

}  // namespace derail::detail

// Some failures are reached by so winding a way that nothing near them is shorter. Other runs often
// go more directly, and the likeliest to fail alike are those with the same mix of faults. So this
// pass shrinks the way in which a run is rolled, rather than the decisions that came of it.

#include <derail/sim/shrink/internal/edits.hpp>
#include <derail/sim/shrink/internal/shrinker.hpp>
#include <derail/sim/source/internal/noise.hpp>

#include <algorithm>
#include <map>

namespace derail::detail {
namespace {

/// A way to roll a run, and the lines of noise that stand in for some of its dice.
struct Rolling {
  Reroll reroll;
  std::map<std::string, std::int64_t> noise_seeds;  ///< By the stream of their line.
};

/// The shortest failure of one plan so far, and how it was rolled.
struct Parent {
  Rolling rolling;
  std::size_t lines = 0;
  std::uint64_t steps = 0;
};

class Restarter {
 public:
  explicit Restarter(Shrinker& shrinker)
      : shrinker_(shrinker),
        plans_(shrinker.plans()),
        dice_(hash_name("restarts"), shrinker.effort()) {
    for (const Decision& draw : shrinker.draws_of(shrinker.best())) {
      if (is_noise(draw)) noises_.emplace(noise_stream_of(draw.stream), kinds_of(draw.stream));
    }
  }

  /// Rolls runs until their failures have stopped getting shorter for a while.
  std::optional<Shrinker::Rolled> shortest_failure() {
    std::optional<Shrinker::Rolled> shortest;
    std::size_t fewest_lines = shrinker_.lines();
    for (std::uint64_t since = shrinker_.effort();
         shrinker_.effort() - since < patience_at(fewest_lines);) {
      std::optional<Shrinker::Rolled> rolled = roll();
      if (!rolled || (shortest && rolled->lines >= shortest->lines)) continue;
      if (!shortest || is_clearly_fewer(rolled->lines, shortest->lines)) since = shrinker_.effort();
      fewest_lines = std::min(fewest_lines, rolled->lines);
      shortest = std::move(rolled);
    }
    return shortest;
  }

 private:
  // The longer a case is, the more it would cost to shrink in any other way.
  static std::uint64_t patience_at(std::size_t lines) {
    constexpr std::uint64_t least_effort = 700'000;
    return least_effort * std::clamp<std::size_t>(lines / unwieldy_lines, 1, 5);
  }

  // A plan gets more tries the more often it has failed with new dice.
  std::size_t pick_plan() {
    constexpr std::uint64_t doubt = 50;
    std::vector<std::uint64_t> weights(plans_.size());
    std::ranges::transform(plans_, weights.begin(), [](const PlanTally& plan) {
      return Rate::one * (plan.failures + 1) / (plan.tries + doubt);
    });
    return dice_.weighted(weights);
  }

  std::optional<Shrinker::Rolled> roll() {
    const std::size_t picked = pick_plan();
    const bool is_known = plans_[picked].seed.has_value();
    const std::uint64_t seed = is_known ? *plans_[picked].seed : any_seed();
    const auto found = parents_.find(seed);
    const bool has_parent = found != parents_.end();
    Rolling child =
        has_parent ? found->second.rolling : Rolling{{.plan_seed = seed, .dice_seed = seed}};
    // Some failures need the very luck of their dice.
    const bool keeps_dice = is_known && dice_.below(8) == 0;
    if (!keeps_dice) roll_anew(child);
    thin(child);

    auto rolled = shrinker_.roll(child.reroll, lines_of(child),
                                 has_parent ? std::optional(found->second.steps) : std::nullopt);
    ++plans_[picked].tries;
    if (!rolled) return std::nullopt;
    plans_[picked].failures += keeps_dice ? 0 : 1;
    if (!is_known) plans_.push_back({seed});
    if (!has_parent || rolled->lines < found->second.lines)
      parents_[seed] = {std::move(child), rolled->lines, rolled->steps};
    return rolled;
  }

  std::uint64_t any_seed() { return dice_.below(std::uint64_t{1} << 53); }
  std::int64_t noise_seed() { return dice_.between(1, largest_noise_seed); }

  void roll_anew(Rolling& rolling) {
    rolling.reroll.dice_seed = any_seed();
    for (auto& line : rolling.noise_seeds) line.second = noise_seed();
  }

  // Some tries change little, for failures that need much. Others leave out nearly all.
  void thin(Rolling& rolling) {
    Reroll& reroll = rolling.reroll;
    const Rate boldness = percent(dice_.between(10, 100));
    const auto lower = [&](Rate& share, std::int64_t least_percent) {
      if (dice_.chance(boldness) && dice_.below(2) == 0)
        share.millionths = share.millionths * dice_.between(least_percent, 100) / 100;
    };
    lower(reroll.fault_phase, 30);
    lower(reroll.operations, 30);
    lower(reroll.timed_faults, 0);
    std::erase_if(rolling.noise_seeds, [&](const auto&) { return dice_.below(4) == 0; });

    const Kinds before = reroll.unrolled;
    for (const KindInfo& kind : all_kinds) {
      if (kind.kind != Kind::fault_phase && dice_.chance(boldness))
        reroll.unrolled.set(place(kind.kind));
    }
    for (const auto& [stream, kinds] : noises_) {
      const bool was_rolled = (kinds & reroll.unrolled & ~before).any();
      if (was_rolled && dice_.below(2) == 0) rolling.noise_seeds[stream] = noise_seed();
    }
  }

  static std::vector<Decision> lines_of(const Rolling& rolling) {
    std::vector<Decision> lines;
    lines.reserve(rolling.noise_seeds.size());
    for (const auto& [stream, seed] : rolling.noise_seeds) {
      lines.push_back({stream, 0, {.number = seed}});
    }
    return lines;
  }

  Shrinker& shrinker_;
  std::vector<PlanTally>& plans_;
  Dice dice_;
  std::map<std::string, Kinds> noises_;  ///< The lines that this world could have, and their kinds.
  std::map<std::uint64_t, Parent> parents_;  ///< By the seed of their plan.
};

}  // namespace

void restart(Shrinker& shrinker) {
  // Runs of programs are too slow for this.
  if (shrinker.world().has_programs) return;
  // Shrinking a far longer run would take most of the budget.
  constexpr std::size_t most_times_as_long = 4;
  const auto shortest = Restarter(shrinker).shortest_failure();
  if (shortest && shortest->lines <= most_times_as_long * shrinker.lines())
    shrinker.take_detour(shortest->draft);
}

void restart_while_long(Shrinker& shrinker) {
  if (shrinker.lines() > unwieldy_lines && shrinker.is_worth_another_go(restart_while_long))
    restart(shrinker);
}

}  // namespace derail::detail

// In a system that timers drive, deleting one decision moves every later step, so the simpler case
// seldom fails. But a case close to it often does. These passes cut a case at random, vary what is
// left, and try that, many times over.

#include <derail/sim/shrink/internal/cues.hpp>
#include <derail/sim/shrink/internal/mutator.hpp>
#include <derail/sim/shrink/internal/shrinker.hpp>

#include <algorithm>
#include <array>

namespace derail::detail {
namespace {

using Cut = Mutator::Cut;

/// What is done to a case after a cut.
enum class Repair { none, vary, follow_cues };

/// A kind of attempt, and how well it has paid lately.
struct Tactic {
  Cut cut;
  Repair repair;
  std::uint64_t share;  ///< Its share of the attempts while nothing is known.
  std::uint64_t runs = 0;
  std::uint64_t gain = 0;  ///< In thousandths of the lines that there were.

  [[nodiscard]] std::uint64_t weight() const {
    constexpr std::uint64_t doubt = 50;
    return share + 2 * share * gain / (runs + doubt);
  }

  void note(std::uint64_t gained, std::uint64_t cost) {
    constexpr std::uint64_t memory = 100;
    gain += gained;
    runs += cost;
    if (runs < memory) return;
    runs /= 2;
    gain /= 2;
  }
};

constexpr auto all_tactics = std::to_array<Tactic>({
    {Cut::between_alike, Repair::none, 10},
    {Cut::between_alike, Repair::vary, 10},
    {Cut::between_alike, Repair::follow_cues, 20},
    {Cut::stretch, Repair::none, 5},
    {Cut::stretch, Repair::vary, 10},
    {Cut::stretch, Repair::follow_cues, 10},
    {Cut::faults, Repair::none, 10},
    {Cut::faults, Repair::vary, 20},
    {Cut::faults, Repair::follow_cues, 10},
    {Cut::operations, Repair::none, 20},
    {Cut::operations, Repair::vary, 10},
    {Cut::operations, Repair::follow_cues, 3},
    {Cut::noise, Repair::none, 20},
    {Cut::noise, Repair::vary, 10},
    {Cut::noise, Repair::follow_cues, 10},
    {Cut::group, Repair::none, 10},
    {Cut::group, Repair::vary, 10},
    {Cut::group, Repair::follow_cues, 5},
    {Cut::fold_noise, Repair::none, 10},
    {Cut::fold_noise, Repair::follow_cues, 10},
    {Cut::nothing, Repair::vary, 20},
});

// Ends after `patience` runs that save hardly a line, or once only `enough` lines are left.
// It walks on from any case that fails alike and is hardly longer than the best. That drifts to the
// cases with the most failing neighbours, which are those that bear cutting best.
void search(Shrinker& shrinker, bool folds, std::uint64_t patience, std::size_t enough) {
  constexpr std::size_t slack = 2, most_changes = 3;
  if (shrinker.lines() <= enough) return;
  std::vector<Tactic> tactics(all_tactics.begin(), all_tactics.end());
  std::erase_if(tactics, [&](const Tactic& one) { return one.cut == Cut::fold_noise && !folds; });
  std::vector<std::uint64_t> weights(tactics.size());
  Mutator mutator(shrinker.world(), shrinker.draws_of(shrinker.best()), shrinker.effort());
  Draft here = pinned(with_fault_phase(shrinker.best()));
  Cues cues(shrinker, here);
  std::size_t lines_to_beat = shrinker.lines();
  for (std::uint64_t spent = 0; spent < patience && shrinker.lines() > enough;) {
    std::ranges::transform(tactics, weights.begin(), &Tactic::weight);
    Tactic& tactic = tactics[mutator.dice.weighted(weights)];
    const std::size_t lines = shrinker.lines();
    const std::uint64_t runs = shrinker.runs();
    std::optional<Draft> next;
    if (auto mutant = mutator.cut(here, tactic.cut)) {
      const bool follows = tactic.repair == Repair::follow_cues;
      const bool varies = tactic.repair == Repair::vary || (follows && mutator.dice.below(2) == 0);
      for (auto left = varies ? mutator.dice.spread(1, most_changes) : 0; left > 0; --left) {
        mutator.vary(*mutant);
      }
      if (!follows || cues.follow(*mutant, mutator)) next = shrinker.gamble(mutant->draft);
    }
    const std::uint64_t cost = std::max<std::uint64_t>(shrinker.runs() - runs, 1);
    tactic.note(1000 * (lines - shrinker.lines()) / lines, cost);
    spent += cost;
    if (is_clearly_fewer(shrinker.lines(), lines_to_beat)) {
      lines_to_beat = shrinker.lines();
      spent = 0;
    }
    if (next && complexity_of(*next).lines <= shrinker.lines() + slack) {
      here = pinned(with_fault_phase(std::move(*next)));
      cues = Cues(shrinker, here);
    }
  }
}

// Takes turns at searching near the best case and starting anew, until `rounds` bring nothing.
void search_and_restart(Shrinker& shrinker, int rounds, std::size_t enough) {
  constexpr std::size_t patience = 800;
  for (int left = rounds; left > 0 && shrinker.lines() > enough; --left) {
    const std::size_t before = shrinker.lines();
    restart(shrinker);
    search(shrinker, true, patience, enough);
    if (is_clearly_fewer(shrinker.lines(), before)) left = rounds + 1;
  }
}

// A case with more lines is too long to read.
constexpr std::size_t long_lines = 14;

}  // namespace

void search_briefly(Shrinker& shrinker) {
  constexpr std::size_t patience = 500;
  if (shrinker.lines() > unwieldy_lines && shrinker.is_worth_another_go(search_briefly))
    search(shrinker, false, patience, long_lines);
}

void search_while_long(Shrinker& shrinker) {
  constexpr int rounds = 5;
  if (shrinker.lines() > unwieldy_lines && shrinker.is_worth_another_go(search_while_long))
    search_and_restart(shrinker, rounds, unwieldy_lines);
}

void search_before_lowering(Shrinker& shrinker) {
  constexpr std::size_t patience = 400;
  if (shrinker.lines() > long_lines && shrinker.is_worth_another_go(search_before_lowering))
    search(shrinker, true, patience, few_lines);
}

void search_last(Shrinker& shrinker) {
  constexpr std::size_t patience_for_a_line = 150;
  constexpr int rounds = 4;
  if (shrinker.lines() <= few_lines || !shrinker.is_worth_another_go(search_last)) return;
  const std::size_t excess = std::min(shrinker.lines(), long_lines) - few_lines;
  search(shrinker, true, patience_for_a_line * excess, few_lines);
  search_and_restart(shrinker, rounds, long_lines);
}

// A few of the draws that a line of noise rolls may be all that matters, and they tell more.
void spell_out_noise(Shrinker& shrinker) {
  if (std::ranges::none_of(shrinker.decisions(), is_noise_line) ||
      !shrinker.is_worth_another_go(spell_out_noise))
    return;
  Draft spelt = without(shrinker.best(), [](const Decision& decision) {
    return is_noise_line(decision) || is_noise(decision);
  });
  std::ranges::copy_if(shrinker.draws_of(shrinker.best()), std::back_inserter(spelt.decisions),
                       is_noise);
  shrinker.take_detour(spelt);
}

}  // namespace derail::detail

// Passes that shrink the values of Node::draw, by the shrinks that their generators offer.

#include <derail/sim/shrink/internal/edits.hpp>
#include <derail/sim/shrink/internal/shrinker.hpp>
#include <derail/sim/world/values/generated_value.hpp>

#include <algorithm>
#include <bit>

namespace derail::detail {
namespace {

Draft with_value(Draft draft, std::size_t position, const GeneratedOutcome& value) {
  draft.decisions[position].outcome.what = value.text();
  return draft;
}

// Only a run can ask the generator.
bool is_past_last_shrink(Shrinker& shrinker, const Draft& draft, std::size_t position) {
  return std::ranges::any_of(shrinker.unused_in(draft), [&](const UnusedDecision& unused) {
    return unused.position == position &&
           (unused.misfit.empty() || unused.misfit == GeneratedValue::no_such_shrink);
  });
}

// As RapidCheck does, this takes the first shrink that still fails.
bool shrink_once(Shrinker& shrinker, std::size_t position) {
  std::optional<Recipe> recipe = recipe_of(shrinker.decisions()[position]);
  if (!recipe) return false;
  std::uint32_t& shrink = recipe->shrinks.emplace_back(0);
  for (shrinker.renew_effort(); !shrinker.is_out_of_effort(); ++shrink) {
    const Draft draft = with_value(shrinker.best(), position, {.recipe = recipe});
    if (shrinker.attempt(draft, Matching::by_index)) return true;
    // Asking costs a run, so it is done ever more rarely.
    if (std::has_single_bit(shrink + 1) && is_past_last_shrink(shrinker, draft, position)) break;
  }
  return false;
}

}  // namespace

void shrink_generated_values(Shrinker& shrinker) {
  for (std::size_t position = 0; position < shrinker.size();) {
    if (!shrink_once(shrinker, position)) ++position;
  }
}

void drop_recipes(Shrinker& shrinker) {
  for (std::size_t position = 0; position < shrinker.size(); ++position) {
    const Decision& decision = shrinker.decisions()[position];
    if (!recipe_of(decision)) continue;
    const GeneratedOutcome bare{.shown = GeneratedOutcome::parse(decision.outcome.what).shown};
    shrinker.attempt(with_value(shrinker.best(), position, bare), Matching::by_index);
  }
}

}  // namespace derail::detail

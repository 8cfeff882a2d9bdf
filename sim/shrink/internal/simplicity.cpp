#include <derail/sim/engine/text.hpp>
#include <derail/sim/shrink/internal/edits.hpp>
#include <derail/sim/shrink/internal/simplicity.hpp>
#include <derail/sim/world/faults/internal/fault_step.hpp>

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <unordered_set>

namespace derail::detail {
namespace {

// Two for each power of ten, and one for each digit that a reader must take in. Times count as
// written in milliseconds, so 20ms beats 12ms, which beats 1s and 0.003ms.
std::uint64_t clutter_of(Duration duration) {
  constexpr std::uint64_t millisecond_digits = 7;
  std::uint64_t digits = 0, zeros = 0;
  for (auto rest = std::abs(duration.count()); rest > 0; rest /= 10, ++digits) {
    if (zeros == digits && rest % 10 == 0) ++zeros;
  }
  if (digits == 0) return 0;
  digits = std::max(digits, millisecond_digits);
  return 2 * digits + (digits - zeros);
}

// A stream or a word is more to take in than the digits of any one time.
constexpr std::uint64_t clutter_of_a_stream = 64, clutter_of_a_word = 64;
constexpr std::size_t oddness_of_a_set_time = 1, oddness_of_an_error = 2, oddness_of_a_script = 2;
// A generator may offer shrinks for ever.
constexpr std::size_t most_shrinks = 1000;

void add(Complexity& total, const Decision& decision) {
  const Outcome& outcome = decision.outcome;
  const KindInfo& kind = kind_of_stream(decision.stream);
  total.lines += kind.category == Category::noise ? lines_of_noise : 1;
  const __int128_t number = outcome.number.value_or(0);
  (kind.category == Category::parameter ? total.world : total.magnitude) +=
      std::max(number, -number);
  if (kind.category == Category::timed_fault || kind.category == Category::noise)
    total.oddness += oddness_of_a_set_time;
  if (const NamedOutcome* const named = outcome.what.empty() ? nullptr : named_outcome(decision)) {
    if (named->strike == Strike::error) total.oddness += oddness_of_an_error;
    total.magnitude += named - kind.outcomes.data();
  } else if (const std::optional<Recipe> recipe = recipe_of(decision)) {
    total.shrinks_left += 1 + most_shrinks - std::min(most_shrinks, recipe->shrinks.size());
  } else {
    total.clutter += clutter_of_a_word * std::ranges::count(outcome.what, ' ');
  }
  total.clutter += std::uint64_t{2} * std::bit_width(decision.index);
  total.magnitude += decision.index;
  const auto at = outcome.at ? std::optional(outcome.at->time_since_epoch()) : std::nullopt;
  for (const std::optional<Duration>& part : {at, outcome.amount, outcome.length}) {
    if (!part) continue;
    total.clutter += clutter_of_a_word + clutter_of(*part);
    total.magnitude += std::abs(part->count());
  }
  (total.text.second += decision.stream) += outcome.what;
}

}  // namespace

Complexity complexity_of(const Draft& draft) {
  Complexity total;
  for (const auto& [key, value] : draft.settings) {
    const std::size_t steps = key == script_key ? steps_of(value).size() : 0;
    total.lines += std::max<std::size_t>(1, steps);
    total.oddness += oddness_of_a_script * steps;
  }
  std::unordered_set<std::string_view> streams;
  for (const Decision& decision : draft.decisions) {
    add(total, decision);
    streams.insert(decision.stream);
  }
  total.clutter += clutter_of_a_stream * streams.size();
  total.text.first = total.text.second.size();
  return total;
}

}  // namespace derail::detail

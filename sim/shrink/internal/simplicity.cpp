#include <derail/sim/engine/text.hpp>
#include <derail/sim/shrink/internal/edits.hpp>
#include <derail/sim/shrink/internal/simplicity.hpp>
#include <derail/sim/world/faults/internal/fault_step.hpp>

#include <algorithm>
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

void add(Complexity& total, const Decision& decision) {
  const Outcome& outcome = decision.outcome;
  const auto number = static_cast<std::uint64_t>(std::abs(outcome.number.value_or(0)));
  (is_parameter(decision) ? total.world : total.magnitude) += number;
  total.words += std::ranges::count(outcome.what, ' ');
  total.timed_faults += is_timed_fault(decision) ? 1 : 0;
  total.indexes += decision.index;
  const auto at = outcome.at ? std::optional(outcome.at->time_since_epoch()) : std::nullopt;
  for (const std::optional<Duration>& part : {at, outcome.amount, outcome.length}) {
    if (!part) continue;
    ++total.words;
    total.clutter += clutter_of(*part);
    total.magnitude += std::abs(part->count());
  }
  (total.names += decision.stream) += outcome.what;
}

}  // namespace

Complexity complexity_of(const Draft& draft) {
  Complexity total;
  for (const auto& [key, value] : draft.settings) {
    total.settings += key == script_key ? std::max<std::size_t>(1, steps_of(value).size()) : 1;
  }
  total.entries = total.settings + draft.decisions.size();
  std::unordered_set<std::string_view> streams;
  for (const Decision& decision : draft.decisions) {
    add(total, decision);
    streams.insert(decision.stream);
  }
  total.streams = streams.size();
  total.name_length = total.names.size();
  return total;
}

}  // namespace derail::detail

// Passes that make the world smaller: its script, its parameters, and the nodes that take part.

#include <derail/sim/engine/text.hpp>
#include <derail/sim/shrink/internal/edits.hpp>
#include <derail/sim/shrink/internal/shrinker.hpp>
#include <derail/sim/world/faults/internal/fault_step.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace derail::detail {
namespace {

// Tries the fault without each run of `length` nodes in its lists. True if one worked.
bool drop_nodes(Shrinker& shrinker, std::size_t position, std::size_t length) {
  const std::string what = shrinker.decisions()[position].outcome.what;
  const auto words = split(what, " ");
  for (std::size_t begin = 0; begin < words.size(); begin += length) {
    std::vector<std::string_view> kept;
    for (std::size_t i = 0; i < words.size(); ++i) {
      const bool dropped =
          i >= begin && i < begin + length && shrinker.world().node(words[i]) != nullptr;
      if (!dropped) kept.push_back(words[i]);
    }
    Draft draft = shrinker.best();
    draft.decisions[position].outcome.what = joined(kept, " ");
    if (shrinker.attempt(draft)) return true;
  }
  return false;
}

bool move_node(Shrinker& shrinker, const std::string& from, const std::string& to) {
  const Draft swapped = renamed(shrinker.best(), {{from, to}, {to, from}});
  if (shrinker.attempt(swapped)) return true;
  const auto is_at_a_call = [](const Decision& decision) {
    const Roll roll = kind_of_stream(decision.stream).roll;
    return roll == Roll::call_fault || roll == Roll::call_latency;
  };
  if (std::ranges::any_of(shrinker.decisions(), is_at_a_call)) {
    // A node may have a store of its own, and call it only once it has been given the work.
    std::vector<Decision> draws = shrinker.draws_of(shrinker.best());
    std::ranges::move(shrinker.draws_of(swapped), std::back_inserter(draws));
    if (shrinker.attempt(renamed(shrinker.best(), swap_of(from, to, draws)))) return true;
  }
  return shrinker.attempt(renumbered(renamed(shrinker.best(), {{from, to}}), is_timed));
}

}  // namespace

// A script's steps become decisions, which the other passes know how to shrink. Other settings
// stay as the user set them: under different ones, the same law could break for another reason.
void simplify_script(Shrinker& shrinker) {
  const auto setting = shrinker.best().settings.find(script_key);
  if (setting == shrinker.best().settings.end()) return;
  const std::string script = setting->second;
  std::vector<std::string_view> steps = steps_of(script);
  Draft listed = shrinker.best();
  listed.settings.erase(std::string(script_key));
  const std::string stream = fmt::format("{}/{}", info_of(Kind::timed_fault).family, script_key);
  for (std::uint32_t index = 0; index < steps.size(); ++index) {
    listed.decisions.push_back({stream, index, parse_outcome(steps[index])});
  }
  if (shrinker.attempt(listed)) return;
  for (std::size_t step = steps.size(); step-- > 0;) {
    std::vector<std::string_view> fewer = steps;
    fewer.erase(fewer.begin() + static_cast<std::ptrdiff_t>(step));
    Draft draft = shrinker.best();
    draft.settings[std::string(script_key)] = joined(fewer, "; ");
    if (shrinker.attempt(draft)) steps = fewer;
  }
}

void lower_parameters(Shrinker& shrinker) {
  const Draft parameters = without(shrinker.best(), std::not_fn(is_parameter));
  for (const Decision& parameter : parameters.decisions) {
    const auto is_it = [&](const Decision& decision) {
      return decision.stream == parameter.stream;
    };
    if (shrinker.attempt(without(shrinker.best(), is_it)) || !parameter.outcome.number) continue;
    lower_number(*parameter.outcome.number, [&](std::int64_t lower) {
      Draft draft = shrinker.best();
      for (Decision& decision : draft.decisions) {
        if (is_it(decision)) decision.outcome.number = lower;
      }
      return shrinker.attempt(draft);
    });
  }
}

void shorten_cuts(Shrinker& shrinker) {
  for (std::size_t position = 0; position < shrinker.size(); ++position) {
    std::size_t length = std::ranges::count(shrinker.decisions()[position].outcome.what, ' ') / 2;
    while (length > 0 && position < shrinker.size() &&
           is_timed_fault(shrinker.decisions()[position])) {
      if (!drop_nodes(shrinker, position, length)) length /= 2;
    }
  }
}

// Once only the first nodes take part, a parameter that counts them can fall.
void move_to_earlier_nodes(Shrinker& shrinker) {
  constexpr int most_tries = 6;
  std::set<std::string, std::less<>> named;
  for (const Decision& decision : shrinker.decisions()) {
    for (const std::string_view word : words_of(decision)) named.emplace(word);
  }
  const std::vector<WorldFacts::NodeFacts> nodes = shrinker.world().nodes;
  for (auto later = nodes.begin(); later != nodes.end(); ++later) {
    if (!named.contains(later->name)) continue;
    int tries = 0;
    for (auto earlier = nodes.begin(); earlier != later && tries < most_tries; ++earlier) {
      if (earlier->first_peer != later->first_peer) continue;
      if (move_node(shrinker, later->name, earlier->name)) break;
      ++tries;
    }
  }
}

}  // namespace derail::detail

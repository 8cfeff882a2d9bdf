// Passes for a draft from which no one decision can go. Often a decision matters only because it
// makes another one land in the right place, so these delete one and aim the others anew.

#include <derail/sim/engine/dice.hpp>
#include <derail/sim/engine/text.hpp>
#include <derail/sim/shrink/internal/edits.hpp>
#include <derail/sim/shrink/internal/shrinker.hpp>

#include <algorithm>
#include <utility>

namespace derail::detail {
namespace {

constexpr std::size_t instants_each_way = 5;

// The instants of a run that lie around `time`, nearest first.
std::vector<Time> instants_near(const std::vector<Time>& instants, Time time) {
  const std::size_t middle = std::ranges::lower_bound(instants, time) - instants.begin();
  std::vector<Time> near;
  for (std::size_t distance = 0; distance < instants_each_way; ++distance) {
    if (distance < middle) near.push_back(instants[middle - distance - 1]);
    if (middle + distance < instants.size()) near.push_back(instants[middle + distance]);
  }
  return near;
}

bool has_address(const Draft& draft, const std::string& stream, std::uint32_t index) {
  return std::ranges::any_of(draft.decisions, [&](const Decision& decision) {
    return decision.index == index && decision.stream == stream;
  });
}

// Drafts in which one decision is aimed a little differently.
std::vector<Draft> reaimed(const Draft& base, std::size_t position,
                           const std::vector<Time>& instants) {
  const Decision& decision = base.decisions[position];
  const Outcome& outcome = decision.outcome;
  std::vector<Draft> drafts;
  const auto copy = [&]() -> Decision& { return drafts.emplace_back(base).decisions[position]; };

  if (outcome.at) {
    for (const Time instant : instants_near(instants, *outcome.at)) {
      copy().outcome.at = instant;
      drafts.push_back(warped(base, *outcome.at, instant));
    }
  } else if (is_drawn(decision)) {
    for (const std::int64_t step : {-1, 1, -2, 2, -3}) {
      const auto index =
          static_cast<std::uint32_t>(std::max<std::int64_t>(0, decision.index + step));
      if (!has_address(base, decision.stream, index)) copy().index = index;
    }
  }
  // One longer outage or delay may do the work of two. A parameter's limits are not known here.
  for (const auto part : {&Outcome::length, &Outcome::amount}) {
    if (!(outcome.*part) ||
        !(part == &Outcome::length || category_of(decision) == Category::latency))
      continue;
    for (const Duration longer :
         {*(outcome.*part) + 1ms, *(outcome.*part) * 2, *(outcome.*part) * 5}) {
      if (longer <= 1s) copy().outcome.*part = longer;
    }
  }
  return drafts;
}

bool repair(Shrinker& shrinker, const Draft& base) {
  const std::vector<Time> instants = shrinker.survey(base).instants;
  for (std::size_t position = base.decisions.size();
       position-- > 0 && !shrinker.is_out_of_effort();) {
    for (const Draft& draft : reaimed(base, position, instants)) {
      if (shrinker.attempt(draft, Matching::by_index)) return true;
    }
  }
  return false;
}

// What an operation sent is gone with it, so later messages and calls have lower indexes.
Draft with_lower_indexes(Draft draft, Time from) {
  for (Decision& decision : draft.decisions) {
    if (is_drawn(decision) && decision.taken_at >= from && decision.index > 0) --decision.index;
  }
  return draft;
}

bool delete_one(Shrinker& shrinker, std::size_t position) {
  const Decision gone = shrinker.decisions()[position];
  const Draft base = without(shrinker.best(), position);
  if (shrinker.attempt(with_lower_indexes(base, time_of(gone)), Matching::by_index)) return true;
  for (std::size_t other = 0; other < position && !shrinker.is_out_of_effort(); ++other) {
    if (shrinker.attempt(without(base, other))) return true;
  }
  return repair(shrinker, base);
}

bool is_delay(const Decision& decision) { return category_of(decision) == Category::latency; }

// The time that a delay took goes to a nearby delay, or is taken out of the run.
bool absorb(Shrinker& shrinker, std::size_t position) {
  constexpr std::size_t reach = 8;
  const Decision gone = shrinker.decisions()[position];
  const Duration least = latencies_of(kind_of_stream(gone.stream), shrinker.world()).least;
  const Duration extra = std::max(0ns, *gone.outcome.amount - least);
  const Draft base = without(shrinker.best(), position);
  const Time end = gone.taken_at + *gone.outcome.amount;
  if (shrinker.attempt(warped(base, end, end - extra), Matching::by_index)) return true;
  for (std::size_t other = position - std::min(position, reach);
       other < std::min(base.decisions.size(), position + reach); ++other) {
    if (!is_delay(base.decisions[other])) continue;
    Draft draft = base;
    *draft.decisions[other].outcome.amount += extra;
    if (shrinker.attempt(draft, Matching::by_index)) return true;
  }
  return false;
}

// A detail is about a node, a call of a node, or a file. Gives "" for all but the last.
std::string_view file_of(const Decision& decision, const WorldFacts& world) {
  if (category_of(decision) != Category::detail) return {};
  const auto names = split(decision.stream, "/");
  return names.size() > 3 && world.node(names[2]) == nullptr ? names[2] : std::string_view();
}

// The files about which `draws` ask what `decision` decides of its own, in order.
std::vector<std::string> files_like(const Decision& decision, const std::vector<Decision>& draws,
                                    const WorldFacts& world) {
  const std::string own(file_of(decision, world));
  std::vector<std::string> files;
  for (Decision draw : draws) {
    const std::string file(file_of(draw, world));
    if (file.empty() || std::ranges::count(files, file) > 0) continue;
    rename(draw, {{file, own}});
    if (draw.stream == decision.stream) files.push_back(file);
  }
  return files;
}

// Where a decision's file is gone, the last file that there is stands for the last that there was.
Renaming files_in_place(Shrinker& shrinker, const Draft& draft,
                        const std::vector<Decision>& before) {
  const WorldFacts& world = shrinker.world();
  const std::vector<Decision> after = shrinker.draws_of(draft);
  Renaming names;
  for (const Decision& decision : draft.decisions) {
    if (file_of(decision, world).empty() ||
        std::ranges::count(after, decision.stream, &Decision::stream) > 0)
      continue;
    const auto were = files_like(decision, before, world), are = files_like(decision, after, world);
    for (std::size_t back = 1; back <= std::min(were.size(), are.size()); ++back) {
      names.emplace(were[were.size() - back], are[are.size() - back]);
    }
  }
  return names;
}

bool delete_operations_and_rename(Shrinker& shrinker, std::size_t count,
                                  const std::vector<Decision>& draws) {
  const std::size_t operations = std::ranges::count_if(shrinker.decisions(), is_operation);
  for (std::size_t first = 0; first + count <= operations && !shrinker.is_out_of_effort();
       ++first) {
    std::size_t seen = 0;
    const Draft draft = without(shrinker.best(), [&](const Decision& decision) {
      if (!is_operation(decision)) return false;
      ++seen;
      return seen > first && seen <= first + count;
    });
    const Renaming names = files_in_place(shrinker, draft, draws);
    if (!names.empty() && shrinker.attempt(renamed(draft, names))) return true;
  }
  return false;
}

}  // namespace

// A chain of delays and waiting operations often matters only for the time that it adds up to.
void absorb_delays(Shrinker& shrinker) {
  for (std::size_t position = shrinker.size(); position-- > 0 && !shrinker.is_out_of_effort();) {
    if (position >= shrinker.size()) continue;
    if (shrinker.attempt(without(pinned(shrinker.best()), position))) continue;
    if (is_delay(shrinker.decisions()[position])) absorb(shrinker, position);
  }
}

void delete_and_repair(Shrinker& shrinker) {
  if (std::ranges::count_if(shrinker.decisions(), is_jitter) > 1 &&
      repair(shrinker, without(shrinker.best(), is_jitter))) {
    return;
  }
  shrinker.renew_effort();
  for (std::size_t position = shrinker.size(); position-- > 0 && !shrinker.is_out_of_effort();) {
    if (position < shrinker.size()) delete_one(shrinker, position);
  }
}

// A log's file is often named for its first record, so fewer operations give it another name.
void delete_and_rename_files(Shrinker& shrinker) {
  const auto names_a_file = [&](const Decision& decision) {
    return !file_of(decision, shrinker.world()).empty();
  };
  if (std::ranges::none_of(shrinker.decisions(), names_a_file)) return;
  std::vector<Decision> draws = shrinker.draws_of(shrinker.best());
  for (const std::size_t count : {12, 8, 6, 4, 3, 2, 1}) {
    while (delete_operations_and_rename(shrinker, count, draws)) {
      draws = shrinker.draws_of(shrinker.best());
    }
  }
}

// Walks among drafts that fail alike and are no longer, and tries deletions from each. The dice
// are fixed, so the walk is the same each time.
void wander(Shrinker& shrinker) {
  constexpr std::size_t short_enough = 4;
  constexpr std::size_t most_steps_per_decision = 200;
  const std::size_t size = shrinker.size();
  if (size <= short_enough) return;
  Dice dice(hash_name("wander"), size);
  Draft here = shrinker.best();
  std::vector<Time> instants = shrinker.survey(here).instants;
  for (std::size_t step = 0; step < most_steps_per_decision * size && !shrinker.is_out_of_effort();
       ++step) {
    const std::vector<Draft> moves = reaimed(here, dice.below(size), instants);
    if (moves.empty()) continue;
    std::optional<Draft> next =
        shrinker.explore(moves[dice.below(moves.size())], Matching::by_index);
    if (shrinker.size() < size) return;
    if (!next || next->decisions.size() != size) continue;
    here = std::move(*next);
    for (std::size_t position = 0; position < size; ++position) {
      shrinker.attempt(without(here, position), Matching::by_index);
      if (shrinker.size() < size) return;
    }
    instants = shrinker.survey(here).instants;
  }
}

}  // namespace derail::detail

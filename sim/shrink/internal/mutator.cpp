#include <derail/sim/engine/text.hpp>
#include <derail/sim/shrink/internal/mutator.hpp>
#include <derail/sim/shrink/internal/simplicity.hpp>
#include <derail/sim/source/internal/noise.hpp>

#include <algorithm>
#include <set>

namespace derail::detail {
namespace {

bool has_seed(const Decision& decision) {
  const Category category = category_of(decision);
  return category == Category::seed || category == Category::noise;
}

std::vector<std::size_t> positions_of(const Draft& draft, const auto& filter) {
  std::vector<std::size_t> positions;
  for (std::size_t position = 0; position < draft.decisions.size(); ++position) {
    if (filter(draft.decisions[position])) positions.push_back(position);
  }
  return positions;
}

Duration span_of(const Draft& draft) {
  Time last{};
  for (const Decision& decision : draft.decisions) last = std::max(last, time_of(decision));
  return last.time_since_epoch();
}

}  // namespace

Mutator::Mutator(WorldFacts world, const std::vector<Decision>& draws, std::uint64_t seed)
    : dice(hash_name("mutator"), seed), world_(std::move(world)) {
  std::set<std::string_view> streams;
  for (const Decision& draw : draws) {
    const KindInfo& kind = kind_of_stream(draw.stream);
    if (kind.category == Category::seed) seeds_.push_back(draw);
    if (kind.roll == Roll::call_latency && streams.insert(draw.stream).second)
      calls_.push_back(draw);
  }
}

std::optional<Mutator::Mutant> Mutator::cut(const Draft& draft, Cut how) {
  switch (how) {
    case Cut::between_alike: return cut_between_alike(draft);
    case Cut::stretch: return cut_stretch(draft);
    case Cut::faults: return cut_some(draft, is_fault);
    case Cut::operations: return cut_some(draft, is_operation);
    case Cut::noise: {
      const bool of_delays = dice.below(2) == 0;
      return cut_some(draft, [&](const Decision& decision) {
        return of_delays ? is_jitter(decision) : is_noise(decision);
      });
    }
    case Cut::group: return cut_group(draft);
    case Cut::fold_noise: return fold_noise(draft);
    case Cut::nothing: break;
  }
  return Mutant{draft, Time(dice.between(0ns, span_of(draft)))};
}

// A system is often in a like state before two like faults, but for which node has which role. So
// the later fault takes the place of the earlier one, and its node that of the earlier one's.
std::optional<Mutator::Mutant> Mutator::cut_between_alike(const Draft& draft) {
  const auto alike = positions_of(draft, dice.below(4) == 0 ? is_operation : is_fault);
  if (alike.size() < 2) return std::nullopt;
  const std::int64_t last = std::ssize(alike) - 1;
  const std::int64_t first = dice.below(2) == 0 ? 0 : dice.between(0, last - 1);
  const Decision& earlier = draft.decisions[alike[first]];
  const Decision& later = draft.decisions[alike[dice.between(first + 1, last)]];
  // What led up to the later one comes with it.
  const Duration lead = std::min(some_time(draft), time_of(earlier).time_since_epoch());
  if (time_of(later) <= time_of(earlier)) return std::nullopt;
  Mutant mutant = spliced(draft, time_of(earlier) - lead, time_of(later) - lead);
  if (dice.below(4) != 0) {
    swap(mutant.draft, subject_of(earlier, world_), subject_of(later, world_),
         [&](const Decision& decision) { return time_of(decision) >= mutant.from; });
  }
  return mutant;
}

std::optional<Mutator::Mutant> Mutator::cut_stretch(const Draft& draft) {
  const Duration span = span_of(draft);
  if (span < 2ms) return std::nullopt;
  const Duration length = dice.spread(span / 32 + 1ns, span);
  const Duration latest = dice.below(2) == 0 ? span - length : (span - length) / 8;
  const Time from(dice.between(0ns, latest));
  // A round shift keeps the phase of periodic timers.
  const Duration unit = length >= 100ms && dice.below(2) == 0 ? 100ms : 1ms;
  return spliced(draft, from, from + std::max(unit, length / unit * unit));
}

Mutator::Mutant Mutator::spliced(const Draft& draft, Time from, Time to) {
  const bool keeps_lasting = dice.below(4) != 0;
  Draft rest = without(draft, [&](const Decision& decision) {
    const Time time = time_of(decision);
    if (time < from || time >= to || shapes_the_world(decision) || has_seed(decision)) return false;
    return !keeps_lasting || time + decision.outcome.length.value_or(0ns) <= to;
  });
  // Matching by time trusts the count of draws, which the gap would upset.
  std::map<std::string_view, std::uint32_t> gone;
  for (const Decision& decision : draft.decisions) {
    if (decision.taken_at >= from && decision.taken_at < to && is_noise(decision) &&
        !has_seed(decision))
      ++gone[decision.stream];
  }
  for (Decision& decision : rest.decisions) {
    const auto found = decision.taken_at >= to ? gone.find(decision.stream) : gone.end();
    if (found != gone.end()) decision.index -= std::min(decision.index, found->second);
  }
  return {warped(std::move(rest), to, from), from};
}

// Deletes some that follow each other, from one to all.
std::optional<Mutator::Mutant> Mutator::cut_some(const Draft& draft, const Filter& filter) {
  const auto positions = positions_of(draft, filter);
  if (positions.empty()) return std::nullopt;
  const std::int64_t all = std::ssize(positions);
  const std::int64_t count = dice.below(6) == 0 ? all : dice.spread(1, all);
  const auto gone = std::span(positions).subspan(dice.between(0, all - count), count);
  std::size_t position = 0;
  return Mutant{
      without(draft, [&](const Decision&) { return std::ranges::binary_search(gone, position++); }),
      time_of(draft.decisions[gone.front()])};
}

std::optional<Mutator::Mutant> Mutator::cut_group(const Draft& draft) {
  if (draft.decisions.empty()) return std::nullopt;
  const bool of_the_world = dice.below(4) == 0;
  const auto sample =
      pick(draft, [&](const Decision& other) { return shapes_the_world(other) == of_the_world; });
  if (!sample) return std::nullopt;
  const bool whole_kind = !of_the_world && dice.below(2) == 0;
  const auto group_of = [&](const Decision& decision) {
    return whole_kind ? noise_stream_of(decision.stream) : decision.stream;
  };
  const std::string group = group_of(draft.decisions[*sample]);
  return Mutant{without(draft, [&](const Decision& other) { return group_of(other) == group; })};
}

std::optional<Mutator::Mutant> Mutator::fold_noise(const Draft& draft) {
  const bool keeps_faults = dice.below(2) == 0;
  const auto folds = [&](const Decision& decision) {
    const KindInfo& kind = kind_of_stream(decision.stream);
    const bool is_long = kind.category == Category::latency &&
                         decision.outcome.amount > latencies_of(kind, world_).longest_usual;
    return can_be_noise(kind) && !(keeps_faults && is_long);
  };
  std::map<std::string, std::size_t> sizes;
  for (const Decision& decision : draft.decisions) {
    if (folds(decision)) ++sizes[noise_stream_of(decision.stream)];
  }
  std::erase_if(sizes, [](const auto& group) { return group.second <= lines_of_noise; });
  if (sizes.empty()) return std::nullopt;
  if (dice.below(2) == 0)
    sizes = {*std::next(sizes.begin(), dice.between(0, std::ssize(sizes) - 1))};
  Draft folded = without(draft, [&](const Decision& decision) {
    return sizes.contains(folds(decision) ? noise_stream_of(decision.stream) : decision.stream);
  });
  for (const auto& group : sizes) {
    folded.decisions.push_back({group.first, 0, {.number = some_seed()}});
  }
  return Mutant{std::move(folded)};
}

void Mutator::vary(Mutant& mutant) {
  constexpr std::array changes{&Mutator::swap_peers, &Mutator::reseed, &Mutator::shift,
                               &Mutator::shift,      &Mutator::resize, &Mutator::choose_anew};
  const std::size_t first = dice.below(changes.size());
  for (std::size_t tried = 0; tried < changes.size(); ++tried) {
    if ((this->*changes[(first + tried) % changes.size()])(mutant)) return;
  }
}

// Another node may have won an election, and all that follows must then be aimed at that one.
bool Mutator::swap_peers(Mutant& mutant) {
  const auto position = pick_after(mutant, is_fault);
  if (!position) return false;
  const Decision fault = mutant.draft.decisions[*position];
  const WorldFacts::NodeFacts* const one = world_.node(subject_of(fault, world_));
  std::vector<std::string> peers;
  for (const WorldFacts::NodeFacts& node : world_.nodes) {
    if (one != nullptr && &node != one && node.first_peer == one->first_peer)
      peers.push_back(node.name);
  }
  if (peers.empty()) return false;
  const std::string& other = peers[dice.below(peers.size())];
  const Time from = dice.below(2) == 0 ? mutant.from : time_of(fault);
  const bool later = dice.below(4) != 0;
  swap(mutant.draft, one->name, other,
       [&](const Decision& decision) { return (time_of(decision) >= from) == later; });
  return true;
}

bool Mutator::reseed(Mutant& mutant) {
  std::vector<Decision>& decisions = mutant.draft.decisions;
  if (const auto position = pick(mutant.draft, has_seed); position && dice.below(4) != 0) {
    decisions[*position].outcome.number = some_seed();
    return true;
  }
  if (seeds_.empty()) return false;
  Decision seed = seeds_[dice.below(seeds_.size())];
  seed.outcome.number = some_seed();
  std::erase_if(decisions, [&](const Decision& other) {
    return other.index == seed.index && other.stream == seed.stream;
  });
  decisions.push_back(std::move(seed));
  return true;
}

// Moves an operation or a fault in time, by itself or with all that follows.
bool Mutator::shift(Mutant& mutant) {
  const auto position = pick_after(mutant, is_timed);
  if (!position) return false;
  Decision& decision = mutant.draft.decisions[*position];
  const Time at = *decision.outcome.at;
  const Duration by = some_time(mutant.draft);
  const Time to = dice.below(2) == 0 ? at + by : std::max(Time{}, at - by);
  if (dice.below(2) == 0) {
    decision.outcome.at = decision.taken_at = to;
  } else {
    mutant.draft = warped(std::move(mutant.draft), at, to);
  }
  return true;
}

bool Mutator::resize(Mutant& mutant) {
  const auto position = pick_after(mutant, [](const Decision& decision) {
    return decision.outcome.length || is_fault_phase(decision);
  });
  if (!position) return false;
  Outcome& outcome = mutant.draft.decisions[*position].outcome;
  Duration& length = outcome.length ? *outcome.length : *outcome.amount;
  const Duration by = some_time(mutant.draft);
  length = by < length && dice.below(2) == 0 ? length - by : length + by;
  return true;
}

// Only values that a like draw has had are sure to be allowed.
bool Mutator::choose_anew(Mutant& mutant) {
  const auto position = pick_after(
      mutant, [](const Decision& decision) { return category_of(decision) == Category::choice; });
  if (!position) return false;
  Decision& choice = mutant.draft.decisions[*position];
  const std::string group = noise_stream_of(choice.stream);
  const auto source = pick(mutant.draft, [&](const Decision& other) {
    return other.outcome != choice.outcome && is_drawn(other) &&
           noise_stream_of(other.stream) == group;
  });
  if (source) choice.outcome = mutant.draft.decisions[*source].outcome;
  return source.has_value();
}

void Mutator::swap(Draft& draft, const std::string& one, const std::string& other,
                   const Filter& which) {
  const WorldFacts::NodeFacts* const first = world_.node(one);
  const WorldFacts::NodeFacts* const second = world_.node(other);
  if (first == nullptr || second == nullptr || first == second ||
      first->first_peer != second->first_peer)
    return;
  Renaming& names = swaps_[{one, other}];
  if (names.empty()) names = swap_of(one, other, calls_);
  bool moves_operations = false;
  for (Decision& decision : draft.decisions) {
    if (!which(decision)) continue;
    rename(decision, names);
    moves_operations |= is_operation(decision) && names.contains(node_of(decision));
  }
  // No two may come to share an address.
  if (moves_operations) draft = renumbered(std::move(draft), is_operation);
}

std::optional<std::size_t> Mutator::pick(const Draft& draft, const Filter& filter) {
  const auto positions = positions_of(draft, filter);
  if (positions.empty()) return std::nullopt;
  return positions[dice.below(positions.size())];
}

std::optional<std::size_t> Mutator::pick_after(const Mutant& mutant, const Filter& filter) {
  const auto positions = positions_of(mutant.draft, [&](const Decision& decision) {
    return time_of(decision) >= mutant.from && filter(decision);
  });
  if (positions.empty() || dice.below(4) == 0) return pick(mutant.draft, filter);
  return positions[dice.spread(0, std::ssize(positions) - 1)];
}

Duration Mutator::some_time(const Draft& draft) {
  const Duration unit = std::max(world_.of_messages.least / 2, 1ns);
  return unit * dice.spread(1, std::max<std::int64_t>(span_of(draft) / 4 / unit, 1));
}

std::int64_t Mutator::some_seed() { return dice.between(1, largest_noise_seed); }

}  // namespace derail::detail

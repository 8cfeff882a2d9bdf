// Passes that keep the decisions, and make their indexes, times and numbers small and round.

#include <derail/sim/shrink/internal/edits.hpp>
#include <derail/sim/shrink/internal/shrinker.hpp>

#include <algorithm>
#include <map>

namespace derail::detail {
namespace {

// Applies a change to one decision of the best draft, if that still has it.
class Editor {
 public:
  Editor(Shrinker& shrinker, const Decision& decision)
      : shrinker_(shrinker), stream_(decision.stream), index_(decision.index) {}

  [[nodiscard]] const Decision* get() const {
    const auto& all = shrinker_.decisions();
    const auto found = std::ranges::find_if(
        all, [&](const Decision& one) { return one.index == index_ && one.stream == stream_; });
    return found == all.end() ? nullptr : &*found;
  }

  bool attempt(const std::function<void(Outcome&)>& change) {
    const Decision* const decision = get();
    if (decision == nullptr) return false;
    Draft draft = shrinker_.best();
    change(draft.decisions[decision - shrinker_.decisions().data()].outcome);
    return shrinker_.attempt(draft, Matching::by_index) ||
           shrinker_.attempt(draft, Matching::by_time);
  }

  bool attempt_index(std::uint32_t index) {
    const Decision* const decision = get();
    if (decision == nullptr || Editor(shrinker_, {stream_, index}).get() != nullptr) return false;
    Draft draft = shrinker_.best();
    draft.decisions[decision - shrinker_.decisions().data()].index = index;
    if (!shrinker_.attempt(draft, Matching::by_index)) return false;
    index_ = index;
    return true;
  }

 private:
  Shrinker& shrinker_;
  std::string stream_;
  std::uint32_t index_;
};

void lower_duration(Editor& editor, std::optional<Duration> Outcome::* part, Duration value) {
  if (editor.attempt([&](Outcome& outcome) { (outcome.*part).reset(); })) return;
  const int sign = value < 0ns ? -1 : 1;
  for (const Duration nicer : nicer_than(value * sign)) {
    // A search rolls no outage without length.
    if (nicer == 0ns && part == &Outcome::length) continue;
    if (editor.attempt([&](Outcome& outcome) { outcome.*part = nicer * sign; })) return;
  }
}

void lower_time(Editor& editor, Time at) {
  for (const Duration nicer : nicer_than(at.time_since_epoch())) {
    const auto move = [&](Outcome& outcome) { outcome.at = Time(nicer); };
    const auto stretch = [&](Outcome& outcome) {
      if (outcome.length)
        outcome.length = std::max<Duration>(1ms, *outcome.length + (at - Time(nicer)));
      move(outcome);
    };
    if (editor.attempt(move) || editor.attempt(stretch)) return;
  }
}

// Seeds that are near each other have nothing in common, so halving would find nothing.
void lower_seed(std::int64_t seed, const std::function<bool(std::int64_t)>& works) {
  constexpr std::int64_t most_tries = 10;
  for (std::int64_t lower = 0; lower < std::min(seed, most_tries); ++lower) {
    if (works(lower)) return;
  }
}

// The table lists the plainer outcomes first. Crashes and pauses differ only in their moment.
bool lower_name(Editor& editor, const KindInfo& kind) {
  const NamedOutcome* const own = named_outcome(*editor.get());
  if (own == nullptr || own->strike == Strike::crash || own->strike == Strike::pause) return false;
  return std::any_of(kind.outcomes.data(), own, [&](const NamedOutcome& earlier) {
    return &earlier != kind.outcomes.data() && earlier.strike == own->strike &&
           editor.attempt([&](Outcome& outcome) { outcome = {.what = std::string(earlier.name)}; });
  });
}

// Times that depend on each other can only be rounded together.
void round_together(Shrinker& shrinker) {
  for (const Duration unit : std::initializer_list<Duration>{100ms, 10ms, 1ms, 100us}) {
    for (const Duration bias : {0ns, unit - 1ns}) {
      const auto rounded = [&](Duration value) { return (value + bias) / unit * unit; };
      Draft draft = shrinker.best();
      for (Decision& decision : draft.decisions) {
        auto& at = decision.outcome.at;
        if (at) at = Time(rounded(at->time_since_epoch()));
      }
      if (shrinker.attempt(draft, Matching::by_index)) return;
    }
  }
}

// A run of faults on one stream, such as three lost retries, can only move as a whole.
void lower_streams(Shrinker& shrinker) {
  std::map<std::string, std::vector<std::uint32_t>> indexes;
  for (const Decision& decision : shrinker.decisions()) {
    indexes[decision.stream].push_back(decision.index);
  }
  for (const auto& stream : indexes) {
    if (stream.second.size() < 2) continue;
    const Draft start = shrinker.best();
    const std::uint32_t first = std::ranges::min(stream.second);
    lower_number(first, [&](std::int64_t lower) {
      Draft draft = start;
      for (Decision& decision : draft.decisions) {
        if (decision.stream != stream.first || decision.index < first) continue;
        decision.index -= first - static_cast<std::uint32_t>(lower);
      }
      return shrinker.attempt(draft, Matching::by_index);
    });
  }
}

}  // namespace

void lower_number(std::int64_t value, const std::function<bool(std::int64_t)>& works) {
  constexpr std::int64_t tried_in_turn = 5;
  const int sign = value < 0 ? -1 : 1;
  std::int64_t high = value * sign;
  std::int64_t low = 0;
  for (; low < std::min(high, tried_in_turn); ++low) {
    if (works(low * sign)) return;
  }
  while (low < high) {
    const std::int64_t middle = low + (high - low) / 2;
    if (works(middle * sign)) {
      high = middle;
    } else {
      low = middle + 1;
    }
  }
}

void lower_indexes(Shrinker& shrinker) {
  for (const auto which : {is_timed, is_timed_fault}) {
    shrinker.attempt(renumbered(shrinker.best(), which), Matching::by_index);
  }
  lower_streams(shrinker);
  for (std::size_t position = 0; position < shrinker.size(); ++position) {
    Editor editor(shrinker, shrinker.decisions()[position]);
    lower_number(editor.get()->index, [&](std::int64_t lower) {
      return editor.attempt_index(static_cast<std::uint32_t>(lower));
    });
  }
}

void lower_outcomes(Shrinker& shrinker) {
  round_together(shrinker);
  for (std::size_t position = 0; position < shrinker.size(); ++position) {
    Editor editor(shrinker, shrinker.decisions()[position]);
    const Outcome outcome = editor.get()->outcome;
    const KindInfo& kind = kind_of_stream(editor.get()->stream);
    if (lower_name(editor, kind)) continue;
    if (outcome.at) lower_time(editor, *outcome.at);
    if (outcome.length) lower_duration(editor, &Outcome::length, *outcome.length);
    if (outcome.amount) lower_duration(editor, &Outcome::amount, *outcome.amount);
    if (!outcome.number) continue;
    const auto works = [&](std::int64_t lower) {
      return editor.attempt([&](Outcome& changed) { changed.number = lower; });
    };
    const bool is_seed = kind.category == Category::seed || kind.category == Category::noise;
    is_seed ? lower_seed(*outcome.number, works) : lower_number(*outcome.number, works);
  }
}

}  // namespace derail::detail

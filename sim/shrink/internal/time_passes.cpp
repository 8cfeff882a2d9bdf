// Passes that take time out of a run. Each later attempt costs what its run does, so a long
// failure shrinks fast only if it first becomes a short one.

#include <derail/sim/shrink/internal/edits.hpp>
#include <derail/sim/shrink/internal/shrinker.hpp>

#include <algorithm>
#include <bit>
#include <set>

namespace derail::detail {
namespace {

constexpr std::uint64_t events_of_a_short_run = 300;
constexpr std::uint64_t events_of_a_long_run = 4 * events_of_a_short_run;

std::uint64_t run_length(const Shrinker& shrinker) {
  return std::max<std::uint64_t>(shrinker.events(), shrinker.size());
}

/// Cuts a recording into parts with equal numbers of operations and faults.
class Excerpts {
 public:
  explicit Excerpts(const Draft& whole) : whole_(whole.decisions), world_{whole.settings} {
    world_.settings.erase(std::string(info_of(Kind::fault_phase).aspect));
    for (const Decision& decision : whole_) {
      if (!shapes_the_world(decision)) {
        if (!is_jitter(decision)) times_.push_back(decision.taken_at);
      } else if (!is_fault_phase(decision)) {
        world_.decisions.push_back(decision);
      }
    }
  }

  [[nodiscard]] std::size_t most_parts() const { return times_.size() / 4; }

  /// The same world, with nothing happening in it by chance.
  [[nodiscard]] const Draft& none() const { return world_; }

  /// The same world, with a fault phase that holds only that part.
  [[nodiscard]] Draft part(std::size_t index, std::size_t parts) const {
    const std::size_t next = times_.size() * (index + 1) / parts;
    const Time from = times_[times_.size() * index / parts];
    const Time to = next < times_.size() ? times_[next] + 1ms : times_.back() + 1s;
    // A round shift keeps the phase of periodic timers.
    const Duration shift = from.time_since_epoch() / 100ms * 100ms;

    Draft draft = world_;
    draft.decisions.push_back(fault_phase_of(to.time_since_epoch()));
    const auto first_at = [&](Time time) {
      return std::ranges::lower_bound(whole_, time, {}, &Decision::taken_at);
    };
    std::ranges::remove_copy_if(first_at(from), first_at(to), std::back_inserter(draft.decisions),
                                shapes_the_world);
    return retimed(std::move(draft),
                   [&](Time time) { return std::clamp(time, Time(shift), to) - shift; });
  }

 private:
  const std::vector<Decision>& whole_;
  Draft world_;
  std::vector<Time> times_;
};

// Most failures need only a moment of their run, and most often the last. Short parts come first,
// and few of each length, so that finding none costs only a few whole runs.
bool keep_one_part(Shrinker& shrinker) {
  constexpr std::size_t most_tries = 8;
  const Excerpts excerpts(shrinker.best());
  // Parts are cut by time, so none is short if a node floods one instant.
  if (shrinker.attempt(excerpts.none(), Matching::by_index)) return true;
  const std::size_t most_parts =
      std::min<std::size_t>(run_length(shrinker) / events_of_a_short_run, excerpts.most_parts());
  for (std::size_t parts = std::bit_floor(most_parts); parts > 1; parts /= 2) {
    const std::size_t tries = std::min(parts, most_tries);
    for (std::size_t left = tries; left-- > 0;) {
      const std::size_t index = (parts - 1) * left / (tries - 1);
      if (shrinker.attempt(excerpts.part(index, parts), Matching::by_time)) return true;
    }
  }
  return false;
}

// Every moment at which something that the draft lists begins or ends.
std::vector<Time> landmarks(const Draft& draft) {
  std::set<Time> times{Time{}};
  for (const Decision& decision : draft.decisions) {
    times.insert(time_of(decision));
    if (decision.outcome.length) times.insert(time_of(decision) + *decision.outcome.length);
    if (is_fault_phase(decision)) times.emplace(*decision.outcome.amount);
  }
  return {times.begin(), times.end()};
}

bool close_gap(Shrinker& shrinker, Time begin, Time end) {
  const Duration gap = end - begin;
  const auto move_to = [&](Time time) {
    return time >= begin && time < end && shrinker.attempt(warped(shrinker.best(), end, time));
  };
  if (move_to(begin)) return true;
  for (Duration unit = 1ms; unit <= gap; unit *= 10) {
    // A round shift keeps the phase of periodic timers. A round gap or time reads well.
    if (move_to(begin + unit) || move_to(begin + gap % unit) ||
        move_to(begin + gap % unit + unit)) {
      return true;
    }
  }
  return move_to(end - gap / 2 / 10ms * 10ms) ||
         move_to(std::chrono::floor<std::chrono::milliseconds>(end));
}

// Takes whole units out of every gap, and leaves each at least one.
Draft with_short_gaps(const Draft& draft, Duration unit) {
  const std::vector<Time> before = landmarks(draft);
  std::vector<Time> after{Time{}};
  for (std::size_t i = 1; i < before.size(); ++i) {
    const Duration gap = before[i] - before[i - 1];
    after.push_back(after.back() + std::min(gap, unit + gap % unit));
  }
  return retimed(draft, [&](Time time) {
    const std::size_t last = std::ranges::upper_bound(before, time) - before.begin() - 1;
    return after[last] + (time - before[last]);
  });
}

}  // namespace

void shorten_run(Shrinker& shrinker) {
  while (run_length(shrinker) >= events_of_a_long_run && keep_one_part(shrinker)) {
  }
  // Closing the gaps of a run that is busy throughout would gain nothing.
  if (shrinker.events() < events_of_a_long_run + 10 * shrinker.size()) return;
  for (const Duration unit : std::initializer_list<Duration>{10ms, 100ms, 1s}) {
    if (shrinker.attempt(with_short_gaps(shrinker.best(), unit), Matching::by_time)) return;
  }
}

void close_gaps(Shrinker& shrinker) {
  for (std::size_t gap = 1;; ++gap) {
    const std::vector<Time> times = landmarks(shrinker.best());
    if (gap >= times.size()) return;
    close_gap(shrinker, times[gap - 1], times[gap]);
  }
}

}  // namespace derail::detail

// A depth-first search for a linearization, after Wing and Gong, with Lowe's cache of dead ends.
// Four things keep it near linear in the length of a history:
// - a read that is possible is taken at once, with no alternative;
// - a value that is still needed, and that nothing can write again, is never overwritten;
// - an action in doubt is tried only when nothing else fits, and equal ones count as one kind;
// - a dead end remembers only those kinds in doubt that it ran out of.

#include <derail/assert.hpp>
#include <derail/laws/workloads/search.hpp>
#include <derail/sim/engine/hash.hpp>

#include <algorithm>
#include <map>
#include <numeric>
#include <tuple>
#include <unordered_map>
#include <utility>

namespace derail::workloads::detail {
namespace {

using Index = std::uint32_t;
constexpr Index no_index = std::numeric_limits<Index>::max();

/// The cache is emptied at this size, which is about 200 MB.
constexpr std::size_t most_dead_ends = 2'000'000;
constexpr StepsLeft steps_to_remember = 16;

/// Actions in doubt that do the same. The earliest that is unused serves as well as any other.
struct DoubtfulKind {
  Action action;
  std::vector<Moment> begins;
  /// Each timed action that goes on as one of this kind takes one off, so it can be negative.
  std::int32_t used = 0;
  std::int32_t least_used = 0;
};

/// A position is a dead end whenever, for each of these, at least `used` of that kind are used.
struct Shortage {
  Index kind;
  std::int32_t used;
};
using Shortages = std::vector<Shortage>;

void add_shortage(Shortages& all, Shortage shortage) {
  const auto place = std::ranges::lower_bound(all, shortage.kind, {}, &Shortage::kind);
  if (place == all.end() || place->kind != shortage.kind) {
    all.insert(place, shortage);
  } else {
    place->used = std::max(place->used, shortage.used);
  }
}

/// Stands for a state and a set of timed actions that are done. At 128 bits, no two collide.
struct Fingerprint {
  std::uint64_t low = 0;
  std::uint64_t high = 0;

  void toggle(std::uint64_t word) {
    low ^= scramble(word + 1);
    high ^= scramble(combine(word + 1, word));
  }
  bool operator==(const Fingerprint&) const = default;

  struct Hash {
    std::size_t operator()(const Fingerprint& print) const noexcept { return print.low; }
  };
};

struct Move {
  Index index = no_index;  // It is of a timed action, or of a kind in doubt.
  bool in_doubt = false;
  StateId state = 0;
  Index refills = no_index;  // The timed action has no effect yet, and goes on as one of this kind.
};

struct Position {
  enum class Phase : std::uint8_t { fresh, timed, in_doubt, finished };

  Move reached_by;
  Index due = 0;   // Of the timed actions that are not done, this one ends first.
  Index next = 0;  // The moves before this one, in this phase, have been tried.
  Phase phase = Phase::fresh;
  bool has_branched = false;
  bool is_partial = false;  // Some moves were left to the position before the actions in doubt.
  Shortages shortages;
};

class Search {
 public:
  Search(std::vector<Action> actions, const Transition& transition, StepsLeft& steps)
      : transition_(transition), steps_(steps) {
    count_states(actions);
    sort_into_kinds(actions);
    std::erase_if(actions, [](const Action& action) { return action.end == never; });
    link_timed(actions);
  }

  SearchResult run() {
    Index furthest = 0;
    path_.emplace_back();
    while (!path_.empty()) {
      if (path_.back().due == timed_.size()) return {Fit::found};
      if (steps_ < 0) return {Fit::undecided, timed_[furthest].operation};
      furthest = std::max(furthest, path_.back().due);
      if (const std::optional<Move> move = next_move(path_.back())) {
        advance(*move);
      } else {
        retreat();
      }
    }
    return {Fit::impossible, timed_[furthest].operation};
  }

 private:
  void count_states(const std::vector<Action>& actions) {
    std::size_t states = 1;
    for (const Action& action : actions) {
      for (const StateId state : {action.needs, action.gives, action.gives_later}) {
        if (state != no_state) states = std::max(states, std::size_t{state} + 1);
      }
    }
    needers_.resize(states);
    writers_.resize(states);
    for (const Action& action : actions) count(action, 1);
  }

  void count(const Action& action, std::int32_t change) {
    if (action.is_required && action.needs != no_state) needers_[action.needs] += change;
    if (action.gives != no_state) writers_[action.gives] += change;
  }

  void sort_into_kinds(std::vector<Action>& actions) {
    std::map<std::tuple<StateId, StateId, std::uint32_t>, Index> known;
    for (Action& action : actions) {
      if (action.end != never && action.gives_later == no_state) continue;
      DERAIL_ASSERT(!action.is_required);
      const StateId gives = action.end == never ? action.gives : action.gives_later;
      const auto [entry, is_new] = known.try_emplace({action.needs, gives, action.request},
                                                     static_cast<Index>(kinds_.size()));
      const Index index = entry->second;
      if (is_new) {
        kinds_.push_back({action});
        kinds_.back().action.gives = gives;
        (action.needs == no_state ? unconditional_ : needing_[action.needs]).push_back(index);
      }
      if (action.end == never) {
        kinds_[index].begins.push_back(action.begin);
      } else {
        --kinds_[index].least_used;
        action.request = index;
      }
    }
  }

  // Timed actions are numbered by their ends. Those not done are also linked by their beginnings,
  // in a ring whose head is the number after the last.
  void link_timed(const std::vector<Action>& by_begin) {
    const auto head = static_cast<Index>(by_begin.size());
    std::vector<Index> by_end(head);
    std::iota(by_end.begin(), by_end.end(), 0);
    std::ranges::sort(by_end, {}, [&](Index at) {
      return std::tuple(by_begin[at].end, by_begin[at].gives_later != no_state, at);
    });
    std::vector<Index> ring(head + 1, head);
    timed_.reserve(head);
    for (const Index at : by_end) {
      ring[at] = static_cast<Index>(timed_.size());
      timed_.push_back(by_begin[at]);
    }
    is_done_.resize(head);
    later_.resize(head + 1);
    earlier_.resize(head + 1);
    Index previous = head;
    for (const Index index : ring) {
      later_[previous] = index;
      earlier_[index] = std::exchange(previous, index);
    }
  }

  /// Gives the first timed action that may come next and satisfies `wanted`.
  Index find_ready(const Position& position, const auto& wanted) {
    const Moment deadline = timed_[position.due].end;
    for (Index index = later_.back(); index < timed_.size() && timed_[index].begin < deadline;
         index = later_[index]) {
      --steps_;
      if (wanted(index)) return index;
    }
    return no_index;
  }

  StateId after(StateId state, const Action& action) const {
    if (transition_) return transition_(state, action);
    if (state == action.avoids || (action.needs != no_state && action.needs != state)) {
      return no_state;
    }
    return action.gives == no_state ? state : action.gives;
  }

  std::optional<Move> next_move(Position& position) {
    using Phase = Position::Phase;
    const StateId state = position.reached_by.state;
    --steps_;
    if (position.phase == Phase::fresh) {
      position.phase = Phase::finished;
      const Index read = find_ready(position, [&](Index index) {
        return timed_[index].only_reads && after(state, timed_[index]) != no_state;
      });
      if (read != no_index) return Move{read, false, state};
      if (is_known_dead_end(position)) return std::nullopt;
      position.has_branched = true;
      position.phase = Phase::timed;
    }
    if (position.phase == Phase::timed) {
      if (const std::optional<Move> move = next_timed_move(position)) return move;
      position.phase = Phase::in_doubt;
      position.next = 0;
      if (!timed_[position.due].is_required) {
        if (!position.reached_by.in_doubt) return passing_over(position);
        position.is_partial = true;
      }
    }
    return position.phase == Phase::in_doubt ? next_move_in_doubt(position) : std::nullopt;
  }

  [[nodiscard]] Move passing_over(const Position& position) const {
    const Action& due = timed_[position.due];
    return {position.due, false, position.reached_by.state,
            due.gives_later == no_state ? no_index : due.request};
  }

  // Those that end first are tried first.
  std::optional<Move> next_timed_move(Position& position) {
    Move best;
    find_ready(position, [&](Index index) {
      if (index < position.next || index >= best.index || timed_[index].only_reads) return false;
      const StateId state = useful_state_after(position, timed_[index]);
      const bool can_wait = timed_[index].gives_later != no_state;
      if (state != no_state && (!can_wait || is_awaited(position, state)))
        best = {index, false, state};
      return false;
    });
    if (best.index == no_index) return std::nullopt;
    position.next = best.index + 1;
    return best;
  }

  std::optional<Move> next_move_in_doubt(Position& position) {
    const auto needing = needing_.find(position.reached_by.state);
    const std::span<const Index> first =
        needing == needing_.end() ? std::span<const Index>() : needing->second;
    const Moment deadline = timed_[position.due].end;
    // A register's unconditional write would make the action in doubt before it needless.
    const bool overwrites_needlessly = position.reached_by.in_doubt && !transition_;
    position.is_partial |= overwrites_needlessly;
    const std::size_t count = first.size() + (overwrites_needlessly ? 0 : unconditional_.size());

    while (position.next < count) {
      --steps_;
      const Index at = position.next++;
      const Index index = at < first.size() ? first[at] : unconditional_[at - first.size()];
      const DoubtfulKind& kind = kinds_[index];
      if (kind.action.begin > deadline) {
        // Kinds are listed by their first requests, so the rest of this list is too late as well.
        position.next = static_cast<Index>(at < first.size() ? first.size() : count);
        continue;
      }
      const StateId state = useful_state_after(position, kind.action);
      if (state == no_state || !leads_on(position, state)) continue;
      if (kind.used < 0 ||
          (kind.used < std::ssize(kind.begins) && kind.begins[kind.used] < deadline)) {
        return Move{index, true, state};
      }
      add_shortage(position.shortages, {index, kind.used});
    }
    return std::nullopt;
  }

  /// Gives the state after the action, or `no_state` if that is impossible or pointless.
  StateId useful_state_after(Position& position, const Action& action) {
    const StateId state = position.reached_by.state;
    const StateId next = after(state, action);
    if (next == no_state) return no_state;
    if (!transition_ && next != state && writers_[state] == 0) {
      const bool is_needer = action.is_required && action.needs == state;
      if (needers_[state] > (is_needer ? 1 : 0)) return no_state;
    }
    if (position.reached_by.in_doubt &&
        after(path_[path_.size() - 2].reached_by.state, action) == next) {
      position.is_partial = true;
      return no_state;
    }
    return next;
  }

  /// Tells whether it can help to reach `state` through an action in doubt.
  bool leads_on(Position& position, StateId state) {
    if (state == position.reached_by.state) return false;
    for (std::size_t at = path_.size() - 1; path_[at].reached_by.in_doubt; --at, --steps_) {
      if (path_[at - 1].reached_by.state != state) continue;
      position.is_partial = true;
      return false;
    }
    return transition_ || is_awaited(position, state);
  }

  /// Tells whether some action that may come next would gain by a register's being in `state`.
  bool is_awaited(const Position& position, StateId state) {
    if (needing_.contains(state)) return true;
    return find_ready(position, [&](Index index) {
             return timed_[index].needs == state || timed_[index].avoids != no_state;
           }) != no_index;
  }

  Fingerprint fingerprint_of(const Position& position) const {
    Fingerprint print = done_;
    print.toggle(timed_.size() + position.reached_by.state);
    return print;
  }

  bool is_known_dead_end(Position& position) {
    if (dead_ends_.empty()) return false;
    const auto is_short = [&](Shortage one) { return kinds_[one.kind].used >= one.used; };
    for (auto [entry, end] = dead_ends_.equal_range(fingerprint_of(position)); entry != end;
         ++entry) {
      steps_ -= 1 + std::ssize(entry->second);
      if (!std::ranges::all_of(entry->second, is_short)) continue;
      position.shortages = entry->second;
      return true;
    }
    return false;
  }

  void advance(const Move& move) {
    Index due = path_.back().due;
    if (move.in_doubt) {
      ++kinds_[move.index].used;
    } else {
      later_[earlier_[move.index]] = later_[move.index];
      earlier_[later_[move.index]] = earlier_[move.index];
      mark(move.index, true);
      if (move.refills != no_index) --kinds_[move.refills].used;
      while (due < timed_.size() && is_done_[due]) ++due;
    }
    path_.push_back({.reached_by = move, .due = due});
  }

  void retreat() {
    const Position position = std::move(path_.back());
    path_.pop_back();
    if (path_.empty()) return;
    const Move& move = position.reached_by;
    const bool is_partial = move.in_doubt && position.is_partial;
    if (position.has_branched && !is_partial) {
      if (dead_ends_.size() == most_dead_ends) dead_ends_.clear();
      dead_ends_.emplace(fingerprint_of(position), position.shortages);
      steps_ -= steps_to_remember;
    }
    path_.back().is_partial |= is_partial;
    for (Shortage shortage : position.shortages) {
      --steps_;
      if (move.in_doubt && shortage.kind == move.index) --shortage.used;
      if (shortage.kind == move.refills) ++shortage.used;
      if (shortage.used > kinds_[shortage.kind].least_used)
        add_shortage(path_.back().shortages, shortage);
    }
    if (move.in_doubt) {
      --kinds_[move.index].used;
    } else {
      later_[earlier_[move.index]] = earlier_[later_[move.index]] = move.index;
      mark(move.index, false);
      if (move.refills != no_index) ++kinds_[move.refills].used;
    }
  }

  void mark(Index index, bool is_done) {
    is_done_[index] = is_done;
    done_.toggle(index);
    count(timed_[index], is_done ? -1 : 1);
  }

  const Transition& transition_;
  StepsLeft& steps_;

  std::vector<Action> timed_;
  std::vector<Index> later_, earlier_;
  std::vector<bool> is_done_;
  Fingerprint done_;

  std::vector<DoubtfulKind> kinds_;
  std::vector<Index> unconditional_;
  std::unordered_map<StateId, std::vector<Index>> needing_;

  // For each state of a register, these count the actions that are not done. Those in doubt
  // always count, so that a dead end does not depend on which of them are used.
  std::vector<std::int32_t> needers_, writers_;

  std::vector<Position> path_;
  std::unordered_multimap<Fingerprint, Shortages, Fingerprint::Hash> dead_ends_;
};

}  // namespace

SearchResult search(std::vector<Action> actions, const Transition& transition, StepsLeft& steps) {
  DERAIL_SLOW_ASSERT(std::ranges::is_sorted(actions, {}, &Action::begin));
  return Search(std::move(actions), transition, steps).run();
}

}  // namespace derail::workloads::detail

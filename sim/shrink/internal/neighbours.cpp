#include <derail/sim/engine/dice.hpp>
#include <derail/sim/engine/text.hpp>
#include <derail/sim/shrink/internal/edits.hpp>
#include <derail/sim/shrink/internal/neighbours.hpp>
#include <derail/sim/source/internal/noise.hpp>

#include <algorithm>
#include <unordered_set>

namespace derail::detail {
namespace {

// This is about a third of a second. A case whose runs are long still gets its fewest runs.
constexpr std::uint64_t effort_of_a_search = 300'000;
constexpr std::uint64_t fewest_runs = 60;
constexpr std::size_t most_lists_of_moves = 60;
constexpr std::size_t furthest_move = 200;
constexpr std::int64_t noise_seeds = 12;

/// Aims one decision of a draft anew.
using Move = std::function<void(Draft&)>;

// Gives positions below `count` by their distance from the gap before `middle`.
std::vector<std::size_t> outwards_from(std::size_t middle, std::size_t count) {
  std::vector<std::size_t> order;
  for (std::size_t distance = 0; distance < furthest_move; ++distance) {
    if (middle + distance < count) order.push_back(middle + distance);
    if (distance < middle) order.push_back(middle - distance - 1);
  }
  return order;
}

// What follows a step that has moved has often moved as far, so that is tried too.
std::vector<Move> moves_in_time(const Draft& draft, std::size_t position,
                                const Survey& without_it) {
  const Outcome& outcome = draft.decisions[position].outcome;
  const Time at = *outcome.at;
  const std::vector<Time>& instants = without_it.instants;
  const auto around = [&](Time time) {
    return outwards_from(std::ranges::lower_bound(instants, time) - instants.begin(),
                         instants.size());
  };
  const std::vector<std::size_t> starts = around(at);
  const auto ends = outcome.length ? around(at + *outcome.length) : std::vector<std::size_t>{};
  std::vector<Move> moves;
  for (std::size_t rank = 0; rank < starts.size(); ++rank) {
    const Time start = instants[starts[rank]];
    moves.emplace_back([=](Draft& moved) { moved.decisions[position].outcome.at = start; });
    moves.emplace_back([=](Draft& moved) {
      const Time from = *moved.decisions[position].outcome.at;
      moved = warped(std::move(moved), from, std::max(Time{}, from + (start - at)));
    });
    if (rank >= ends.size() || instants[ends[rank]] <= at) continue;
    moves.emplace_back([=, length = instants[ends[rank]] - at](Draft& moved) {
      moved.decisions[position].outcome.length = length;
    });
  }
  return moves;
}

// A crash or pause may strike any call, probe or delivery of its node. Another fault keeps its
// kind, and its store or link.
std::vector<Decision> faults_at(const Decision& site, const Decision& fault) {
  const NamedOutcome* const outcome = named_outcome(fault);
  if (outcome != nullptr &&
      (outcome->strike == Strike::crash || outcome->strike == Strike::pause)) {
    if (normalized(node_of(site)) != normalized(node_of(fault))) return {};
    return strikes_at(site, outcome->strike, fault.outcome.length);
  }
  const bool alike = kind_of_stream(site.stream).kind == kind_of_stream(fault.stream).kind &&
                     owner_of(site) == owner_of(fault);
  return alike ? std::vector<Decision>{{site.stream, site.index, fault.outcome}}
               : std::vector<Decision>{};
}

std::vector<Move> moves_over_sites(const Decision& fault, std::size_t position,
                                   const Survey& without_it) {
  const std::uint64_t stream = stream_key(fault.stream);
  const auto is_own = [&](const Decision& other) { return stream_key(other.stream) == stream; };
  // Its name may be mistyped, which no move should hide.
  if (std::ranges::none_of(without_it.fault_sites, is_own)) return {};
  std::vector<Decision> faults;
  std::size_t middle = 0;
  for (const Decision& site : without_it.fault_sites) {
    if (is_own(site) && site.index <= fault.index) middle = faults.size();
    std::ranges::move(faults_at(site, fault), std::back_inserter(faults));
  }
  std::vector<Move> own_stream, any_stream;
  for (const std::size_t near : outwards_from(middle, faults.size())) {
    (is_own(faults[near]) ? own_stream : any_stream)
        .emplace_back(
            [position, other = faults[near]](Draft& moved) { moved.decisions[position] = other; });
  }
  std::vector<Move> moves;
  for (std::size_t rank = 0; rank < std::max(own_stream.size(), any_stream.size()); ++rank) {
    if (rank < own_stream.size()) moves.push_back(std::move(own_stream[rank]));
    if (rank < any_stream.size()) moves.push_back(std::move(any_stream[rank]));
  }
  return moves;
}

// The later draws of its stream move with it, as a run of lost retries must.
std::vector<Move> moves_of_index(const Decision& decision) {
  constexpr std::int64_t furthest = 8;
  std::vector<Move> moves;
  for (std::int64_t distance = 1; distance <= furthest; ++distance) {
    for (const std::int64_t by : {distance, -distance}) {
      if (decision.index + by < 0) continue;
      moves.emplace_back([by, stream = decision.stream, first = decision.index](Draft& moved) {
        for (Decision& other : moved.decisions) {
          if (other.stream == stream && other.index >= first)
            other.index += static_cast<std::uint32_t>(by);
        }
      });
    }
  }
  return moves;
}

// The most that a search could have made of a decision's delay, outage or error of a clock.
Duration longest_size(const Decision& decision, const WorldFacts& world) {
  const KindInfo& kind = kind_of_stream(decision.stream);
  const NamedOutcome* const outcome = named_outcome(decision);
  if (kind.category == Category::latency ||
      (outcome != nullptr && outcome->takes == Takes::a_delay)) {
    return latencies_of(kind, world).longest;
  }
  const bool has_size = decision.outcome.amount || decision.outcome.length;
  return has_size && kind.category != Category::parameter ? 10s : 0s;
}

// Shrinking left each size as small as would do, so one added sleep can make it too small.
std::vector<Move> moves_of_size(const Decision& decision, std::size_t position,
                                const WorldFacts& world) {
  const auto part = decision.outcome.length ? &Outcome::length : &Outcome::amount;
  const Duration size = (decision.outcome.*part).value_or(0ns);
  const Duration room = longest_size(decision, world) - std::chrono::abs(size);
  std::vector<Move> moves;
  const auto resize = [&](Duration to) {
    moves.emplace_back([=](Draft& moved) { moved.decisions[position].outcome.*part = to; });
  };
  for (Duration more = 250us; more / 2 < room; more *= 2) {
    resize(size + std::min(more, room) * (size < 0ns ? -1 : 1));
    if (more < size) resize(size - more);
  }
  return moves;
}

// Rolls the latencies that the draft does not list, and its own noise anew.
Draft with_noise(Draft draft, std::int64_t seed) {
  for (const KindInfo& kind : all_kinds) {
    if (kind.category != Category::latency) continue;
    const std::string stream = noise_stream_of(Draw{kind.kind}.stream());
    if (std::ranges::count(draft.decisions, stream, &Decision::stream) == 0)
      draft.decisions.push_back({stream});
  }
  for (Decision& decision : draft.decisions) {
    if (is_noise_line(decision)) decision.outcome.number = seed;
  }
  return draft;
}

// The moves of one decision in one respect, ever further.
struct MoveList {
  std::vector<Move> moves;
  bool places_a_fault;
};

class Neighbourhood {
 public:
  Neighbourhood(const Draft& draft, const Oracle& oracle,
                const std::function<bool(const Trial&)>& is_it)
      : draft_(draft),
        oracle_(oracle),
        is_it_(is_it),
        tried_{fingerprint(draft, Matching::by_index)} {}

  bool search() && {
    list_moves();
    move_each(effort_of_a_search * 2 / 3);
    for (std::int64_t seed = 0; seed < noise_seeds && !found_; ++seed)
      attempt(with_noise(draft_, seed));
    move_together();
    return found_;
  }

 private:
  [[nodiscard]] bool goes_on(std::uint64_t most_effort) const {
    return !found_ && (effort_ < most_effort || runs_ < fewest_runs);
  }

  Trial run(const Job& job) {
    Trial trial = oracle_(job);
    effort_ += effort_of(job, trial);
    return trial;
  }

  void attempt(const Draft& moved) {
    if (!tried_.insert(fingerprint(moved, Matching::by_index)).second) return;
    ++runs_;
    // Most runs hold, and recording them would double their cost.
    if (!run({.draft = moved}).failure) return;
    const Trial trial = run({.draft = moved, .record = Job::Record::on_failure});
    found_ = trial.failure && is_it_(trial);
  }

  // Faults come before operations and delays, and late ones before early ones.
  void list_moves() {
    const WorldFacts world = run({draft_}).world;
    for (const bool faults : {true, false}) {
      for (std::size_t position = draft_.decisions.size();
           position-- > 0 && moves_.size() < most_lists_of_moves;) {
        const Decision& decision = draft_.decisions[position];
        const bool struck = category_of(decision) == Category::fault;
        if ((struck || is_timed_fault(decision)) != faults) continue;
        if (is_drawn(decision)) add(moves_of_index(decision));
        add(moves_of_size(decision, position, world));
        if (!struck && !is_timed(decision)) continue;
        // An operation's own steps are where it might have to be, as after a slower start.
        const Draft rest = faults ? without(draft_, position) : draft_;
        const Survey survey = run({.draft = rest, .surveyed = true}).survey;
        add(struck ? moves_over_sites(decision, position, survey)
                   : moves_in_time(draft_, position, survey),
            faults);
      }
    }
  }

  void add(std::vector<Move> moves, bool places_a_fault = false) {
    if (!moves.empty()) moves_.push_back({std::move(moves), places_a_fault});
  }

  void move_each(std::uint64_t most_effort) {
    std::size_t longest = 0;
    for (const MoveList& list : moves_) longest = std::max(longest, list.moves.size());
    for (std::size_t rank = 0; rank < longest; ++rank) {
      for (const MoveList& list : moves_) {
        if (!goes_on(most_effort)) return;
        if (rank >= list.moves.size()) continue;
        Draft moved = draft_;
        list.moves[rank](moved);
        attempt(moved);
      }
    }
  }

  // The dice are fixed, so the walk is the same each time. Short moves are the likeliest.
  void move_together() {
    constexpr int most_tries = 2000;
    Dice dice(hash_name("neighbours"));
    for (int tries = 0; tries < most_tries && moves_.size() > 1 && goes_on(effort_of_a_search);
         ++tries) {
      Draft moved = draft_;
      // An added step tends to displace most faults, and nothing else.
      const bool only_faults = tries % 2 == 0;
      for (const auto& [moves, places_a_fault] : moves_) {
        const bool chosen = only_faults ? places_a_fault && dice.below(4) != 0
                                        : dice.below(moves_.size()) < 2 || dice.below(3) == 0;
        if (chosen) moves[dice.spread(0, std::ssize(moves) - 1)](moved);
      }
      attempt(moved);
    }
  }

  const Draft& draft_;
  const Oracle& oracle_;
  const std::function<bool(const Trial&)>& is_it_;
  std::unordered_set<std::uint64_t> tried_;
  std::vector<MoveList> moves_;
  std::uint64_t effort_ = 0, runs_ = 0;
  bool found_ = false;
};

}  // namespace

bool search_neighbours(const Draft& draft, const Oracle& oracle,
                       const std::function<bool(const Trial&)>& is_it) {
  return Neighbourhood(draft, oracle, is_it).search();
}

}  // namespace derail::detail

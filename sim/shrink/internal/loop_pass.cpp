// A node often draws a count, and then a few values for each iteration of a loop. Deleting those
// values only makes the iteration a simple one. This pass takes it out of the loop.

#include <derail/sim/shrink/internal/edits.hpp>
#include <derail/sim/shrink/internal/shrinker.hpp>

#include <algorithm>
#include <bit>
#include <map>
#include <ranges>
#include <set>

namespace derail::detail {
namespace {

bool is_choice(const Decision& decision) { return category_of(decision) == Category::choice; }

bool involves(const Decision& decision, std::string_view node) {
  return std::ranges::count(words_of(decision), node) > 0;
}

/// The loop of one node in one run. An iteration lasts from one draw of a stream to its next.
class Loop {
 public:
  Loop(const Draft& draft, const std::vector<Decision>& all_draws, const Decision& sample)
      : draft_(draft), stream_(sample.stream) {
    const std::string_view node = node_of(sample);
    std::set<std::pair<std::string_view, std::uint32_t>> listed;
    for (const Decision& decision : draft.decisions)
      listed.emplace(decision.stream, decision.index);
    for (const Decision& draw : all_draws) {
      if (!is_parameter(draw) && !involves(draw, node)) continue;
      if (draw.stream == stream_) starts_.push_back(draws_.size());
      is_listed_.push_back(listed.contains({draw.stream, draw.index}));
      draws_.push_back(draw);
    }
  }

  /// The last is not counted, since lowering the count removes that.
  [[nodiscard]] std::size_t iterations() const { return starts_.empty() ? 0 : starts_.size() - 1; }

  /// The ways to do without `count` iterations from `first` on, likeliest first.
  [[nodiscard]] std::vector<Draft> drafts_without(std::size_t first, std::size_t count) const {
    const std::size_t begin = starts_[first], end = starts_[first + count];
    // The node's messages and calls may belong to the loop, or go on beside it.
    const Draft shorter = without_draws(begin, end, false);
    std::vector<Draft> drafts;
    for (const Decision* counter : counters_before(begin, count)) {
      for (Decision& decision : drafts.emplace_back(shorter).decisions) {
        if (decision.stream == counter->stream && decision.index == counter->index)
          decision.outcome.number = *counter->outcome.number - static_cast<std::int64_t>(count);
      }
    }
    drafts.push_back(shorter);
    drafts.push_back(warped(shorter, draws_[end].taken_at, draws_[begin].taken_at));
    drafts.push_back(without_draws(begin, end, true));
    return drafts;
  }

 private:
  // Each stream loses its own number of draws, as some are made only in some iterations.
  [[nodiscard]] Draft without_draws(std::size_t begin, std::size_t end, bool only_choices) const {
    std::map<std::string_view, std::pair<std::uint32_t, std::uint32_t>> gone;
    for (const Decision& draw : std::span(draws_).subspan(begin, end - begin)) {
      if (!is_drawn(draw) || (only_choices && !is_choice(draw))) continue;
      auto& [least, most] = gone.try_emplace(draw.stream, draw.index, draw.index).first->second;
      least = std::min(least, draw.index);
      most = std::max(most, draw.index);
    }
    Draft rest{draft_.settings};
    for (Decision decision : draft_.decisions) {
      if (const auto found = gone.find(decision.stream); found != gone.end()) {
        const auto [least, most] = found->second;
        if (decision.index >= least && decision.index <= most) continue;
        if (decision.index > most) decision.index -= most - least + 1;
      }
      rest.decisions.push_back(std::move(decision));
    }
    return rest;
  }

  // The numbers that may count the loop, latest first. The streams that it draws itself do not.
  [[nodiscard]] std::vector<const Decision*> counters_before(std::size_t begin,
                                                             std::size_t least) const {
    constexpr std::size_t most_counters = 2;
    std::map<std::string_view, std::size_t> draws;
    for (const Decision& draw : draws_) ++draws[draw.stream];
    std::vector<const Decision*> counters;
    for (std::size_t position = begin; position-- > 0;) {
      const Decision& draw = draws_[position];
      const bool is_new = std::ranges::none_of(
          counters, [&](const Decision* counter) { return counter->stream == draw.stream; });
      if (is_listed_[position] && is_new && (is_choice(draw) || is_parameter(draw)) &&
          draw.outcome.number >= static_cast<std::int64_t>(least) &&
          draws[draw.stream] < starts_.size())
        counters.push_back(&draw);
    }
    std::ranges::stable_sort(counters, {}, [&](const Decision* counter) {
      return std::pair(is_parameter(*counter), draws[counter->stream]);
    });
    counters.resize(std::min(counters.size(), most_counters));
    return counters;
  }

  Draft draft_;
  std::string stream_;
  std::vector<Decision> draws_;  ///< These are the node's, and the parameters.
  std::vector<bool> is_listed_;
  std::vector<std::size_t> starts_;
};

// From the last run of iterations to the first, in ever shorter runs.
void shorten_loop(Shrinker& shrinker, const std::vector<Decision>& draws, const Decision& sample) {
  constexpr std::size_t spare_tries = 8;
  Loop loop(shrinker.best(), draws, sample);
  for (std::size_t count = std::bit_floor(loop.iterations()); count > 0; count /= 2) {
    // What is left by now cannot go in runs this short, or longer ones would have gone too.
    if (loop.iterations() / count > 2 * shrinker.size() + spare_tries) return;
    for (std::size_t end = loop.iterations(); end >= count;) {
      const auto works = [&](const Draft& draft) {
        return shrinker.attempt(draft, Matching::by_index);
      };
      if (std::ranges::any_of(loop.drafts_without(end - count, count), works))
        loop = Loop(shrinker.best(), shrinker.draws_of(shrinker.best()), sample);
      end = std::min(end - count, loop.iterations());
    }
  }
}

// One draw of each stream that may mark iterations, those with the most draws first. A stream
// that is drawn no more often than its node gets an operation is shortened by deleting those.
std::vector<Decision> loop_streams(const Draft& draft, const std::vector<Decision>& draws) {
  std::map<std::string_view, std::uint32_t> operations;
  std::set<std::string_view> choosers;
  for (const Decision& decision : draft.decisions) {
    if (is_operation(decision)) ++operations[node_of(decision)];
    if (is_choice(decision)) choosers.insert(node_of(decision));
  }
  std::set<std::string_view> seen;
  std::vector<Decision> lasts;
  for (const Decision& draw : draws | std::views::reverse) {
    if (!is_choice(draw) || !seen.insert(draw.stream).second) continue;
    const std::string_view node = node_of(draw);
    if (choosers.contains(node) && draw.index >= std::max(1U, operations[node]))
      lasts.push_back(draw);
  }
  std::ranges::reverse(lasts);
  std::ranges::stable_sort(lasts, std::greater{}, &Decision::index);
  return lasts;
}

}  // namespace

void remove_iterations(Shrinker& shrinker) {
  constexpr std::size_t most_streams = 6;
  if (std::ranges::none_of(shrinker.decisions(), is_choice)) return;
  const std::vector<Decision> streams =
      loop_streams(shrinker.best(), shrinker.draws_of(shrinker.best()));
  for (const Decision& sample : streams | std::views::take(most_streams)) {
    shorten_loop(shrinker, shrinker.draws_of(shrinker.best()), sample);
  }
}

}  // namespace derail::detail

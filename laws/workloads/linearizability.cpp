#include <derail/assert.hpp>
#include <derail/laws/workloads/internal/checking.hpp>
#include <derail/laws/workloads/linearizability.hpp>
#include <derail/sim/engine/internal/pulse.hpp>
#include <derail/sim/report/counts.hpp>
#include <derail/sim/world/world.hpp>

#include <fmt/format.h>

#include <algorithm>

namespace derail::workloads::detail {
namespace {

StepsLeft steps_for(SearchBudget budget, const Timeline& history) {
  const std::uint64_t steps = budget.steps.value_or(100'000'000 + 1'000 * history.size());
  return static_cast<StepsLeft>(std::min<std::uint64_t>(steps, never / 4));
}

// A search that is slow has nearly always met a contradiction, which a look near it can confirm.
SearchResult search_in_stages(const std::vector<Action>& actions, const Searcher& searcher,
                              StepsLeft& steps) {
  SearchResult result;
  const auto spend = [&steps](StepsLeft allowed, const auto& work) {
    StepsLeft left = allowed;
    work(left);
    steps -= allowed - left;
  };
  const auto try_with = [&](StepsLeft to_search, StepsLeft to_look_near) {
    spend(to_search, [&](StepsLeft& left) { result = searcher(actions, left); });
    if (result.fit != Fit::undecided) return true;
    spend(to_look_near, [&](StepsLeft& left) {
      if (contradict_near(actions, result.stuck_at, searcher, left)) result.fit = Fit::impossible;
    });
    return result.fit != Fit::undecided;
  };
  const StepsLeft share = std::min(steps / 8, 1'000'000 + 200 * std::ssize(actions));
  if (!try_with(share, share)) try_with(steps - share, share);
  return result;
}

}  // namespace

KeySearches::KeySearches(const Timeline& history, std::size_t keys, SearchBudget budget,
                         std::string_view law, Words words)
    : history_(history),
      keys_left_(keys),
      budget_(steps_for(budget, history)),
      steps_left_(budget_),
      law_(law),
      words_(std::move(words)) {}

bool KeySearches::fits(const std::vector<Action>& actions, const Searcher& searcher) {
  DERAIL_ASSERT(keys_left_ > 0);
  // A key that is too hard must leave steps for the others, one of which may break the law.
  const StepsLeft saved = --keys_left_ == 0 ? 0 : steps_left_ / 4;
  StepsLeft steps = steps_left_ - saved;
  const SearchResult result = search_in_stages(actions, searcher, steps);
  steps_left_ = saved + std::max<StepsLeft>(steps, 0);

  if (result.fit == Fit::undecided) {
    assessment.undecided = fmt::format("the search for an order ran out of its budget of {}",
                                       counted(budget_, "step"));
  }
  if (result.fit != Fit::impossible) return true;

  const std::vector<OperationId> few = few_that_contradict(actions, result.stuck_at, searcher);
  DERAIL_ASSERT(!few.empty());
  const OperationId last =
      std::ranges::max(few, {}, [&](OperationId id) { return history_[id].end; });
  assessment.undecided.clear();
  assessment.contradiction = {
      law_,
      {cause::no_order, "one order of the operations that agrees with their times and replies",
       fmt::format("none explains that {}'s {}", history_.client_of(last), words_(last))},
      few};
  return false;
}

Assessment assess_in(World& world, const std::function<Assessment()>& assess) {
  // Its budget bounds the search, which must not be taken for a hang of the code under test.
  const derail::detail::Pulse::Waiting searching;
  Assessment assessment = assess();
  if (!assessment.undecided.empty()) world.inconclusive(assessment.undecided);
  return assessment;
}

}  // namespace derail::workloads::detail

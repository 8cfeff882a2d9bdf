// From a history that no order fits to the few operations that are to blame.

#include <derail/assert.hpp>
#include <derail/laws/workloads/search.hpp>

#include <algorithm>

namespace derail::workloads::detail {
namespace {

constexpr std::size_t most_cited = 10;
constexpr StepsLeft steps_to_explain = 5'000'000;
constexpr StepsLeft steps_to_explain_each = 100;

/// Forgets the replies of all actions but the suspects. A write keeps its moments, but may not
/// have taken effect, so whatever is still impossible was impossible before.
std::vector<Action> with_only(std::span<const Action> actions, std::vector<std::size_t> suspects) {
  std::ranges::sort(suspects);
  Moment last = 0;
  for (const std::size_t at : suspects) last = std::max(last, actions[at].end);
  std::vector<Action> kept;
  for (std::size_t at = 0; at < actions.size() && actions[at].begin < last; ++at) {
    const bool is_suspect = std::ranges::binary_search(suspects, at);
    if (is_suspect || !actions[at].only_reads)
      kept.emplace_back(actions[at]).is_required = is_suspect;
  }
  return kept;
}

std::vector<std::size_t> nearest_first(std::span<const Action> actions, OperationId centre) {
  const auto found = std::ranges::find(actions, centre, &Action::operation);
  DERAIL_ASSERT(found != actions.end());
  // An action in doubt can be due only if a reply shows its effect, some time after it began.
  const Moment middle = found->end == never ? found->begin : found->end;
  std::vector<std::size_t> required;
  for (std::size_t at = 0; at < actions.size(); ++at) {
    if (actions[at].is_required) required.push_back(at);
  }
  std::ranges::sort(required, {}, [&](std::size_t at) {
    const Moment end = actions[at].end;
    return end <= middle ? 2 * (middle - end) : 2 * (end - middle) + 1;
  });
  return required;
}

bool contradict(std::span<const Action> actions, const std::vector<std::size_t>& suspects,
                const Searcher& searcher, StepsLeft& steps) {
  steps -= std::ssize(actions);
  return steps > 0 && searcher(with_only(actions, suspects), steps).fit == Fit::impossible;
}

/// Keeps only some of the first suspects, and gives true, if they contradict each other.
bool keep_nearest(std::span<const Action> actions, std::vector<std::size_t>& suspects,
                  const Searcher& searcher, StepsLeft& steps) {
  const auto keep_first_of = [&](const std::vector<std::size_t>& all) {
    for (std::ptrdiff_t count = 1; count < std::ssize(all) && steps > 0; count *= 2) {
      std::vector<std::size_t> nearest(all.begin(), all.begin() + count);
      if (!contradict(actions, nearest, searcher, steps)) continue;
      suspects = std::move(nearest);
      return true;
    }
    return false;
  };
  // Any write may explain a reply that avoids a state, so the search is far shorter without those.
  constexpr std::size_t most_tried_without = 65;
  std::vector<std::size_t> plain = suspects;
  const bool some_avoid =
      std::erase_if(plain, [&](std::size_t at) { return actions[at].avoids != no_state; }) > 0;
  plain.resize(std::min(plain.size(), most_tried_without));
  return (some_avoid && keep_first_of(plain)) || keep_first_of(suspects);
}

}  // namespace

bool contradict_near(std::span<const Action> actions, OperationId stuck_at,
                     const Searcher& searcher, StepsLeft& steps) {
  std::vector<std::size_t> suspects = nearest_first(actions, stuck_at);
  return keep_nearest(actions, suspects, searcher, steps);
}

std::vector<OperationId> few_that_contradict(std::span<const Action> actions, OperationId stuck_at,
                                             const Searcher& searcher) {
  StepsLeft steps = steps_to_explain + steps_to_explain_each * std::ssize(actions);
  std::vector<std::size_t> suspects = nearest_first(actions, stuck_at);
  keep_nearest(actions, suspects, searcher, steps);
  for (std::ptrdiff_t width = std::ssize(suspects) / 2; width > 0; width /= 2) {
    for (std::ptrdiff_t end = std::ssize(suspects); end > 0 && steps > 0; end -= width) {
      std::vector<std::size_t> others = suspects;
      others.erase(others.begin() + std::max<std::ptrdiff_t>(end - width, 0), others.begin() + end);
      if (contradict(actions, others, searcher, steps)) suspects = std::move(others);
    }
  }

  suspects.resize(std::min(suspects.size(), most_cited));
  std::vector<OperationId> operations;
  operations.reserve(suspects.size());
  for (const std::size_t at : suspects) operations.push_back(actions[at].operation);
  return operations;
}

}  // namespace derail::workloads::detail

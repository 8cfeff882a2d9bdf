#pragma once

#include <derail/laws/workloads/history.hpp>
#include <derail/laws/workloads/search.hpp>
#include <derail/sim/world/trace/describe.hpp>

#include <algorithm>
#include <concepts>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

// Linearizability against a model of your own.
namespace derail {
class World;
}

namespace derail::workloads {

/// Bounds the search of one history. Past it the answer is "undecided", and never a pass. Steps
/// are counted, not timed, so the answer is the same on every machine.
struct SearchBudget {
  /// If this is empty, it is 100 million, and 1,000 more for each operation.
  std::optional<std::uint64_t> steps;
};

/// A model is a small value that answers requests one at a time, as the system should. It is
/// copied for each state that the search meets, and must be ordered: default its operator<=>.
///
/// It may have two static functions, which each make the search much shorter:
/// - `key_of(request)`, if requests with different keys never affect each other. Each key is then
///   checked apart, with a copy of the model.
/// - `only_reads(request)`, which says that the request changes no state.
template <class M>
concept Model = std::copyable<M> && std::totally_ordered<M> &&
                requires(M model, const typename M::Request& request) {
                  { model.apply(request) } -> std::same_as<typename M::Reply>;
                  requires std::equality_comparable<typename M::Reply>;
                };

template <Model M>
using HistoryFor = History<typename M::Request, typename M::Reply>;

namespace detail {

using Words = std::function<std::string(OperationId)>;

/// Shares a budget between the keys of one history, and gathers what their searches find.
class KeySearches {
 public:
  KeySearches(const Timeline& history, std::size_t keys, SearchBudget budget, std::string_view law,
              Words words);

  /// Searches the next key, and gives false if no order fits it.
  bool fits(const std::vector<Action>& actions, const Searcher& searcher);

  Assessment assessment;

 private:
  const Timeline& history_;
  std::size_t keys_left_;
  StepsLeft budget_;
  StepsLeft steps_left_;
  std::string_view law_;
  Words words_;
};

/// Calls `assess` as a run ends, and tells the world if it is undecided.
Assessment assess_in(World& world, const std::function<Assessment()>& assess);

template <Model M>
auto key_in(const typename M::Request& request) {
  if constexpr (requires { M::key_of(request); }) {
    return M::key_of(request);
  } else {
    return 0;
  }
}

template <Model M>
std::vector<Action> actions_in(const HistoryFor<M>& history, const std::vector<OperationId>& ids) {
  std::vector<Action> actions;
  std::vector<OperationId> in_doubt;  // It holds the first of each different request.
  for (const OperationId id : ids) {
    const Operation& operation = history[id];
    const auto& request = history.request(id);
    Action action{id, operation.begin, operation.end, operation.succeeded()};
    if constexpr (requires { M::only_reads(request); }) action.only_reads = M::only_reads(request);
    if (operation.refused() || (operation.in_doubt() && action.only_reads)) continue;
    if (operation.in_doubt()) {
      auto same = in_doubt.end();
      if constexpr (std::equality_comparable<typename M::Request>) {
        same = std::ranges::find_if(
            in_doubt, [&](OperationId other) { return history.request(other) == request; });
      }
      action.request = static_cast<std::uint32_t>(same - in_doubt.begin());
      if (same == in_doubt.end()) in_doubt.push_back(id);
    }
    actions.push_back(action);
  }
  return actions;
}

template <Model M>
Searcher searcher_for(const M& initial, const HistoryFor<M>& history) {
  return [&initial, &history](std::vector<Action> actions, StepsLeft& steps) {
    // A new state costs most, so that the budget bounds memory as well as time.
    constexpr StepsLeft steps_to_apply = 10, steps_to_keep = 100;
    std::map<M, StateId> ids{{initial, 0}};
    std::vector<const M*> states{&ids.begin()->first};
    const Transition transition = [&](StateId from, const Action& action) {
      steps -= steps_to_apply;
      M model = *states[from];
      const typename M::Reply reply = model.apply(history.request(action.operation));
      if (action.end != never && reply != history.reply(action.operation)) return no_state;
      const auto [entry, is_new] =
          ids.try_emplace(std::move(model), static_cast<StateId>(states.size()));
      if (is_new) {
        states.push_back(&entry->first);
        steps -= steps_to_keep;
      }
      return entry->second;
    };
    return search(std::move(actions), transition, steps);
  };
}

template <class Request, class Reply>
Words words_in(const History<Request, Reply>& history) {
  return [&history](OperationId id) {
    return in_words(history[id], describe(history.request(id)), describe(history.reply(id)));
  };
}

}  // namespace detail

/// Looks for one order of the operations that agrees with their times, and in which `initial`
/// gives the same replies. An operation in doubt may come anywhere after its request, or nowhere.
template <Model M>
Assessment assess_linearizability(const HistoryFor<M>& history, const M& initial,
                                  SearchBudget budget = {}) {
  std::map<decltype(detail::key_in<M>(history.request(0))), std::vector<OperationId>> by_key;
  for (OperationId id = 0; id < history.size(); ++id) {
    by_key[detail::key_in<M>(history.request(id))].push_back(id);
  }
  detail::KeySearches searches(history, by_key.size(), budget, "linearizable",
                               detail::words_in(history));
  searches.assessment.shows_a_write = !history.successes().empty();
  const detail::Searcher searcher = detail::searcher_for(initial, history);
  for (const auto& [key, ids] : by_key) {
    if (!searches.fits(detail::actions_in<M>(history, ids), searcher)) break;
  }
  return std::move(searches.assessment);
}

/// Does the same as a check for World::finally, where the clients' names are those of nodes. If
/// the budget runs out, the run has proved nothing.
template <Model M>
Verdict check_linearizable(World& world, const HistoryFor<M>& history, const M& initial,
                           SearchBudget budget = {}) {
  const Assessment found =
      detail::assess_in(world, [&] { return assess_linearizability(history, initial, budget); });
  if (!found.contradiction) return {};
  return verdict_of(*found.contradiction, history, detail::words_in(history));
}

}  // namespace derail::workloads

// Each fast checker beside the plainest statement of its laws, on small histories with repeated
// values, operations in doubt, and now and then a wrong reply.

#include <derail/laws/gate/happens_before.hpp>
#include <derail/laws/workloads/workloads.hpp>

#include "laws/workloads/every_order.hpp"
#include "laws/workloads/random_history.hpp"
#include "laws/workloads/systems.hpp"

#include <gtest/gtest.h>

#include <cstdlib>
#include <set>

namespace derail::workloads::toy {
namespace {

/// Set DERAIL_HISTORIES to compare more of them, after changing a checker.
std::uint64_t history_count() {
  const char* const given = std::getenv("DERAIL_HISTORIES");
  return given != nullptr ? std::stoull(given) : 1500;
}

/// Gives the causes that the checker found. Each verdict must come up often, or little was tested.
template <class Workload>
std::set<std::string> compare(const auto& make, const auto& holds) {
  std::set<std::string> causes;
  std::uint64_t broken = 0;
  for (std::uint64_t seed = 0; seed < history_count(); ++seed) {
    Dice dice(seed);
    const HistoryOf<Workload> history = make(dice);
    const Assessment found = assess(history);
    EXPECT_EQ(found.undecided, "");
    if (holds(history) == found.contradiction.has_value()) {
      ADD_FAILURE() << "seed " << seed << ": the checker says "
                    << (found.contradiction ? found.contradiction->violation.cause
                                            : "that it holds");
      break;
    }
    if (!found.contradiction) continue;
    ++broken;
    causes.insert(found.contradiction->violation.cause);
    EXPECT_FALSE(found.contradiction->operations.empty());
  }
  EXPECT_GT(broken, history_count() / 20);
  EXPECT_LT(broken, history_count() * 9 / 10);
  return causes;
}

template <class Workload>
HistoryOf<Workload> history_of(Dice& dice, std::size_t operations, const auto& ask,
                               const auto& spoil) {
  System<Workload> system(Bug::none, dice.bits());
  const auto apply = [&](const typename Workload::Request& request, std::size_t client) {
    typename Workload::Reply reply = reply_of(system, request, client);
    if (dice.below(6) == 0) spoil(reply, system);
    return reply;
  };
  const HistoryShape shape{operations, 1 + dice.below(4), percent(15 * dice.below(5))};
  return random_history<typename Workload::Request, typename Workload::Reply>(dice, shape, ask,
                                                                              apply);
}

/// Values are few in half of the histories, and each new in the others.
class Values {
 public:
  explicit Values(Dice& dice) : dice_(dice), repeat_(dice.below(2) == 0) {}

  Value fresh() { return repeat_ ? any() : ++last_; }
  Value any() { return dice_.between(1, repeat_ ? 3 : last_ + 1); }
  std::optional<Value> any_or_none() {
    return dice_.below(4) == 0 ? std::nullopt : std::optional(any());
  }

 private:
  Dice& dice_;
  bool repeat_;
  Value last_ = 0;
};

TEST(BruteForce, AgreesOnKv) {
  const auto make = [](Dice& dice) {
    Values values(dice);
    const bool has_gets = dice.below(3) > 0;
    const auto ask = [&](const auto& /*history*/) -> Kv::Request {
      // A write in doubt that only a failed cas shows is the hardest, so some have no get.
      const std::uint64_t op = has_gets ? dice.below(10) : (6 + dice.below(7)) % 10;
      if (op < 3) return Kv::Put{"x", values.fresh()};
      if (op < 6) return Kv::Get{"x"};
      if (op < 7) return Kv::Delete{"x"};
      return Kv::Cas{"x", values.any_or_none(), values.fresh()};
    };
    return history_of<Kv>(dice, 4 + dice.below(9), ask, [&](Kv::Reply& reply, auto& /*system*/) {
      if (auto* const value = std::get_if<std::optional<Value>>(&reply))
        *value = values.any_or_none();
      if (auto* const swapped = std::get_if<bool>(&reply)) *swapped = !*swapped;
    });
  };
  const auto holds = [](const HistoryOf<Kv>& history) {
    const auto step = [&](std::optional<Value>& state, OperationId id) {
      const Kv::Request& request = history.request(id);
      Kv::Reply reply;
      if (const auto* const put = std::get_if<Kv::Put>(&request)) state = put->value;
      if (std::holds_alternative<Kv::Delete>(request)) state.reset();
      if (std::holds_alternative<Kv::Get>(request)) reply = state;
      if (const auto* const cas = std::get_if<Kv::Cas>(&request)) {
        reply.emplace<bool>(state == cas->from);
        if (state == cas->from) state = cas->to;
      }
      return history[id].in_doubt() || reply == history.reply(id);
    };
    return some_order_fits(history, std::optional<Value>(), step, any_end);
  };
  EXPECT_EQ(compare<Kv>(make, holds),
            (std::set<std::string>{"no order fits", "refused value appeared", "stale value",
                                   "two cas replace one value", "value invented"}));
}

TEST(BruteForce, AgreesOnLog) {
  const auto make = [](Dice& dice) {
    Values values(dice);
    const auto ask = [&](const HistoryOf<Log>& history) -> Log::Request {
      if (dice.below(2) == 0) return Log::Append{values.fresh()};
      Log::Read read{std::nullopt, 1 + dice.below(4)};
      for (const OperationId id : history.successes()) {
        const auto* const page = std::get_if<Log::Page>(&history.reply(id));
        if (page != nullptr && !page->empty() && dice.below(2) == 0)
          read.after = page->back().cursor;
      }
      return read;
    };
    const auto spoil = [&](Log::Reply& /*reply*/, System<Log>& system) {
      if (system.values.empty()) return;
      Value& one = system.values[dice.below(system.values.size())];
      dice.below(2) == 0 ? std::swap(one, system.values.back()) : void(one = values.any());
    };
    HistoryOf<Log> history = history_of<Log>(dice, 4 + dice.below(9), ask, spoil);
    // With an append at its end, the history has no final reads.
    history.refuse(history.begin("c0", Log::Append{99}));
    return history;
  };
  const auto holds = [](const HistoryOf<Log>& history) {
    const auto step = [&](std::vector<Value>& log, OperationId id) {
      if (const auto* const append = std::get_if<Log::Append>(&history.request(id))) {
        log.push_back(append->value);
        return true;
      }
      const std::optional<Cursor>& after = std::get<Log::Read>(history.request(id)).after;
      std::size_t place = after ? after->number() / 100 : 0;
      return history[id].succeeded() && std::ranges::all_of(std::get<Log::Page>(history.reply(id)),
                                                            [&](const Log::Entry& entry) {
                                                              const std::size_t at = place++;
                                                              return at < log.size() &&
                                                                     log[at] == entry.value;
                                                            });
    };
    return some_order_fits(history, std::vector<Value>(), step, any_end);
  };
  EXPECT_GE(compare<Log>(make, holds).size(), 6);
}

TEST(BruteForce, AgreesOnQueue) {
  const auto make = [](Dice& dice) {
    Values values(dice);
    const auto ask = [&](const HistoryOf<Queue>& history) -> Queue::Request {
      if (dice.below(history.size() + 2) < 2) return Queue::Push{values.fresh()};
      return Queue::Take();
    };
    const auto spoil = [&](Queue::Reply& reply, auto& /*system*/) {
      if (auto* const value = std::get_if<std::optional<Value>>(&reply))
        *value = values.any_or_none();
    };
    HistoryOf<Queue> history = history_of<Queue>(dice, 3 + dice.below(5), ask, spoil);
    history.succeed(history.begin("last", Queue::Take()), std::optional<Value>());
    return history;
  };
  const auto holds = [](const HistoryOf<Queue>& history) {
    struct State {
      std::set<Value> pushed;
      std::multiset<Value> owed;
      std::size_t excused = 0;
    };
    const auto step = [&](State& state, OperationId id) {
      if (const auto* const push = std::get_if<Queue::Push>(&history.request(id))) {
        state.pushed.insert(push->value);
        if (history[id].succeeded()) state.owed.insert(push->value);
        return true;
      }
      if (history[id].in_doubt()) return ++state.excused > 0;
      const auto& value = std::get<std::optional<Value>>(history.reply(id));
      if (value) state.owed.extract(*value);
      return !value || state.pushed.contains(*value);
    };
    return some_order_fits(history, State(), step,
                           [](const State& state) { return state.owed.size() <= state.excused; });
  };
  EXPECT_EQ(compare<Queue>(make, holds).size(), 3);
}

// The gates' own checker is told of the productions and deliveries in an order that they allow.
bool keeps_the_gates_promise(const HistoryOf<Broadcast>& history) {
  std::map<Value, ClientId> producers;
  std::vector<std::vector<Value>> lists(history.client_count());
  for (OperationId id = 0; id < history.size(); ++id) {
    if (const auto* const produce = std::get_if<Broadcast::Produce>(&history.request(id))) {
      producers[produce->value] = history[id].client;
    } else if (history[id].succeeded()) {
      std::vector<Value>& list = lists[history[id].client];
      const auto& next = std::get<std::vector<Value>>(history.reply(id));
      if (std::ranges::mismatch(list, next).in1 != list.end()) return false;
      list = next;
    }
  }
  laws::HappensBefore graph(lists.size());
  std::map<Value, laws::EventId> events;
  for (std::size_t round = 0; round < history.size() * lists.size(); ++round) {
    const ClientId client = round % lists.size();
    const auto station = static_cast<gate::StationId>(client + 1);
    for (std::vector<Value>& list = lists[client]; !list.empty(); list.erase(list.begin())) {
      const Value value = list.front();
      if (producers.at(value) == client && !events.contains(value))
        events[value] = graph.produced(station);
      if (!events.contains(value)) break;
      if (!graph.delivered(station, events[value]).holds()) return false;
    }
  }
  return graph.complete() && events.size() == producers.size() &&
         std::ranges::all_of(lists, &std::vector<Value>::empty);
}

TEST(BruteForce, AgreesOnBroadcast) {
  const auto make = [](Dice& dice) {
    HistoryOf<Broadcast> history;
    System<Broadcast> system(Bug::none, dice.bits());
    const auto perform = [&](std::size_t client, const Broadcast::Request& request) {
      const OperationId id = history.begin(std::to_string(client), request);
      history.succeed(id, reply_of(system, request, client));
    };
    for (Value value = 1; value <= 6; ++value) {
      perform(dice.below(3), Broadcast::Produce{value});
      std::vector<Value>& list = system.lists[dice.below(3)];
      const std::uint64_t mishap = dice.below(30);
      if (mishap < 3) list.push_back(dice.between(1, value));
      if (mishap == 3) std::ranges::reverse(list);
      perform(dice.below(3), Broadcast::Delivered());
    }
    for (std::size_t read = 0; read < 15; ++read) perform(read % 3, Broadcast::Delivered());
    return history;
  };
  EXPECT_EQ(compare<Broadcast>(make, keeps_the_gates_promise).size(), 4);
}

TEST(BruteForce, AgreesOnCoverage) {
  constexpr coverage::Offset size = 8;
  const auto make = [](Dice& dice) {
    const auto ask = [&](const auto& /*history*/) -> Coverage::Request {
      const coverage::Offset start = dice.between(0, size - 3);
      const std::uint64_t op = dice.below(4);
      if (op < 2) return Coverage::Record{{}, {start, start + dice.between(0, 3)}};
      if (op < 3) return Coverage::Covered();
      return Coverage::Gaps{{}, dice.between(0, size)};
    };
    const auto spoil = [&](Coverage::Reply& /*reply*/, System<Coverage>& system) {
      if (dice.below(2) == 0) system.store = std::make_shared<coverage::InMemoryCoverage>();
      if (dice.below(3) == 0) system.apply(Coverage::Record{{}, {3, 4}}, 0);
    };
    return history_of<Coverage>(dice, 4 + dice.below(9), ask, spoil);
  };
  const auto holds = [](const HistoryOf<Coverage>& history) {
    // It is empty if the operation says nothing of the offset.
    const auto says_covered = [&](OperationId id, coverage::Offset offset) -> std::optional<bool> {
      const auto has = [&](coverage::Range range) {
        return range.start <= offset && offset < range.end;
      };
      if (const auto* const record = std::get_if<Coverage::Record>(&history.request(id))) {
        return has(record->span) && !history[id].refused() ? std::optional(true) : std::nullopt;
      }
      const auto* const gaps = std::get_if<Coverage::Gaps>(&history.request(id));
      if (!history[id].succeeded() || (gaps != nullptr && offset >= gaps->up_to))
        return std::nullopt;
      return std::ranges::any_of(std::get<coverage::Ranges>(history.reply(id)), has) == !gaps;
    };
    for (const OperationId read : history.successes()) {
      for (coverage::Offset offset = 0; offset < size; ++offset) {
        bool may = false, must = false;
        for (OperationId other = 0; other < history.size(); ++other) {
          if (says_covered(other, offset) != true) continue;
          may |= history.request(other).index() == 0 && history[other].begin < history[read].end;
          must |= history[other].end < history[read].begin;
        }
        const std::optional<bool> covered = says_covered(read, offset);
        if (covered && (*covered ? !may : must)) return false;
      }
    }
    return true;
  };
  EXPECT_EQ(compare<Coverage>(make, holds).size(), 2);
}

}  // namespace
}  // namespace derail::workloads::toy

#include <derail/laws/workloads/linearizability.hpp>
#include <derail/laws/workloads/recording.hpp>
#include <derail/sim/search/strategy.hpp>
#include <derail/sim/sim.hpp>

#include "laws/workloads/every_order.hpp"
#include "laws/workloads/long_histories.hpp"

#include <gmock/gmock.h>

#include <filesystem>
#include <fstream>

namespace derail::workloads::toy {
namespace {

/// Counters that wrap round, so that writes in doubt can lead back to an earlier state.
struct Counters {
  struct Request {
    int key = 0;
    int add = 0;  // With 0 it only reads, and with -1 it resets.
    bool operator==(const Request&) const = default;
  };
  using Reply = int;

  Reply apply(const Request& request) {
    int& total = totals[request.key];
    total = request.add < 0 ? 0 : (total + request.add) % 5;
    return request.add == 1 ? 0 : total;
  }
  auto operator<=>(const Counters&) const = default;

  std::array<int, 2> totals{};
};

struct CountersWithHints : Counters {
  static int key_of(const Request& request) { return request.key; }
  static bool only_reads(const Request& request) { return request.add == 0; }
};

TEST(OwnModel, AgreesWithBruteForce) {
  int broken = 0;
  for (std::uint64_t seed = 0; seed < 1500; ++seed) {
    Dice dice(seed);
    Counters system;
    const auto ask = [&](const auto& /*history*/) {
      return Counters::Request{dice.below(4) == 0, static_cast<int>(dice.between(-1, 3))};
    };
    const auto apply = [&](const Counters::Request& request, std::size_t /*client*/) {
      return (system.apply(request) + (dice.below(8) == 0 ? 1 : 0)) % 5;
    };
    const auto history = random_history<Counters::Request, int>(
        dice, {4 + dice.below(7), 1 + dice.below(3), percent(40)}, ask, apply);
    const auto step = [&](Counters& state, OperationId id) {
      return state.apply(history.request(id)) == history.reply(id) || history[id].in_doubt();
    };
    const bool fits = some_order_fits(history, Counters(), step, any_end);
    ASSERT_EQ(!assess_linearizability(history, Counters()).contradiction, fits) << seed;
    ASSERT_EQ(!assess_linearizability(history, CountersWithHints()).contradiction, fits) << seed;
    broken += fits ? 0 : 1;
  }
  EXPECT_THAT(broken, testing::AllOf(testing::Gt(200), testing::Lt(1300)));
}

/// Many additions overlap, and then a read gives what no order explains.
HistoryFor<Counters> hard_history(int key) {
  HistoryFor<Counters> history;
  for (int client = 0; client < 30; ++client) history.begin(std::to_string(client), {key, 1});
  for (OperationId id = 0; id < 30; ++id) history.succeed(id, 0);
  history.succeed(history.begin("reader", {key, 0}), 7);
  return history;
}

TEST(OwnModel, IsUndecidedPastItsBudget) {
  const Assessment found = assess_linearizability(hard_history(0), Counters(), {20'000});
  EXPECT_FALSE(found.contradiction);
  EXPECT_THAT(found.undecided, testing::HasSubstr("budget of 20,000 steps"));
}

TEST(OwnModel, AHardKeyDoesNotHideABrokenOne) {
  HistoryFor<Counters> history = hard_history(0);
  history.succeed(history.begin("reader", {1, 0}), 3);
  const Assessment found = assess_linearizability(history, CountersWithHints(), {20'000});
  ASSERT_TRUE(found.contradiction);
  EXPECT_EQ(found.contradiction->operations, std::vector{history.size() - 1});
  EXPECT_EQ(found.undecided, "");
}

TEST(OwnModel, JudgesARun) {
  const auto run = [](int second_reply, SearchBudget budget) {
    const auto setup = [=](World& world) {
      const auto history = world.keep<HistoryFor<Counters>>();
      world.add_node("client", [=](Node& self) {
        for (const int reply : {2, second_reply}) {
          const OperationId id = history->begin(self.name(), {0, 2}, self.now());
          self.sleep(1ms);
          history->succeed(id, reply, self.now());
        }
      });
      world.finally("linearizable", [=, &world] {
        return check_linearizable(world, *history, Counters(), budget);
      });
    };
    return simulate(setup, {}, DecisionList());
  };
  EXPECT_FALSE(run(4, {}).failure);
  EXPECT_FALSE(run(4, {}).evidence.inconclusive);
  EXPECT_TRUE(run(4, {1}).evidence.inconclusive);
  EXPECT_THAT(run(2, {}).failure.value().operations,
              testing::ElementsAre(
                  testing::_, CitedOperation{"client", Time(1ms), Time(2ms), "{0, 2} gives 2"}));
}

// The budget counts steps, so this holds the search to linear time with no clock.
TEST(Linearizability, TakesFewStepsForEachOperationWhereValuesAreUnique) {
  for (const std::size_t clients : {3, 20}) {
    const HistoryOf<Kv> history = long_kv_history({20'000, clients, percent(5)});
    const Assessment found = assess(history, {80 * clients * history.size()});
    EXPECT_FALSE(found.contradiction);
    EXPECT_EQ(found.undecided, "") << clients << " clients";
  }
}

TEST(Linearizability, FindsAStaleReadAmongManyClientsWithNoSearch) {
  HistoryOf<Kv> history = long_kv_history({5'000, 50, percent(5)});
  const OperationId first = history.size();
  for (const Value value : {-1, -2})
    history.succeed(history.begin("a", Kv::Put{"x", value}), Done());
  history.succeed(history.begin("b", Kv::Get{"x"}), std::optional<Value>(-1));
  EXPECT_THAT(cited_by(assess(history, {0}).contradiction.value()),
              testing::ElementsAre(first, first + 1, first + 2));
}

TEST(Linearizability, RefutesALongHistoryByTheOperationsNearItsFault) {
  HistoryOf<Kv> history = long_kv_history({2'000, 30, percent(5)});
  const OperationId first = history.size();
  for (const Value value : {-1, -2}) history.begin(std::to_string(value), Kv::Put{"x", value});
  for (const OperationId id : {first, first + 1}) history.succeed(id, Done());
  for (const char* client : {"a", "b"}) history.begin(client, Kv::Get{"x"});
  history.succeed(first + 2, std::optional<Value>(-1));
  history.succeed(first + 3, std::optional<Value>(-2));
  EXPECT_THAT(cited_by(assess(history, {4'000'000}).contradiction.value()),
              testing::ElementsAre(first, first + 1, first + 2, first + 3));
}

TEST(Linearizability, GivesTheVerdictsOfJepsensEtcdHistories) {
  const auto folder = std::filesystem::path(VECTORS_FOLDER) / "jepsen-etcd";
  if (!exists(folder)) GTEST_SKIP() << "the recordings are not at " << folder;
  int count = 0;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    std::ifstream file(entry.path());
    const std::string name = entry.path().filename();
    const RecordingResult result = judge_recording("kv", file, name);
    EXPECT_EQ(result.proved_nothing, "") << name;
    EXPECT_EQ(result.failure.has_value(), name.ends_with("-breaks.jsonl")) << name;
    EXPECT_LE(result.failure ? result.failure->operations.size() : 0, 10) << name;
    ++count;
  }
  EXPECT_GT(count, 0);
}

}  // namespace
}  // namespace derail::workloads::toy

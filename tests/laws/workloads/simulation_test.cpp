// The workloads in simulated runs, with C++ clients of one server over a faulty network.

#include <derail/laws/workloads/client.hpp>
#include <derail/laws/workloads/recording.hpp>
#include <derail/sim/search/strategy.hpp>
#include <derail/sim/sim.hpp>
#include <derail/sim/testing/checks.hpp>

#include "laws/workloads/systems.hpp"

#include <gmock/gmock.h>

#include <set>
#include <sstream>

namespace derail::workloads::toy {
namespace {

struct Ask {
  std::size_t call;
};
struct Told {
  std::size_t call;
};

/// Requests and answers lie here, and messages only name them.
template <class Workload>
struct Exchange {
  struct Call {
    typename Workload::Request request;
    std::size_t client;
    std::optional<Answer<typename Workload::Reply>> answer;
  };

  explicit Exchange(Bug bug) : system(bug) {}

  System<Workload> system;
  std::vector<Call> calls;
};

template <class Workload>
void toy_server(Node& self, Kept<Exchange<Workload>> exchange) {
  const Bug bug = exchange->system.bug;
  if (self.restarts() > 0) exchange->system.crash();
  while (true) {
    const auto [ask, from] = self.receive<Ask>();
    if (bug == Bug::stays_down && self.healed()) continue;
    auto& [request, client, answer] = exchange->calls[ask.call];
    if (!answer) {
      const bool is_busy = self.rarely("busy");
      if (!is_busy || bug == Bug::applies_refused)
        answer = reply_of(exchange->system, request, client);
      if (is_busy) answer = refused();
    } else if (bug == Bug::applies_duplicates && *answer) {
      reply_of(exchange->system, request, client);
    }
    self.send(from, Told{ask.call});
  }
}

/// The first client never gives up by itself, so the workload has to restart it.
template <class Workload>
struct ToyClient {
  Node& self;
  Kept<Exchange<Workload>> exchange;
  std::size_t number;

  ToyClient(Node& node, Kept<Exchange<Workload>> shared, std::size_t its_number)
      : self(node), exchange(shared), number(its_number) {}

  template <class Request>
  Answer<typename Request::Reply> answer(const Request& request) {
    const std::size_t call = exchange->calls.size();
    exchange->calls.push_back({request, number});
    self.send(Address(0), Ask{call});
    while (const auto told = self.receive<Told>(number == 0 ? 1h : 100ms)) {
      if (told->message.call != call) continue;
      return exchange->calls[call].answer->map(
          [](const auto& reply) { return std::get<typename Request::Reply>(reply); });
    }
    return in_doubt("Timeout");
  }
};

template <class Workload>
derail::Setup toy_world(Bug bug) {
  return [bug](World& world) {
    const auto exchange = world.keep<Exchange<Workload>>(bug);
    world.add_node("server", toy_server<Workload>, exchange);
    for (std::size_t number = 0; number < 3; ++number) {
      add_client<Workload, ToyClient<Workload>>(world, fmt::format("client{}", number + 1),
                                                exchange, number);
    }
  };
}

struct RecordedRun : RunResult {
  RecordingResult recording;
};

template <class Workload>
RecordedRun recorded_run(Bug bug, std::uint64_t seed) {
  std::stringstream lines;
  const auto keep = [&](const Step& step) {
    if (!step.recorded.empty()) lines << step.recorded << '\n';
  };
  const Settings settings{{"requests", "12"}, {"reply_timeout", "500ms"}};
  const RunResult result =
      run_seed(toy_world<Workload>(bug), settings, find_strategy(), seed, {.on_step = keep});
  return {result, judge_recording(Workload::name, lines, "recording")};
}

template <class Workload>
class SoundSystem : public testing::Test {};
using AllWorkloads = testing::Types<Log, Kv, Queue, Broadcast, Coverage>;
TYPED_TEST_SUITE(SoundSystem, AllWorkloads);

// Set DERAIL_SEEDS for a longer search.
TYPED_TEST(SoundSystem, BreaksNoLawWithOperationsInDoubt) {
  const char* const given = std::getenv("DERAIL_SEEDS");
  const std::uint64_t seeds = given != nullptr ? std::stoull(given) : 40;
  std::size_t in_doubt = 0, tested = 0;
  for (std::uint64_t seed = 0; seed < seeds; ++seed) {
    const RecordedRun run = recorded_run<TypeParam>(Bug::none, seed);
    ASSERT_FALSE(run.failure) << "seed " << seed << ": " << run.failure->law << ": "
                              << run.failure->violation.actual;
    ASSERT_FALSE(run.recording.failure) << "seed " << seed;
    EXPECT_FALSE(run.evidence.inconclusive);
    in_doubt += run.recording.in_doubt;
    tested += run.evidence.missed_essential ? 0 : 1;
  }
  EXPECT_GT(in_doubt, seeds);
  EXPECT_GT(tested, seeds / 2);
}

struct Planted {
  Bug bug;
  std::string_view law;
  std::string_view cause;
};

/// Each bug must break its law in some run, and in that run's recording, and each law must be
/// among them.
template <class Workload>
void expect_all_found(std::initializer_list<Planted> all) {
  std::set<std::string_view> laws(Workload::laws.begin(), Workload::laws.end());
  for (const auto& [bug, law, cause] : all) {
    SCOPED_TRACE(std::string(law) + ": " + std::string(cause));
    std::optional<RecordedRun> found;
    for (std::uint64_t seed = 0; seed < 300 && !found; ++seed) {
      RecordedRun run = recorded_run<Workload>(bug, seed);
      if (run.failure && run.failure->law == law && run.failure->violation.cause == cause)
        found = run;
    }
    ASSERT_TRUE(found);
    EXPECT_THAT(found->failure->operations,
                testing::SizeIs(testing::AllOf(testing::Ge(1), testing::Le(6))));
    ASSERT_TRUE(found->recording.failure);
    EXPECT_EQ(found->recording.failure->law, law);
    EXPECT_EQ(found->recording.failure->violation.cause, cause);
    laws.erase(law);
  }
  EXPECT_THAT(laws, testing::IsEmpty());
}

TEST(PlantedBugs, BreakEveryLawOfLog) {
  expect_all_found<Log>({
      {Bug::invents, Log::only_appended_law, "value invented"},
      {Bug::applies_refused, Log::only_appended_law, "refused value appeared"},
      {Bug::applies_duplicates, Log::only_appended_law, "value repeated"},
      {Bug::reorders, Log::order_law, "order contradicts acknowledgements"},
      {Bug::skips, Log::order_law, "reads disagree"},
      {Bug::cursor_is_inclusive, Log::cursor_law, "cursor resumes elsewhere"},
      {Bug::forgets, Log::loss_law, "acknowledged value lost"},
      {Bug::stays_down, Log::finish_law, "final reads do not finish"},
  });
}

TEST(PlantedBugs, BreakEveryLawOfKv) {
  expect_all_found<Kv>({
      {Bug::invents, Kv::order_law, "value invented"},
      {Bug::applies_refused, Kv::order_law, "refused value appeared"},
      {Bug::stale_replica, Kv::order_law, "stale value"},
      {Bug::forgets, Kv::order_law, "stale value"},
      {Bug::cas_never_swaps, Kv::order_law, "no order fits"},
      {Bug::stays_down, Kv::finish_law, "final reads do not finish"},
  });
}

TEST(PlantedBugs, BreakEveryLawOfQueue) {
  expect_all_found<Queue>({
      {Bug::invents, Queue::only_pushed_law, "value invented"},
      {Bug::applies_refused, Queue::only_pushed_law, "refused value appeared"},
      {Bug::forgets, Queue::loss_law, "acknowledged value lost"},
      {Bug::stays_down, Queue::finish_law, "final reads do not finish"},
  });
}

TEST(PlantedBugs, BreakEveryLawOfBroadcast) {
  expect_all_found<Broadcast>({
      {Bug::invents, Broadcast::once_law, "value invented"},
      {Bug::applies_refused, Broadcast::once_law, "refused value appeared"},
      {Bug::applies_duplicates, Broadcast::once_law, "value repeated"},
      {Bug::forgets, Broadcast::kept_law, "delivery undone"},
      {Bug::ignores_causes, Broadcast::order_law, "causal order broken"},
      {Bug::skips, Broadcast::loss_law, "value not delivered"},
      {Bug::stays_down, Broadcast::finish_law, "final reads do not finish"},
  });
}

TEST(PlantedBugs, BreakEveryLawOfCoverage) {
  expect_all_found<Coverage>({
      {Bug::forgets, Coverage::loss_law, "coverage lost"},
      {Bug::invents, Coverage::only_recorded_law, "false coverage"},
      {Bug::applies_refused, Coverage::only_recorded_law, "false coverage"},
      {Bug::leaves_ranges_apart, Coverage::ranges_law, "ranges malformed"},
      {Bug::gaps_overshoot, Coverage::gaps_law, "coverage lost"},
      {Bug::stays_down, Coverage::finish_law, "final reads do not finish"},
  });
}

TEST(Workload, ShrinksALostValueToAnAppendAndACrash) {
  const TestResult result =
      check_seeds(toy_world<Log>(Bug::forgets), {.seeds = 50, .set = {"requests=4"}});
  ASSERT_FALSE(result.passed);
  EXPECT_THAT(result.report, testing::HasSubstr("acknowledged value lost"));
  EXPECT_THAT(result.report, testing::ContainsRegex(
                                 "decisions = \\[\n[^\n]*append[^\n]*\n[^\n]*crash[^\n]*\n\\]"));
}

}  // namespace
}  // namespace derail::workloads::toy

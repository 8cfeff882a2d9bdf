// The checks of pubsub that no planted bug is sure to meet first, and its settings.

#include <derail/scenarios/pubsub/pubsub.hpp>
#include <derail/sim/search/strategy.hpp>

#include <gtest/gtest.h>

namespace derail::scenarios {
namespace {

using broker::Outcome;

/// The first failure among a few seeds, as "law: cause".
std::string first_failure(const PubsubParts& parts, const Settings& settings, std::uint64_t seeds) {
  const Setup setup = [&](World& world) { pubsub(world, parts); };
  for (std::uint64_t seed = 0; seed < seeds; ++seed) {
    const RunResult run = run_seed(setup, settings, find_strategy(), seed);
    if (run.failure) return run.failure->law + ": " + run.failure->violation.cause;
  }
  return "none";
}

template <class Faulty>
std::string failure_with(const Settings& settings = {}) {
  const auto open =
      [](const broker::Settings& chosen,
         const broker::Environment& environment) -> Outcome<std::unique_ptr<broker::Broker>> {
    auto inner = broker::open_broker(chosen, environment);
    if (!inner) return inner;
    return std::make_unique<Faulty>(std::move(*inner));
  };
  return first_failure({open}, settings, 2000);
}

template <auto Change>
struct ChangesBatches : broker::ForwardingBroker {
  using ForwardingBroker::ForwardingBroker;

  Outcome<broker::Batch> poll(std::string_view id, std::size_t max_events) override {
    auto batch = ForwardingBroker::poll(id, max_events);
    if (batch && !batch->events.empty()) Change(*batch);
    return batch;
  }
};

void repeat_first(broker::Batch& batch) { batch.events.push_back(batch.events.front()); }
void forget_cursor(broker::Batch& batch) { batch.cursor = {}; }
void replace_event(broker::Batch& batch) { batch.events.front().event = broker::Event(); }
void invent_event(broker::Batch& batch) { batch.events.front() = {{0}, broker::Event()}; }

TEST(Pubsub, JudgesEachBatch) {
  EXPECT_EQ(failure_with<ChangesBatches<repeat_first>>({{"batch", "1"}}),
            "subscribers get what they are owed, in order: batch too long");
  EXPECT_EQ(failure_with<ChangesBatches<repeat_first>>({{"batch", "1000"}}),
            "subscribers get what they are owed, in order: effect repeated");
  EXPECT_EQ(failure_with<ChangesBatches<forget_cursor>>(),
            "cursors survive restarts: cursor went back");
  EXPECT_EQ(failure_with<ChangesBatches<replace_event>>(),
            "the log holds what was accepted, and nothing refused: one cursor, two events");
  EXPECT_EQ(failure_with<ChangesBatches<invent_event>>(),
            "the log holds what was accepted, and nothing refused: event invented");
}

struct IgnoresSubjects : broker::ForwardingBroker {
  using ForwardingBroker::ForwardingBroker;

  Outcome<broker::Subscription> subscribe(const broker::SubscribeRequest& request) override {
    return ForwardingBroker::subscribe({.type = request.type, .from_cursor = request.from_cursor});
  }
};

TEST(Pubsub, CatchesAnIgnoredFilter) {
  EXPECT_EQ(failure_with<IgnoresSubjects>(),
            "subscribers get what they are owed, in order: filter ignored");
}

TEST(Pubsub, CatchesABrokerThatForgetsIdsEarly) {
  const auto open = [](broker::Settings chosen, const broker::Environment& environment) {
    chosen.broker.retention_window = 1ms;
    return broker::open_broker(chosen, environment);
  };
  EXPECT_EQ(first_failure({open}, {}, 2000),
            "duplicates are dropped, and nothing else: effect repeated");
}

struct AlwaysTimesOut : broker::ForwardingBroker {
  using ForwardingBroker::ForwardingBroker;

  Outcome<broker::Published> publish(const broker::Event& /*event*/) override {
    return fail(
        broker::Error{.kind = broker::ErrorKind::journal_write_timeout, .outcome_unknown = true});
  }
};

TEST(Pubsub, CatchesABrokerThatAcceptsNothing) {
  EXPECT_EQ(failure_with<AlwaysTimesOut>(), "every publish is answered: publish never succeeds");
}

struct DeliversNothing : broker::ForwardingBroker {
  using ForwardingBroker::ForwardingBroker;

  Outcome<broker::Batch> poll(std::string_view id, std::size_t /*max_events*/) override {
    return ForwardingBroker::poll(id, 0);
  }
};

TEST(Pubsub, CatchesABrokerThatDeliversNothing) {
  EXPECT_EQ(failure_with<DeliversNothing>(), "every subscriber catches up: event lost");
}

TEST(Pubsub, HoldsWhenLargeOrLong) {
  EXPECT_EQ(first_failure({}, {{"subscribers", "300"}, {"duration", "200ms"}}, 1), "none");
  EXPECT_EQ(first_failure({}, {{"publishers", "300"}, {"duration", "200ms"}}, 1), "none");
  EXPECT_EQ(first_failure({}, {{"storage", "disk"}, {"duration", "30s"}}, 2), "none");
}

}  // namespace
}  // namespace derail::scenarios

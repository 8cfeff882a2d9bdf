// The checks of pubsub that no planted bug is sure to meet first, and its settings.

#include <derail/scenarios/pubsub/pubsub.hpp>

#include "scenarios/first_failure.hpp"

#include <gmock/gmock.h>

#include <thread>

namespace derail::scenarios {
namespace {

using broker::Outcome;
using ::testing::StartsWith;

template <class Faulty>
std::string failure_with(Settings settings = {}) {
  settings.emplace("consumers", "0");
  const auto open =
      [](const broker::Settings& chosen,
         const broker::Environment& environment) -> Outcome<std::unique_ptr<broker::Broker>> {
    auto inner = broker::open_broker(chosen, environment);
    if (!inner) return inner;
    return std::make_unique<Faulty>(std::move(*inner));
  };
  return first_failure(pubsub, {open}, settings, 2000);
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
  EXPECT_THAT(failure_with<ChangesBatches<repeat_first>>({{"batch", "1"}}),
              StartsWith("subscribers get what they are owed, in order: batch too long"));
  EXPECT_THAT(failure_with<ChangesBatches<repeat_first>>({{"batch", "1000"}}),
              StartsWith("subscribers get what they are owed, in order: effect repeated"));
  EXPECT_THAT(failure_with<ChangesBatches<forget_cursor>>(),
              StartsWith("cursors survive restarts: cursor went back"));
  EXPECT_THAT(
      failure_with<ChangesBatches<replace_event>>(),
      StartsWith("the log holds what was accepted, and nothing refused: one cursor, two events"));
  EXPECT_THAT(failure_with<ChangesBatches<invent_event>>(),
              StartsWith("the log holds what was accepted, and nothing refused: event invented"));
}

struct IgnoresSubjects : broker::ForwardingBroker {
  using ForwardingBroker::ForwardingBroker;

  Outcome<broker::Subscription> subscribe(const broker::SubscribeRequest& request) override {
    return ForwardingBroker::subscribe({.type = request.type, .from_cursor = request.from_cursor});
  }
};

TEST(Pubsub, CatchesAnIgnoredFilter) {
  EXPECT_THAT(failure_with<IgnoresSubjects>(),
              StartsWith("subscribers get what they are owed, in order: filter ignored"));
}

TEST(Pubsub, CatchesABrokerThatDoesNotEnforce) {
  const auto open = [](broker::Settings chosen, const broker::Environment& environment) {
    chosen.broker.mode = broker::Mode::migration;
    return broker::open_broker(chosen, environment);
  };
  EXPECT_THAT(first_failure(pubsub, {open}, {}, 2000),
              StartsWith("the log holds what was accepted, and nothing refused: unfit event"));
}

TEST(Pubsub, CatchesABrokerThatForgetsIdsEarly) {
  const auto open = [](broker::Settings chosen, const broker::Environment& environment) {
    chosen.broker.retention_window = 1ms;
    return broker::open_broker(chosen, environment);
  };
  EXPECT_THAT(first_failure(pubsub, {open}, {}, 2000),
              StartsWith("duplicates are dropped, and nothing else: effect repeated"));
}

TEST(Pubsub, CatchesAPruneThatKeepsTooLittle) {
  const auto open = [](broker::Settings chosen, const broker::Environment& environment) {
    broker::JournalConfig& limits = chosen.journal;
    if (limits.keep_bytes) *limits.keep_bytes /= 2;
    if (limits.keep_age) limits.keep_age = 1s;
    return broker::open_broker(chosen, environment);
  };
  for (const char* limit : {"size", "age"}) {
    const Settings settings{{"prune_by", limit}, {"keep_bytes", "1000"}, {"keep_seconds", "3"}};
    EXPECT_THAT(first_failure(pubsub, {open}, settings, 2000),
                StartsWith("a prune takes only what is past the limits"))
        << limit;
  }
}

struct AlwaysTimesOut : broker::ForwardingBroker {
  using ForwardingBroker::ForwardingBroker;

  Outcome<broker::Published> publish(const broker::Event& /*event*/) override {
    return fail(
        broker::Error{.kind = broker::ErrorKind::journal_write_timeout, .outcome_unknown = true});
  }
};

struct FindsAllTooLarge : broker::ForwardingBroker {
  using ForwardingBroker::ForwardingBroker;

  Outcome<broker::Published> publish(const broker::Event& /*event*/) override {
    return fail(broker::Error{.kind = broker::ErrorKind::journal_write, .too_large = true});
  }
};

TEST(Pubsub, CatchesRefusalsWithNoCause) {
  EXPECT_THAT(
      failure_with<AlwaysTimesOut>(),
      StartsWith("each error of the broker has a cause: JournalWriteTimeout without cause"));
  EXPECT_THAT(failure_with<FindsAllTooLarge>(),
              StartsWith("each error of the broker has a cause: too large without cause"));
}

struct DeliversNothing : broker::ForwardingBroker {
  using ForwardingBroker::ForwardingBroker;

  Outcome<broker::Batch> poll(std::string_view id, std::size_t /*max_events*/) override {
    return ForwardingBroker::poll(id, 0);
  }
};

TEST(Pubsub, CatchesABrokerThatDeliversNothing) {
  EXPECT_THAT(failure_with<DeliversNothing>(),
              StartsWith("every subscriber catches up: event lost"));
}

/// Blocks after each write, so that publishes end out of order and after polls have shown them.
struct AnswersLate : broker::ForwardingBroker {
  using ForwardingBroker::ForwardingBroker;

  Outcome<broker::Published> publish(const broker::Event& event) override {
    auto published = ForwardingBroker::publish(event);
    std::this_thread::sleep_for(++calls % 3 * 4ms);
    return published;
  }

  int calls = 0;
};

TEST(Pubsub, HoldsForABrokerWhosePublishesEndOutOfOrder) {
  const auto open = [](const broker::Settings& chosen, const broker::Environment& environment) {
    return broker::open_broker(chosen, environment).map([](std::unique_ptr<broker::Broker> inner) {
      return std::unique_ptr<broker::Broker>(std::make_unique<AnswersLate>(std::move(inner)));
    });
  };
  const Settings settings{{"broker_tasks", "3"}, {"publishers", "3"}, {"duration", "500ms"}};
  EXPECT_EQ(first_failure(pubsub, {open}, settings, 40), "");
}

TEST(Pubsub, HoldsWhenAged) {
  for (const char* storage : {"memory", "disk"}) {
    const Settings settings{{"storage", storage},
                            {"first_cursor", "4294967200"},
                            {"old_segments", "70"},
                            {"backlog", "40"},
                            {"duration", "300ms"}};
    EXPECT_EQ(first_failure(pubsub, {}, settings, 5), "") << storage;
  }
}

TEST(Pubsub, HoldsWhenLargeOrLong) {
  EXPECT_EQ(first_failure(pubsub, {}, {{"subscribers", "300"}, {"duration", "200ms"}}, 1), "");
  EXPECT_EQ(first_failure(pubsub, {}, {{"publishers", "300"}, {"duration", "200ms"}}, 1), "");
  EXPECT_EQ(first_failure(pubsub, {}, {{"storage", "disk"}, {"duration", "30s"}}, 2), "");
}

}  // namespace
}  // namespace derail::scenarios

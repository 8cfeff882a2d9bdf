// Each role of pubsub, replaced through the installed headers by one that breaks a law.

#include <derail/scenarios/pubsub/pubsub.hpp>

#include "scenarios/first_failure.hpp"

#include <gmock/gmock.h>

namespace derail::scenarios::brokering {
namespace {

using ::testing::HasSubstr;

std::string failure_of(const PubsubParts& parts, Settings settings = {}) {
  settings.insert({{"consumers", "1"},
                   {"start", "beginning"},
                   {"storage", "memory"},
                   {"old_segments", "0"},
                   {"backlog", "0"},
                   {"duration", "1s"}});
  return first_failure(pubsub, parts, settings, 500);
}

TEST(PubsubRoles, APublisherMustGoOnUntilItHasItsAnswer) {
  const auto believing = [](bool is_accepted) {
    return [=](Node& self, Address server, const Publish& request) {
      self.send(server, request);
      return is_accepted;
    };
  };
  EXPECT_THAT(failure_of({.publisher = believing(true)}), HasSubstr(": false receipt"));
  EXPECT_THAT(failure_of({.publisher = believing(false)}), HasSubstr(": publish given up"));
}

TEST(PubsubRoles, AServerMustAnswer) {
  const auto silent = [](Node& self, BrokerHost& host) {
    host.open();
    self.serve();
  };
  EXPECT_THAT(failure_of({.server = silent}), HasSubstr(": publish never succeeds"));
  const auto gives_no_pulls = [](Node& self, BrokerHost& host) {
    broker::Broker& broker = host.open();
    for (;;) {
      const auto [request, from] = self.receive<Publish>();
      if (broker.publish(request.event)) self.send(from, Receipt{request.number});
    }
  };
  EXPECT_THAT(failure_of({.server = gives_no_pulls}, {{"faults", "off"}, {"event_gap", "1h"}}),
              HasSubstr("every subscriber catches up"));
}

TEST(PubsubRoles, ASubscriberMayNotInventAnExpiryOrLowerItsCursor) {
  const auto skipping = [](Node& /*self*/, SubscriberHost& host) { host.report_expiry({}); };
  EXPECT_THAT(failure_of({.subscriber = skipping}), HasSubstr(": false expiry"));
  const auto forgetting = [](Node& self, SubscriberHost& host) {
    const auto overwrite = [](broker::Cursor& stored, broker::Cursor to) { stored = to; };
    const auto fetched = ask_broker<Fetched>(self, host.server, Fetch{{}, host.batch, &host.filter},
                                             [](const Fetched&) { return true; });
    for (const broker::Delivery& delivery : fetched.batch.events) host.handle(delivery);
    host.save(fetched.batch.cursor, overwrite);
    host.save({}, overwrite);
  };
  EXPECT_THAT(failure_of({.subscriber = forgetting}, {{"faults", "off"}, {"prune_by", "nothing"}}),
              HasSubstr(": cursor went back"));
}

TEST(PubsubRoles, AWorkerAcknowledgesOnlyWhatItHasHandled) {
  const auto idle = [](Node& self, const WorkerHost& host) {
    run_worker(self, {host.server, host.batch, [](const broker::Delivery&) {}});
  };
  EXPECT_THAT(failure_of({.worker = idle}), HasSubstr(": acknowledged before handled"));
}

template <auto Change>
std::unique_ptr<Consumer> open_misconfigured(const ConsumerConfig& config,
                                             const ConsumerEnvironment& environment) {
  ConsumerConfig changed = config;
  Change(changed);
  return open_consumer(changed, environment);
}

void never_wait(ConsumerConfig& config) { config.ack_wait = 0s; }
void allow_more(ConsumerConfig& config) { config.max_pending = 1000; }
void start_at_the_beginning(ConsumerConfig& config) { config.start = {}; }

TEST(PubsubRoles, AConsumerKeepsToItsConfig) {
  EXPECT_THAT(failure_of({.open_consumer = open_misconfigured<never_wait>}),
              HasSubstr(": sent again too soon"));
  EXPECT_THAT(failure_of({.open_consumer = open_misconfigured<allow_more>}, {{"max_pending", "1"}}),
              HasSubstr(": too many pending"));
  EXPECT_THAT(
      failure_of({.open_consumer = open_misconfigured<start_at_the_beginning>}, {{"start", "now"}}),
      HasSubstr(": event from before the start"));
}

/// It has no events, and gives one answer to every call.
struct FixedConsumer : Consumer {
  explicit FixedConsumer(std::optional<Position> its_answer) : answer(its_answer) {}

  std::optional<Pulled> pull(std::size_t /*max_events*/) override {
    return answer ? std::optional(Pulled{*answer}) : std::nullopt;
  }
  std::optional<Position> acknowledge(int /*seek*/,
                                      std::span<const broker::Cursor> /*events*/) override {
    return answer;
  }
  std::optional<Position> seek(int /*number*/, Start /*start*/) override { return answer; }

  std::optional<Position> answer;
};

TEST(PubsubRoles, AConsumerAnswersTruly) {
  const auto failure_answering = [](std::optional<Position> answer) {
    const auto open = [=](const ConsumerConfig&, const ConsumerEnvironment&) {
      return std::make_unique<FixedConsumer>(answer);
    };
    return failure_of({.open_consumer = open}, {{"event_gap", "1h"}});
  };
  EXPECT_THAT(failure_answering(std::nullopt), HasSubstr(": refusal without cause"));
  EXPECT_THAT(failure_answering(Position{.seek = 99}), HasSubstr(": seek invented"));
  EXPECT_THAT(failure_answering(Position{}), HasSubstr(": seek ignored"));
}

}  // namespace
}  // namespace derail::scenarios::brokering

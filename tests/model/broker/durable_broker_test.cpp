#include <derail/model/broker/durable_broker.hpp>

#include "model/broker/support.hpp"

#include <gtest/gtest.h>

#include <atomic>
#include <functional>
#include <set>
#include <thread>
#include <vector>

namespace derail::broker::test {
namespace {

struct Trouble {
  std::function<void()> during_append = [] {};
  std::function<void()> during_look_up = [] {};
  bool revocation_fails = false;
};

class TroubledJournal final : public ForwardingJournal {
 public:
  TroubledJournal(std::unique_ptr<Journal> inner, Trouble& trouble)
      : ForwardingJournal(std::move(inner)), trouble_(trouble) {}

  Outcome<Cursor> append(const Event& event) override {
    trouble_.during_append();
    return ForwardingJournal::append(event);
  }
  Outcome<void> revoke(Cursor sequence) override {
    if (trouble_.revocation_fails) return fail(Error{.kind = ErrorKind::journal_write});
    return ForwardingJournal::revoke(sequence);
  }
  Outcome<std::optional<Cursor>> first_of(std::string_view type) override {
    trouble_.during_look_up();
    return ForwardingJournal::first_of(type);
  }

 private:
  Trouble& trouble_;
};

struct Durable : testing::Test, Site {
  Durable() {
    settings.durable = true;
    settings.broker.retention_window = 10s;
    broker = must(DurableBroker::open(
        {.inner = must(InProcessBroker::create(settings.broker, catalog, clock())),
         .journal =
             std::make_unique<TroubledJournal>(must(open_journal({}, files, clock())), trouble),
         .clock = clock(),
         .audit = audit}));
  }

  Trouble trouble;
};

TEST_F(Durable, ServesEventsAndCursorsFromBeforeARestart) {
  publish({"a", "b", "b"});
  must(broker->publish_with_cursor(event("other", shipped), "ignored"));
  start();
  publish({"c"});
  EXPECT_EQ(subscribe(), "durable-sub-1");
  EXPECT_EQ(poll("durable-sub-1"), "a@1 b@2 c@4 -> 4");
  EXPECT_EQ(poll(subscribe("1"), 1), "b@2 -> 2");
  EXPECT_EQ(subscribe("3"), "sub-1");
  must(broker->cancel("durable-sub-1"));
  EXPECT_EQ(poll("durable-sub-1"), "SubscriptionNotFound");
}

TEST_F(Durable, ARefusedEventNeverReachesTheJournal) {
  EXPECT_EQ(verdict(broker->publish(event("a", "x.added"))), "UnregisteredEventType");
  EXPECT_TRUE(files.contents().empty());
  EXPECT_EQ(broker->records(0).telemetry.total, 1U);
}

TEST_F(Durable, ASlowSubscriberFallsBackToTheJournal) {
  const std::string id = subscribe();
  publish({"a", "b"});
  EXPECT_EQ(poll(id, 1), "a@1 -> 1");
  now += 11s;
  must(broker->publish(event("other", shipped)));
  EXPECT_EQ(poll(id, 0), "-> 1");
  EXPECT_EQ(poll(id), "b@2 -> 3");
}

TEST_F(Durable, SubscribingFromZeroMissesNothingThatExpiresMeanwhile) {
  publish({"a"});
  trouble.during_look_up = [&] { now += 11s; };
  EXPECT_EQ(poll(subscribe()), "a@1 -> 1");
}

TEST_F(Durable, ALateWriteIsRevokedAndAudited) {
  trouble.during_append = [&] { now += 2000ms; };
  publish({"in time"});
  trouble.during_append = [&] { now += 2001ms; };
  const Error error = error_of(broker->publish(event("late")));
  EXPECT_EQ(to_string(error), "JournalWriteTimeout: the write took more than 2000 ms");
  EXPECT_TRUE(error.outcome_unknown);
  trouble.revocation_fails = true;
  EXPECT_EQ(verdict(broker->publish(event("unrevoked"))), "JournalWriteTimeout");
  EXPECT_EQ(broker->records(0).telemetry.total, 2U);

  std::string audited;
  for (const AuditEntry& entry : audit.rows().latest) audited += entry.kind + " " + entry.id + ", ";
  EXPECT_EQ(audited,
            "journal_write_timeout late, journal_write_timeout unrevoked, "
            "journal_revocation_failed unrevoked, ");
  start();
  EXPECT_EQ(poll(subscribe()), "in time@1 unrevoked@4 -> 4");
}

TEST_F(Durable, PruningPastASubscriberIsReported) {
  settings.journal = {.segment_bytes = 1, .keep_bytes = 1};
  start();
  publish({"a", "b", "c"});
  start();
  const std::string id = subscribe();
  EXPECT_EQ(must(broker->prune()), 2U);
  EXPECT_EQ(poll(id), "CursorExpired 2");
  EXPECT_EQ(poll(id, 0), "-> 0");
  EXPECT_EQ(to_string(error_of(broker->subscribe({created, "1"}))),
            "CursorExpired: order.created: the oldest cursor is 2");
  EXPECT_EQ(poll(subscribe()), "c@3 -> 3");
}

TEST_F(Durable, DamageUnderASubscriberIsAnErrorThatItSurvives) {
  publish({"a", "b"});
  start();
  const std::string id = subscribe();
  char& byte = files.contents().begin()->second[50];
  byte ^= 1;
  EXPECT_EQ(poll(id), "JournalRead");
  EXPECT_EQ(verdict(broker->subscribe({created})), "JournalRead");
  byte ^= 1;
  EXPECT_EQ(poll(id), "a@1 b@2 -> 2");
}

TEST(AuditLog, KeepsTheLatestRowsAndCountsThemAll) {
  AuditLog audit(2);
  for (const char* id : {"a", "b", "c"}) audit.add({.id = id});
  EXPECT_EQ(audit.rows().total, 3U);
  EXPECT_EQ(audit.rows().latest.at(0).id, "b");
  EXPECT_EQ(audit.rows(1).latest.at(0).id, "c");
}

/// Publishers race to send the same ids while subscribers read and another thread meddles.
void expect_each_event_once_and_in_order(const Site& site, std::size_t events,
                                         std::size_t publishers, bool share_ids) {
  Broker& broker = *site.broker;
  const std::size_t expected = share_ids ? events : events * publishers;
  std::atomic<std::size_t> publishing = publishers;
  std::vector<std::jthread> threads;
  threads.reserve(2 + publishers);
  for (int i = 0; i < 2; ++i) {
    threads.emplace_back([&, id = site.subscribe()] {
      std::set<std::string> seen;
      std::uint64_t count = 0;
      for (bool drained = false; !drained; std::this_thread::yield()) {
        const bool finished = publishing == 0;
        const Batch batch = must(broker.poll(id, 7));
        for (const Delivery& each : batch.events) {
          EXPECT_EQ(each.cursor.value, ++count);
          seen.emplace(each.event.id());
        }
        drained = finished && batch.events.empty();
      }
      EXPECT_EQ(count, expected);
      EXPECT_EQ(seen.size(), expected);
    });
  }
  for (std::size_t publisher = 0; publisher < publishers; ++publisher) {
    threads.emplace_back([&, first = share_ids ? 0 : publisher * events] {
      for (std::size_t i = 0; i < events; ++i) site.publish({std::to_string(first + i)});
      --publishing;
    });
  }
  while (publishing > 0) {
    must(broker.cancel(site.subscribe()));
    EXPECT_EQ(must(broker.prune()), 0U);
    EXPECT_LE(broker.records(1).metrics.publications, expected);
    EXPECT_EQ(site.catalog.entries().size(), 2U);
    std::this_thread::yield();
  }
  threads.clear();
  EXPECT_EQ(broker.records(0).metrics.publications, expected);
}

TEST(BrokerThreads, RacingPublishersOfOneIdAddItOnce) {
  for (const bool durable : {false, true}) {
    Site site;
    site.settings.durable = durable;
    site.start();
    expect_each_event_once_and_in_order(site, 1000, 3, true);
  }
}

TEST(BrokerThreads, SubscribersThatFallBackToTheJournalMissNothing) {
  Site site;
  site.settings = {.broker = {.max_buffer_len = 4}, .durable = true};
  site.start();
  expect_each_event_once_and_in_order(site, 1000, 3, false);
}

struct DurableThreads : Durable {};

TEST_F(DurableThreads, ALivePollDoesNotWaitForTheDisk) {
  const std::string id = subscribe();
  publish({"a"});
  std::string polled;
  trouble.during_append = [&] { std::jthread([&] { polled = poll(id); }).join(); };
  publish({"b"});
  EXPECT_EQ(polled, "a@1 -> 1");
}

}  // namespace
}  // namespace derail::broker::test

#include <derail/model/broker/validation.hpp>

#include "model/broker/support.hpp"

#include <gtest/gtest.h>

namespace derail::broker::test {
namespace {

TEST(Event, KeepsEveryFieldAndTellsNullFromEmpty) {
  Envelope envelope = valid_envelope("a");
  envelope.subject_id = "";
  envelope.causation_id = std::nullopt;
  envelope.lifecycle_status = Status::deprecated;
  envelope.data = std::string_view("\0\xff", 2);
  const Event packed(envelope);
  EXPECT_TRUE(packed.envelope() == envelope);
  EXPECT_TRUE(Event::from_bytes(packed.bytes()) == packed);
  EXPECT_TRUE(Event().envelope() == Envelope{});
}

TEST(Event, RefusesBytesOfAnyOtherLength) {
  const std::string bytes(event("a").bytes());
  for (std::size_t size = 0; size < bytes.size(); ++size) {
    EXPECT_FALSE(Event::from_bytes(bytes.substr(0, size))) << size;
  }
  EXPECT_FALSE(Event::from_bytes(bytes + '\1'));
}

TEST(Cursor, ParsesOnlyAPaddedUnsignedDecimal) {
  EXPECT_TRUE(parse_cursor("\u00a0 +007\u3000\r\n") == Cursor{7});
  EXPECT_TRUE(parse_cursor("018446744073709551615") == Cursor{UINT64_MAX});
  for (const char* bad :
       {"", " ", "+", "++1", "-0", "+ 1", "1 2", "1.0", "0x1", "\u200b1", "18446744073709551616"}) {
    EXPECT_FALSE(parse_cursor(bad)) << bad;
  }
}

TEST(Validation, ReportsEveryBrokenRuleInOrder) {
  std::string found;
  for (const Diagnostic& each : Violations(Envelope{}).diagnostics("t", "v")) {
    found += each.code.substr(4) + each.path + " ";
    EXPECT_EQ(each.severity + each.type + each.version, "errortv");
    EXPECT_NE(each.hint, "");
  }
  EXPECT_EQ(found,
            "001/id 002/source 003/datacontenttype 004/time 005/owner 008/deduplicationid "
            "009/orderingscope 010/correlationid 011/causationid 006/version 007/type ");
  EXPECT_FALSE(Violations(valid_envelope("a")).any());
}

TEST(Validation, WantsAStrictSemanticVersion) {
  const auto accepts = [](std::string_view version) {
    Envelope envelope = valid_envelope("a");
    envelope.version = version;
    return !Violations(envelope).any();
  };
  for (const char* good : {"0.0.0", "1.2.3-rc.0+007", "1.0.0--", "1.0.0-0a", "1.0.0+a-b",
                           "18446744073709551615.0.0-18446744073709551616"}) {
    EXPECT_TRUE(accepts(good)) << good;
  }
  for (const char* bad : {"1.0", "01.0.0", "1.0.0 ", "v1.0.0", "1.0.0-01", "1.0.0-", "1.0.0+a+b",
                          "1.0.0-a..b", "1.0.0.0", "18446744073709551616.0.0"}) {
    EXPECT_FALSE(accepts(bad)) << bad;
  }
}

struct InProcess : testing::Test, Site {
  InProcess() {
    settings.broker.retention_window = 10ms;
    start();
  }
};

TEST_F(InProcess, RefusesZeroLimits) {
  for (const Config& config :
       {Config{.retention_window = 0ms}, Config{.max_queue_len = 0}, Config{.max_buffer_len = 0}}) {
    EXPECT_EQ(verdict(open_broker({config}, {catalog, files, audit, clock()})),
              "InvalidRetentionWindow");
  }
}

TEST_F(InProcess, PublishesOnlyActiveTypes) {
  EXPECT_EQ(to_string(error_of(broker->publish(event("a", "x.added")))),
            "UnregisteredEventType: x.added");
  must(catalog.register_type({.type = "x.added", .status = Status::draft}));
  EXPECT_EQ(to_string(error_of(broker->publish(event("a", "x.added")))),
            "LifecycleViolation: x.added is a draft");
  EXPECT_EQ(verdict(catalog.register_type({.type = "x.added"})), "LifecycleViolation");
  EXPECT_EQ(verdict(broker->subscribe({"x.added"})), "ok");
}

TEST_F(InProcess, ASmallQueueLosesNothing) {
  settings.broker.max_queue_len = 1;
  start();
  const std::string id = subscribe();
  publish({"a", "b", "c"});
  EXPECT_EQ(poll(id, 2), "a@1 b@2 -> 2");
  EXPECT_EQ(poll(id), "c@3 -> 3");
}

TEST_F(InProcess, DropsAnIdOnlyWhileTheBufferHoldsIt) {
  publish({"a", " ", " "});
  now += 10ms;
  const Published again = must(broker->publish(event("a")));
  EXPECT_TRUE(again.duplicate);
  EXPECT_EQ(again.cursor.value, 1U);
  EXPECT_FALSE(must(broker->publish(event("a", shipped))).duplicate);
  now += 1ms;
  EXPECT_EQ(must(broker->publish(event("a"))).cursor.value, 4U);
}

TEST_F(InProcess, FindsEveryIdAsTheBufferGrowsAndSlides) {
  settings.broker.max_buffer_len = 300;
  start();
  for (int i = 0; i < 1000; ++i) publish({std::to_string(i)});
  for (int i = 999; i >= 699; --i) {
    EXPECT_EQ(must(broker->publish(event(std::to_string(i)))).duplicate, i >= 700) << i;
  }
}

TEST_F(InProcess, CursorsOnlyRise) {
  must(broker->publish_with_cursor(event("a"), "5"));
  EXPECT_EQ(verdict(broker->publish_with_cursor(event("b"), "5")), "InvalidCursor");
  must(broker->publish_with_cursor(event("b"), "18446744073709551615"));
  EXPECT_EQ(verdict(broker->publish(event("c"))), "InvalidCursor");
}

TEST_F(InProcess, ReportsExpiryOnlyToThoseWhoMissedAnEvent) {
  const std::string everything = subscribe();
  const std::string filtered = subscribe("0", "mine");
  must(broker->publish(event("a", created, "theirs")));
  now += 11ms;
  must(broker->publish(event("b", created, "mine")));
  EXPECT_EQ(poll(filtered), "b@2 -> 2");
  EXPECT_EQ(poll(everything, 0), "CursorExpired 1");
  EXPECT_EQ(poll(everything), "CursorExpired 1");
  must(broker->cancel(everything));
  EXPECT_EQ(poll(everything), "SubscriptionNotFound");
}

TEST_F(InProcess, ReadersOfASubjectEachKeepTheirOwnPlace) {
  const auto publish_for = [&](std::string_view id, std::string_view subject) {
    must(broker->publish(event(id, created, subject)));
  };
  publish_for("a", "mine");
  publish_for("b", "theirs");
  const std::string early = subscribe("0", "mine");
  publish_for("c", "mine");
  const std::string slow = subscribe("0", "mine");
  const std::string empty = subscribe("0", "");
  EXPECT_EQ(poll(early), "a@1 c@3 -> 3");
  EXPECT_EQ(poll(slow, 1), "a@1 -> 1");
  publish({"d"});
  now += 11ms;
  publish_for("e", "mine");
  publish_for("f", "");
  EXPECT_EQ(poll(slow), "CursorExpired 4");
  EXPECT_EQ(poll(early), "e@5 -> 5");
  EXPECT_EQ(poll(empty), "f@6 -> 6");

  must(broker->cancel(early));
  publish_for("g", "mine");
  const std::string late = subscribe("0", "mine");
  must(broker->cancel(slow));
  publish_for("h", "mine");
  EXPECT_EQ(poll(late), "e@5 g@7 h@8 -> 8");
}

TEST_F(InProcess, AnEventPushedOutOfAFullBufferHasExpired) {
  settings.broker.max_buffer_len = 2;
  start();
  const std::string id = subscribe();
  publish({"a", "b", "c"});
  EXPECT_EQ(poll(id), "CursorExpired 1");
  EXPECT_EQ(poll(subscribe("1")), "b@2 c@3 -> 3");
}

TEST_F(InProcess, AFutureCursorIsOwedWhatIsPublishedLater) {
  publish({"a"});
  const std::string id = subscribe("100");
  EXPECT_EQ(poll(id), "-> 100");
  publish({"b"});
  EXPECT_EQ(poll(id), "b@2 -> 2");
}

TEST_F(InProcess, TheRestartFloorExpiresOldCursorsAndNeverFalls) {
  must(broker->seed_restart_floor("7"));
  must(broker->seed_restart_floor("3"));
  EXPECT_EQ(verdict(broker->subscribe({created, "6"})), "CursorExpired 7");
  EXPECT_EQ(must(broker->publish(event("a"))).cursor.value, 1U);
}

TEST_F(InProcess, SurvivesTheWidestClockJumps) {
  now = Instant::max();
  publish({"a"});
  now = Instant::min();
  EXPECT_EQ(poll(subscribe()), "a@1 -> 1");
  start();
  publish({"a"});
  now = Instant::max();
  EXPECT_EQ(poll(subscribe()), "-> 0");
}

TEST_F(InProcess, EnforcementQuarantinesWhatMigrationOnlyReports) {
  publish({""});
  EXPECT_EQ(broker->records(1).evidence.latest.at(0).diagnostics.at(0).code, "EVP-001");
  EXPECT_EQ(broker->records(0).metrics.quarantines, 0U);

  settings.broker.mode = Mode::enforcement;
  start();
  EXPECT_EQ(to_string(error_of(broker->publish(event("")))), "ValidationRejected: EVP-001");
  const Records records = broker->records(all_rows);
  EXPECT_EQ(records.quarantine.latest.size(), 1U);
  EXPECT_EQ(records.telemetry.latest.at(0).outcome, "rejected");
  EXPECT_EQ(records.metrics.publications, 0U);
}

TEST_F(InProcess, KeepsTheLatestRowsAndCountsThemAll) {
  settings.broker.record_rows = 2;
  start();
  publish({"a", "b", "c", "d", "e"});
  poll(must(broker->subscribe({.type = created, .consumer = "billing"})).id);
  const Rows<Lineage> lineage = broker->records(all_rows).lineage;
  EXPECT_EQ(lineage.total, 5U);
  ASSERT_EQ(lineage.latest.size(), 2U);
  EXPECT_EQ(lineage.latest[0].id + lineage.latest[1].id, "de");
  EXPECT_EQ(lineage.latest[1].consumer + " " + lineage.latest[1].subscription, "billing sub-1");
}

}  // namespace
}  // namespace derail::broker::test

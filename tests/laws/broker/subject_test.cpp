#include <derail/laws/broker/subject.hpp>

#include <gtest/gtest.h>
#include <nlohmann/json.hpp>
#include <unistd.h>

#include <cstdlib>
#include <string>
#include <vector>

namespace derail::laws {
namespace {

using wire::Json;

/// The reply, or the complaint about the request.
std::string ask(wire::Subject& subject, std::string_view request) {
  try {
    return subject.answer(Json::parse(request)).dump();
  } catch (const wire::MalformedRequest& malformed) {
    return malformed.what();
  }
}

struct Exchange {
  std::string_view request;
  std::string_view reply = R"({"ok":null})";
};

void expect_replies(wire::Subject& subject, const std::vector<Exchange>& exchanges) {
  for (const Exchange& each : exchanges) {
    EXPECT_EQ(ask(subject, each.request), each.reply) << each.request;
  }
}

void expect_of_both(const std::vector<Exchange>& exchanges) {
  expect_replies(*broker_reference_subject(), exchanges);
  expect_replies(*broker_subject(), exchanges);
}

const std::vector<Exchange> faulty_writes{
    {R"({"op":"reset","component":"broker","durable":true,"segment_s":1,"keep_bytes":1,"a":"b"})"},
    {R"({"op":"register"})"},
    {R"({"op":"publish","id":"a","write":"fail"})", R"({"err":"JournalWrite"})"},
    {R"({"op":"publish","id":"b","write":"late"})", R"({"err":"JournalWriteTimeout"})"},
    {R"({"op":"publish","id":"c","write":"late","revoke":"fail"})",
     R"({"err":"JournalWriteTimeout"})"},
    {R"({"op":"publish","id":"d","revoke":"fail","cursor":"junk"})"},
    // Lateness moved no clock, so there is one segment.
    {R"({"op":"prune"})", R"({"ok":0})"},
    {R"({"op":"restart","torn":true,"durable":false})"},
    {R"({"op":"publish","id":"e"})"},
    {R"({"op":"subscribe"})", R"({"ok":{"cursor":"0","sub":"durable-sub-1"}})"},
    {R"({"op":"poll","sub":"durable-sub-1","max":2})",
     R"({"ok":{"cursor":"4","events":[{"cursor":"3","id":"c"},{"cursor":"4","id":"d"}]}})"},
    {R"({"op":"inspect","what":"audit","last":1})",
     R"({"ok":{"count":3,"rows":[["journal_revocation_failed","c","a.created"]]}})"},
    {R"({"op":"prune"})", R"({"ok":1})"},
    {R"({"op":"subscribe","from":"3"})",
     R"({"err":"CursorExpired","oldest":"4","type":"a.created"})"},
};

TEST(BrokerSubject, ActsOutWriteFaults) { expect_of_both(faulty_writes); }

TEST(BrokerSubject, OnDiskStartsEachCaseEmptyAndLeavesNothingBehind) {
  std::string folder = testing::TempDir() + "derail-wire-XXXXXX";
  ASSERT_NE(::mkdtemp(folder.data()), nullptr);
  auto subject = broker_subject_on_disk(folder);
  expect_replies(*subject, faulty_writes);
  expect_replies(*subject, faulty_writes);
  EXPECT_NE(::rmdir(folder.c_str()), 0);
  subject.reset();
  EXPECT_EQ(::rmdir(folder.c_str()), 0);
}

TEST(BrokerSubject, AFullPollGivesBackTheEnvelope) {
  expect_of_both({
      {R"({"op":"reset","component":"broker","retention_ms":18446744073709551615})"},
      {R"({"op":"register"})"},
      {R"({"op":"publish","id":"a","data":[18446744073709551615,0.1],"causation_id":null,)"
       R"("actor_id":"","lifecycle_status":"draft","write":"fail"})"},
      {R"({"op":"subscribe"})", R"({"ok":{"cursor":"0","sub":"sub-1"}})"},
      {R"({"op":"poll","sub":"sub-1","full":true,"max":18446744073709551615})",
       R"({"ok":{"cursor":"1","events":[{"actor_id":"","causation_id":null,"correlation_id":"c",)"
       R"("cursor":"1","data":[18446744073709551615,0.1],"datacontenttype":"application/json",)"
       R"("deduplication_id":"d","id":"a","lifecycle_status":"draft","ordering_scope":"o",)"
       R"("owner":"own","source":"src","subject_id":null,"time":"2026-01-01T00:00:00Z",)"
       R"("type":"a.created","version":"1.0.0"}]}})"},
  });
}

TEST(BrokerSubject, NamesWhatIsMalformedAndChangesNothing) {
  const std::string deep = R"({"op":"publish","id":"a","data":)" + std::string(10'000, '[') +
                           std::string(10'000, ']') + "}";
  expect_of_both({
      {R"({"op":"prune"})", "no broker is running: a case starts with `reset`"},
      {R"({"op":"reset","component":"broker","durable":true})"},
      {R"({"op":"register"})"},
      {"[]", "`request` must be an object, not []"},
      {R"({"op":"dance"})", R"(`op` must be one of the broker's ops, not "dance")"},
      {R"({"op":"reset","component":"gate"})", R"(`component` must be "broker", not "gate")"},
      {R"({"op":"reset","component":"broker","keep_bytes":2})",
       "`keep_bytes` must be 0 or 1, as other sizes depend on the format, not 2"},
      {R"({"op":"restart","max_queue":0,"mode":"lax"})",
       R"(`mode` must be "migration" or "enforcement", not "lax")"},
      {R"({"op":"publish"})", "`id` is missing"},
      {R"({"op":"publish","id":"a","owner":null})", "`owner` must be a string, not null"},
      {R"({"op":"publish","id":"a","subject":"u"})", "`publish` takes no `subject`"},
      {R"({"op":"publish","id":"a","write":"late","cursor":1})",
       "`cursor` must be a string, not 1"},
      {deep, "the JSON nests more than 128 deep"},
      {R"({"op":"subscribe","consumer":"c"})", "`consumer` is not for a durable broker"},
      {R"({"op":"inspect"})", "`what` is missing"},
      {R"({"op":"advance","ms":-9223372036854775808})"},
      {R"({"op":"advance","ms":-1})",
       "`ms` must be a step that keeps the clock within 64 bits, not -1"},
      {R"({"op":"publish","id":"a"})"},
      {R"({"op":"restart"})"},
      {R"({"op":"subscribe","from":"1"})", R"({"ok":{"cursor":"1","sub":"sub-1"}})"},
  });
}

TEST(BrokerSubject, ARefusedStartEndsTheCase) {
  expect_of_both({
      {R"({"op":"reset","component":"broker","durable":true,"max_queue":0,"keep_s":0})",
       R"({"err":"InvalidRetentionWindow"})"},
      {R"({"op":"reset","component":"broker","keep_s":0})"},
      {R"({"op":"reset","component":"broker","durable":true})"},
      {R"({"op":"restart","keep_s":0})", R"({"err":"InvalidConfig"})"},
      {R"({"op":"register"})", "no broker is running: a case starts with `reset`"},
  });
}

struct NeverCancels : broker::ForwardingBroker {
  using ForwardingBroker::ForwardingBroker;
  broker::Outcome<void> cancel(std::string_view /*subscription*/) override { return {}; }
};

TEST(BrokerSubject, TakesAUsersBroker) {
  const auto subject = broker_subject([](const auto& settings, const auto& environment) {
    return broker::open_broker(settings, environment).map([](auto inner) {
      return std::make_unique<NeverCancels>(std::move(inner));
    });
  });
  expect_replies(*subject, faulty_writes);
  EXPECT_EQ(ask(*subject, R"({"op":"cancel","sub":"x"})"), R"({"ok":null})");
}

}  // namespace
}  // namespace derail::laws

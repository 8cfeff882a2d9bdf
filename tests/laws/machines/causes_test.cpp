#include <derail/laws/machines/check.hpp>
#include <derail/laws/machines/internal/causes.hpp>
#include <derail/sim/engine/input_error.hpp>

#include "laws/machines/tampered.hpp"

#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include <set>
#include <stdexcept>

namespace derail::laws {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;
using wire::Json;

void cancel_anything(const Json& request, Json& reply) {
  if (request["op"] == "cancel") reply = {{"ok", nullptr}};
}

void lose_one_of_two_events(const Json& request, Json& reply) {
  if (request["op"] == "poll" && reply.contains("ok") && reply["ok"]["events"].size() > 1) {
    reply["ok"]["events"].erase(0);
  }
}

void garble_empty_polls(const Json& request, Json& reply) {
  if (request["op"] == "poll" && reply.contains("ok") && reply["ok"]["events"].empty()) {
    reply["ok"]["cursor"] = "none";
  }
}

void garble_each_register(const Json& request, Json& reply) {
  if (request["op"] == "register" && reply.contains("ok")) reply["ok"] = true;
}

CheckResult check_broker_with(const std::vector<Tampered::Tamper>& faults,
                              const CheckOptions& options = {.requests = 1'000}) {
  Tampered broker(Component::broker, [&](const Json& request, Json& reply) {
    for (const Tampered::Tamper& fault : faults) fault(request, reply);
  });
  return check(Component::broker, broker, options);
}

std::vector<std::string> labels_of(const CheckResult& result) {
  std::vector<std::string> labels;
  labels.reserve(result.causes.size());
  for (const Counterexample& cause : result.causes) labels.push_back(cause.cause);
  return labels;
}

std::optional<std::string> excuse_cancels(const std::string& cause) {
  return cause.starts_with("cancel") ? std::optional<std::string>("2999-01-01") : std::nullopt;
}

// A poll of two events would shrink to an empty poll, if any wrong reply would do.
TEST(Causes, AreGivenOnceEachAndKeepTheirSymptoms) {
  const CheckResult result =
      check_broker_with({cancel_anything, lose_one_of_two_events, garble_empty_polls});
  EXPECT_THAT(labels_of(result),
              ElementsAre("poll: wrong cursor", "poll: too few events",
                          "cancel: ok instead of SubscriptionNotFound, with a cancel"));
  EXPECT_EQ(result.causes.at(1).difference.line, 6) << result.causes[1].history;
}

TEST(Causes, AreFoundBehindAWrongReplyThatNearlyEveryCaseHas) {
  EXPECT_THAT(labels_of(check_broker_with({garble_each_register, cancel_anything})),
              AllOf(Contains(StartsWith("register: ")), Contains(StartsWith("cancel: "))));
}

TEST(Causes, GatherTheOpsThatShareAFault) {
  const CheckResult result = check_broker_with({[](const Json& request, Json& reply) {
    const std::string cursor = request.value("from", request.value("cursor", ""));
    if (cursor.starts_with('+')) reply = {{"err", "NoSigns"}};
  }});
  EXPECT_THAT(labels_of(result), ElementsAre(HasSubstr("with a sign in a cursor")));
  EXPECT_FALSE(result.causes.at(0).also_seen_as.empty());
}

TEST(Causes, StayApartIfTheyShareOnlyTheirSymptom) {
  const machines::Symptom symptom{.op = "prune", .difference = "value too low"};
  const auto reached_by = [&](const std::vector<std::string>& means) {
    machines::Finding finding{.symptom = symptom, .echoes = {symptom}};
    for (const std::string& name : means)
      finding.traits.insert({machines::Trait::Role::means, name});
    return finding;
  };
  const auto causes = [](const std::vector<machines::Finding>& findings) {
    return machines::group_by_cause(findings).size();
  };
  EXPECT_EQ(causes({reached_by({"keep_bytes"}), reached_by({"segment_s"})}), 2);
  EXPECT_EQ(causes({reached_by({"keep_bytes"}), reached_by({"keep_bytes", "segment_s"})}), 1);
}

TEST(Causes, ThatEndACaseAreMostlyAvoidedOnceFound) {
  const auto polls_of_nothing = [](bool throws) {
    std::set<std::uint64_t> cases;
    std::uint64_t searched = 0;
    const auto fault = [&](const Json& request, Json& /*reply*/) {
      if (request.value("max", Json()) != 0) return;
      cases.insert(searched);
      if (throws) throw std::length_error("no room");
    };
    check_broker_with({fault}, {.requests = 3'000, .on_progress = [&](auto) { ++searched; }});
    return cases.size();
  };
  EXPECT_LT(3 * polls_of_nothing(true), polls_of_nothing(false));
}

TEST(Causes, EndTheSearchOnlyIfAskedTo) {
  const CheckResult result =
      check_broker_with({cancel_anything, garble_empty_polls}, {.fail_fast = true});
  EXPECT_EQ(result.causes.size(), 1);
  EXPECT_LT(result.requests, 1'000);
}

TEST(KnownCauses, PassButHideNoOther) {
  const CheckOptions options = {
      .requests = 1'000, .fail_fast = true, .known_until = excuse_cancels};
  const CheckResult excused = check_broker_with({cancel_anything}, options);
  EXPECT_FALSE(excused.failure || excused.inconclusive);
  EXPECT_EQ(excused.causes.at(0).known_until, "2999-01-01");
  EXPECT_THAT(
      check_broker_with({cancel_anything, lose_one_of_two_events}, options).failure.value().cause,
      StartsWith("poll: too few events"));
}

TEST(KnownCauses, ProveNothingIfTheyLeaveTooLittleToCompare) {
  const CheckResult result = check_broker_with(
      {garble_each_register},
      {.requests = 1'000, .known_until = [](const std::string&) { return "2999-01-01"; }});
  EXPECT_FALSE(result.failure);
  EXPECT_EQ(result.inconclusive, "the known causes left too little to compare");
}

TEST(Without, KeepsFeaturesOutOfTheSearchAndOfShrinking) {
  const auto words_sent = [](std::vector<std::string> without) {
    std::set<std::string> words;
    const auto listen = [&](const Json& request, Json& /*reply*/) {
      words.insert(request["op"].get<std::string>());
      for (const auto& [name, value] : request.items()) words.insert(name);
      if (request.value("ms", Json(0)) < 0) words.insert("back");
    };
    EXPECT_TRUE(check_broker_with({listen, lose_one_of_two_events},
                                  {.requests = 1'000, .without = std::move(without)})
                    .failure);
    return words;
  };
  const std::set<std::string> all = words_sent({});
  const std::set<std::string> fewer = words_sent({"Journal, inspect", "negative-clock"});
  for (const char* word : {"durable", "prune", "write", "torn", "inspect", "back"}) {
    EXPECT_THAT(all, Contains(word));
    EXPECT_THAT(fewer, Not(Contains(word)));
  }
}

TEST(Without, RefusesToLeaveNothing) {
  const auto gate = reference_subject(Component::gate);
  EXPECT_THROW(check(Component::gate, *gate, {.without = {"causal,fifo,quorum,epoch,and"}}),
               InputError);
}

}  // namespace
}  // namespace derail::laws

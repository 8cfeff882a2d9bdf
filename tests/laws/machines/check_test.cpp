#include <derail/laws/machines/gtest.hpp>

#include "laws/machines/peer.hpp"
#include "laws/machines/tampered.hpp"

#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include <thread>
#include <utility>

namespace derail::laws {
namespace {

using testing::HasSubstr;
using wire::Json;

Counterexample failure_of(Component component, Tampered::Tamper tamper) {
  Tampered subject(component, std::move(tamper));
  return check(component, subject, {.shrink_time = 60s, .fail_fast = true}).failure.value();
}

// A coverage store in Python, from the docs, with one piece of its source replaced.
Counterexample failure_of_example(const std::string& sed_script, Duration timeout = 20s) {
  wire::Program program("python3 -S -c \"$(sed '" + sed_script +
                            "' '" PEER_FOLDER "/../../../docs/examples/coverage_store.py')\"",
                        timeout);
  return check(Component::coverage, program, {.shrink_time = 60s, .fail_fast = true})
      .failure.value();
}

class EachComponent : public testing::TestWithParam<Component> {};

INSTANTIATE_TEST_SUITE_P(Machines, EachComponent, testing::ValuesIn(components),
                         component_test_name);

TEST_P(EachComponent, MatchesItsReferenceOnEveryBackend) {
  for (const Backend& backend : backends(GetParam())) {
    EXPECT_TRUE(matches_reference(GetParam(), *backend.make(), {.requests = 2'500}))
        << backend.name;
  }
}

TEST_P(EachComponent, SendsTheSameRequestsForTheSameSeed) {
  const auto sent = [&](std::uint64_t seed) {
    std::string text;
    Tampered recorder(GetParam(), [&](const Json& request, Json&) { text += request.dump(); });
    check(GetParam(), recorder, {.seed = seed, .requests = 100});
    return text;
  };
  EXPECT_EQ(sent(1), sent(1));
  EXPECT_NE(sent(1), sent(2));
}

TEST(Shrinking, RenumbersSubscriptionsAndDropsOptionalArguments) {
  const Counterexample failure =
      failure_of(Component::broker, [](const Json& request, Json& reply) {
        if (request["op"] == "poll" && reply.contains("ok") && reply["ok"]["events"].size() > 1) {
          reply["ok"]["events"].erase(0);
        }
      });
  EXPECT_EQ(failure.difference.line, 6) << failure.history;
  EXPECT_EQ(failure.difference.request, R"({"op":"poll","sub":"sub-1"})");
  EXPECT_THAT(failure.history,
              testing::StartsWith(R"({"op":"reset","component":"broker","expect")"));
}

TEST(Shrinking, RenumbersProjectionsAndLowersValues) {
  const Counterexample failure =
      failure_of(Component::router, [](const Json& request, Json& reply) {
        if (request["op"] == "demote" && reply.contains("message")) reply["message"] = "?";
      });
  EXPECT_EQ(failure.history, R"({"op":"reset","component":"router","expect":{"ok":null}}
{"op":"register","observes":[],"expect":{"ok":null}}
{"op":"demote","fail":[0],"expect":{"err":"Storage","message":"?"}}
)");
  EXPECT_EQ(failure.difference.expected, R"({"err":"Storage","message":"injected"})");
}

TEST(Check, TakesAnExceptionForAWrongReply) {
  Tampered subject(Component::projector, [](const Json& request, Json&) {
    if (request["op"] == "prune") throw std::out_of_range("no such row");
  });
  const testing::AssertionResult result =
      matches_reference(Component::projector, subject, {.requests = 500});
  EXPECT_FALSE(result);
  EXPECT_THAT(result.message(), HasSubstr(R"(line 2: {"op":"prune"})"));
  EXPECT_THAT(result.message(), HasSubstr("it threw: no such row"));
}

TEST(Check, SaysWhenAFailureDoesNotRepeat) {
  const Counterexample failure =
      failure_of(Component::gate, [calls = 0](const Json&, Json& reply) mutable {
        if (++calls == 100) reply["ok"] = "once";
      });
  EXPECT_FALSE(failure.repeatable);
  EXPECT_THAT(to_string(failure), HasSubstr("passed when sent again"));
}

TEST(Check, ProvesNothingIfTheTimeRunsOutAtOnce) {
  const auto subject = reference_subject(Component::coverage);
  const testing::AssertionResult result =
      matches_reference(Component::coverage, *subject, {.time = 1ns});
  EXPECT_FALSE(result);
  EXPECT_THAT(result.message(), HasSubstr("proved nothing"));
}

TEST(Check, StartsItsClockAtTheFirstReply) {
  Tampered slow_start(Component::coverage, [started = false](const Json&, Json&) mutable {
    if (!std::exchange(started, true)) std::this_thread::sleep_for(1s);
  });
  EXPECT_GT(check(Component::coverage, slow_start, {.requests = 2000, .time = 1s}).cases, 1);
}

TEST(CheckProgram, ProvesNothingIfItNeverStarts) {
  wire::Program program("sleep 60", 10ms, 50ms);
  const CheckResult result = check(Component::coverage, program);
  EXPECT_FALSE(result.failure);
  EXPECT_EQ(result.inconclusive, "the program did not start to read its input within 50ms");
}

TEST(CheckProgram, ShrinksACrashAndShowsItsErrorOutput) {
  const Counterexample failure =
      failure_of_example(R"(s/return {"err": "InvalidSpan"}/raise KeyError/)");
  EXPECT_EQ(failure.difference.line, 2);
  EXPECT_THAT(failure.difference.got, HasSubstr("exited with status 1"));
  EXPECT_THAT(to_string(failure), HasSubstr("  | KeyError"));
}

TEST(CheckProgram, ShrinksAHang) {
  const Counterexample failure = failure_of_example(
      R"(s/return {"err": "InvalidSpan"}/__import__("signal").pause()/)", 1500ms);
  EXPECT_LE(failure.difference.line, 2);
  EXPECT_THAT(failure.difference.got, HasSubstr("no reply within"));
}

TEST(CheckProgram, KeepsAnEarlierCaseThatResetDidNotClear) {
  const Counterexample failure = failure_of_example("s/store.clear()/pass/");
  EXPECT_TRUE(failure.repeatable);
  EXPECT_EQ(failure.difference.line, 4) << failure.history;
}

TEST(CheckProgram, BlamesTheFirstLineIfNothingIsFlushed) {
  const Counterexample failure = failure_of_example(R"(s/print(\(.*\), flush=True)/\1/)", 200ms);
  EXPECT_EQ(failure.difference.line, 1);
  EXPECT_THAT(failure.difference.got, HasSubstr("does not flush"));
}

}  // namespace
}  // namespace derail::laws

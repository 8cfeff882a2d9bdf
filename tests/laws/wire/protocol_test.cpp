#include <derail/laws/components/switchboard.hpp>
#include <derail/laws/wire/history.hpp>
#include <derail/laws/wire/internal/lines.hpp>
#include <derail/laws/wire/internal/message.hpp>
#include <derail/laws/wire/server.hpp>
#include <derail/sim/engine/input_error.hpp>

#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include <sstream>
#include <string>
#include <vector>

namespace derail::laws::wire {
namespace {

using namespace std::string_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

const std::string reset = R"({"op":"reset","component":"gate","gate":"fifo"})";
const std::string pop = R"({"op":"pop"})";
const std::string nothing = R"({"ok":null})";

std::string recorded(std::string asked, const std::string& reply) {
  asked.pop_back();
  return asked + ",\"expect\":" + reply + "}\n";
}

std::vector<std::string> served(const std::string& requests) {
  Switchboard subjects(reference_subject);
  std::istringstream input(requests);
  std::stringstream output;
  serve(subjects, input, output);
  std::vector<std::string> replies;
  for (std::string line; std::getline(output, line);) replies.push_back(line);
  return replies;
}

std::vector<std::uint64_t> wrong_lines(const std::string& history) {
  Switchboard references(reference_subject);
  std::istringstream input(history);
  std::vector<std::uint64_t> lines;
  judge_history(input, "h.jsonl", references,
                [&](const Difference& d) { lines.push_back(d.line); });
  return lines;
}

std::string refusal(const std::string& history) {
  try {
    wrong_lines(history);
  } catch (const InputError& error) {
    return error.what();
  }
  return "it was not refused";
}

TEST(Serve, AnswersAMalformedRequestAndGoesOnWithTheSameCase) {
  const std::string start = reset +
                            "\n"
                            R"({"op":"insert","stamp":[0,0,0,1],"dep":1,"id":7})"
                            "\n";
  const std::string end = '\n' + pop;
  const std::vector<std::pair<std::string, std::string>> malformed = {
      {"nonsense", "not JSON at byte 2"},
      {R"({"op":"pop")", "not JSON"},
      {pop + pop, "not JSON"},
      {pop + "\0x"s, "NUL"},
      {"{\"op\":\"\xff\"}", "UTF-8"},
      {"[1]", "a JSON array, not an object"},
      {"{}", "`op` is missing"},
      {R"({"op":3})", "`op` must be a string"},
      {R"({"op":"poll"})", "poll"},
      {R"({"op":"pop","x":1e999})", "overflow"},
      {R"({"op":"insert","stamp":[0,0,0,1],"dep":18446744073709551616,"id":8})", "`dep`"},
      {R"({"op":"reset","component":"queue"})", "gate, router, broker, projector or coverage"},
      {R"({"op":"reset","component":"broker","mode":7})", "`mode`"},
      {R"({"op":"pop","x":)" + std::string(100'000, '['), "nests more than 128 deep"}};
  for (const auto& [line, cause] : malformed) {
    EXPECT_THAT(served((start + line).append(end)),
                ElementsAre(nothing, nothing,
                            AllOf(HasSubstr("MalformedRequest"), HasSubstr(cause)), R"({"ok":7})"));
  }
}

TEST(Lines, MayNotNestOneLevelPastTheLimit) {
  const std::string deep = std::string(deepest_nesting, '[') + std::string(deepest_nesting, ']');
  EXPECT_THROW(parse_line(R"({"v":)" + deep + "}"), MalformedRequest);
}

TEST(Serve, RefusesAnOverlongLineOnce) {
  EXPECT_THAT(served(std::string(longest_line + 100'000, 'x') + '\n' + reset),
              ElementsAre(HasSubstr("longer than 16 MiB"), nothing));
}

TEST(Serve, TakesNestingUpToTheLimitAndIgnoresBracketsInStrings) {
  const std::string deep =
      std::string(deepest_nesting - 1, '[') + std::string(deepest_nesting - 1, ']');
  EXPECT_THAT(served(R"({"op":"reset","component":"router","a":"\")" + std::string(500, '[') +
                     R"(","b":)" + deep + "}"),
              ElementsAre(nothing));
}

TEST(Serve, TakesAHistoryAsRequests) {
  EXPECT_THAT(served(recorded(R"({"op":"reset","component":"broker"})", nothing) +
                     recorded(R"({"op":"prune"})", nothing)),
              ElementsAre(nothing, R"({"ok":0})"));
}

TEST(Serve, NeedsAResetFirstAndAfterARefusedOne) {
  const std::string refused = R"({"op":"reset","component":"broker","max_queue":0})";
  EXPECT_THAT(served(pop + '\n' + refused + "\n{\"op\":\"prune\"}\n" + reset),
              ElementsAre(HasSubstr("no case is open"), R"({"err":"InvalidRetentionWindow"})",
                          HasSubstr("no case is open"), nothing));
}

TEST(History, ReportsTheFirstWrongLineOfEachCase) {
  const std::string start = recorded(reset, nothing);
  const std::string wrong = recorded(pop, R"({"ok":1})");
  EXPECT_THAT(wrong_lines(start + wrong + wrong + start + recorded(pop, nothing) + start + wrong),
              ElementsAre(2, 7));
}

TEST(History, ReadsAFileAsEditorsSaveIt) {
  EXPECT_THAT(wrong_lines("\xEF\xBB\xBF\r\n"
                          R"( { "expect": {"ok": null}, "component": "router", "op": "reset" })"
                          "\r\n \t\r\n\n"
                          R"({"op":"promote","expect":{"ok":1}})"),
              ElementsAre(5));
}

TEST(History, ComparesIntegersExactly) {
  const auto popping = [](const std::string& id, const std::string& reply) {
    return wrong_lines(
        recorded(reset, nothing) +
        recorded(R"({"op":"insert","stamp":[0,0,0,1],"dep":1,"id":)" + id + "}", nothing) +
        recorded(pop, "{\"ok\":" + reply + "}"));
  };
  EXPECT_THAT(popping("18446744073709551615", "18446744073709551615"), IsEmpty());
  EXPECT_THAT(popping("18446744073709551615", "-1"), ElementsAre(3));
  EXPECT_THAT(popping("18446744073709551615", "18446744073709551616"), ElementsAre(3));
  EXPECT_THAT(popping("9007199254740993", "9007199254740992"), ElementsAre(3));
  for (const char* lookalike : {"1.0", "true", "\"1\"", "[1]", "1,\"more\":1"}) {
    EXPECT_THAT(popping("1", lookalike), ElementsAre(3)) << lookalike;
  }
}

TEST(History, NamesTheMalformedLine) {
  const std::string start = recorded(reset, nothing) + '\n';
  const std::vector<std::pair<std::string, std::string>> malformed = {
      {start + "{\"op\":", "h.jsonl:3: not JSON"},
      {start + pop, "h.jsonl:3: `expect` is missing"},
      {start + recorded(pop, "1"), "h.jsonl:3: `expect` must be"},
      {start + recorded(R"({"op":"insert"})", nothing), "h.jsonl:3: `"},
      {start + recorded(pop, R"({"ok":1})") + "]", "h.jsonl:4: not JSON"},
      {recorded(pop, nothing), "h.jsonl:1: no case is open"},
      {"\xFF\xFE{\0\"\0"s, "UTF-16"},
      {"\n\n", "h.jsonl: holds no requests"}};
  for (const auto& [history, cause] : malformed) EXPECT_THAT(refusal(history), HasSubstr(cause));
}

}  // namespace
}  // namespace derail::laws::wire

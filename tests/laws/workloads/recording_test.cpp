#include <derail/laws/workloads/recording.hpp>
#include <derail/sim/engine/input_error.hpp>
#include <derail/sim/engine/text.hpp>

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <sstream>

namespace derail::workloads {
namespace {

using RecordedLines = std::vector<std::string_view>;

/// Each line is a client's number, a space, and the other members of its object.
RecordingResult judge_lines(std::string_view workload, const RecordedLines& lines) {
  std::stringstream text;
  for (const std::string_view line : lines) {
    text << fmt::format("{{\"client\":{},{}}}\n", line[0], line.substr(2));
  }
  return judge_recording(workload, text, "r");
}

/// Gives "holds", why nothing is proved, or the cause and the lines of the cited requests.
std::string outcome_of(std::string_view workload, const RecordedLines& lines) {
  const RecordingResult result = judge_lines(workload, lines);
  if (!result.failure) return result.proved_nothing.empty() ? "holds" : result.proved_nothing;
  std::string text = result.failure->violation.cause + ":";
  for (const RecordedOperation& cited : result.failure->operations)
    text += fmt::format(" {}", cited.line);
  return text;
}

std::string refusal_of(std::string_view workload, const std::string& text) {
  std::istringstream input(text);
  try {
    judge_recording(workload, input, "r");
  } catch (const InputError& error) {
    return error.what();
  }
  return "accepted";
}

constexpr std::string_view acknowledged = R"(1 "ok":null)";

TEST(Recording, ARequestInDoubtMayTakeEffectLateOrNever) {
  const auto after = [](std::string_view ending, std::string_view last) {
    return outcome_of("kv",
                      {R"(1 "op":"put","key":"x","value":7)", ending, R"(2 "op":"get","key":"x")",
                       R"(2 "ok":null)", R"(2 "op":"get","key":"x")", last});
  };
  for (const std::string_view in_doubt : {R"(1 "err":"Timeout")", R"(1 "op":"get","key":"y")"}) {
    EXPECT_EQ(after(in_doubt, R"(2 "ok":7)"), "holds");
    EXPECT_EQ(after(in_doubt, R"(2 "ok":null)"), "holds");
  }
  EXPECT_EQ(after(R"(1 "err":"Refused")", R"(2 "ok":7)"), "refused value appeared: 1 5");
  EXPECT_EQ(after(acknowledged, R"(2 "ok":7)"), "stale value: 1 3");
}

TEST(Recording, CitesTheReadThatShowsASlowWriteToBeDone) {
  EXPECT_EQ(outcome_of("kv", {R"(1 "op":"put","key":"x","value":7)", R"(2 "op":"get","key":"x")",
                              R"(2 "ok":7)", R"(2 "op":"get","key":"x")", R"(2 "ok":null)"}),
            "stale value: 1 2 4");
}

TEST(Recording, IsNeverGreenWithNothingToJudge) {
  EXPECT_EQ(outcome_of("queue", {R"(1 "op":"take")", R"(1 "err":"Refused")", R"(1 "op":"take")"}),
            "no request succeeded");
  EXPECT_EQ(outcome_of("queue", {R"(1 "op":"push","value":1)", acknowledged}), "no read succeeded");
}

TEST(Recording, ALogLosesAValueOnlyIfItsLastWordLacksIt) {
  RecordedLines lines{R"(1 "op":"append","value":7)",
                      acknowledged,
                      R"(1 "op":"append","value":8)",
                      acknowledged,
                      R"(2 "op":"read","after":null,"limit":9)",
                      R"(2 "ok":[{"cursor":{"a":1,"b":[]},"value":7}])"};
  EXPECT_EQ(outcome_of("log", lines), "holds");
  EXPECT_EQ(judge_lines("log", lines).unconfirmed, 1);
  constexpr std::string_view next = R"(3 "op":"read","after":{"b":[], "a":1},"limit":9)";
  lines.insert(lines.end(), {next, R"(3 "ok":[])"});
  EXPECT_EQ(outcome_of("log", lines), "acknowledged value lost: 3 5 7");
  lines.insert(lines.end(), {next, R"(3 "ok":[{"cursor":"c","value":8}])"});
  EXPECT_EQ(outcome_of("log", lines), "holds");
  EXPECT_EQ(judge_lines("log", lines).unconfirmed, 0);
}

TEST(Recording, AValueInDoubtMustStayOnceItIsRead) {
  EXPECT_EQ(
      outcome_of("log", {R"(1 "op":"append","value":7)", R"(2 "op":"read","after":null,"limit":1)",
                         R"(2 "ok":[{"cursor":1,"value":7}])",
                         R"(2 "op":"read","after":null,"limit":1,"final":true)", R"(2 "ok":[])"}),
      "value lost after it was read: 1 2 4");
}

TEST(Recording, ACursorNamesOnePlace) {
  EXPECT_EQ(outcome_of("log", {R"(1 "op":"append","value":7)", R"(1 "op":"append","value":8)",
                               R"(2 "op":"read","after":null,"limit":2)",
                               R"(2 "ok":[{"cursor":1,"value":7},{"cursor":1,"value":8}])"}),
            "cursor resumes elsewhere: 3");
}

TEST(Recording, EachTakeInDoubtExcusesOneValue) {
  RecordedLines lines{R"(1 "op":"push","value":7)",
                      acknowledged,
                      R"(1 "op":"push","value":7)",
                      acknowledged,
                      R"(2 "op":"take")",
                      R"(1 "op":"take")",
                      acknowledged};
  EXPECT_EQ(outcome_of("queue", lines), "acknowledged value lost: 1 3 6");
  lines.insert(lines.end(), {R"(3 "op":"take")", R"(3 "err":"Refused")"});
  EXPECT_EQ(outcome_of("queue", lines), "acknowledged value lost: 1 3 6");
  lines.emplace_back(R"(3 "op":"take")");
  EXPECT_EQ(outcome_of("queue", lines), "holds");
}

TEST(Recording, AFinalTakeThatTheEndCutShortExcusesNothing) {
  constexpr std::string_view take = R"(1 "op":"take","final":true)";
  EXPECT_EQ(
      outcome_of("queue", {R"(1 "op":"push","value":7)", acknowledged, take, acknowledged, take}),
      "acknowledged value lost: 1 3");
}

TEST(Recording, AReplyOfTheWrongShapeBreaksALaw) {
  constexpr std::string_view read = R"(1 "op":"read","after":null,"limit":1)";
  const std::vector<std::array<std::string_view, 4>> all{
      {"log", R"(1 "op":"append","value":1)", R"(1 "ok":true)", "`ok` must be null, not true"},
      {"log", read, R"(1 "ok":null)", "`ok` must be a list"},
      {"log", read, R"(1 "ok":[7])", "must be a list of {"},
      {"log", read, R"(1 "ok":[{"value":7}])", "`cursor` is missing"},
      {"log", read, R"(1 "ok":[{"cursor":null,"value":7}])", "null stands for its start"},
      {"log", read, R"(1 "ok":[{"cursor":[100000000000000000001],"value":7}])", "over 64 bits"},
      {"log", read, R"(1 "ok":[{"cursor":1,"value":7},{"cursor":2,"value":8}])", "`limit` is 1"},
      {"kv", R"(1 "op":"get","key":"x")", R"(1 "ok":"7")", "an integer or null"},
      {"kv", R"(1 "op":"cas","key":"x","from":null,"to":1)", R"(1 "ok":1)", "true or false"},
      {"queue", R"(1 "op":"take")", R"(1 "ok":7.0)", "an integer or null"},
      {"queue", R"(1 "op":"take")", R"(1 "ok":7,"err":"Timeout")", "either `ok` or `err`"},
      {"queue", R"(1 "op":"take")", R"(1 "err":null)", "`err` must be a string"},
      {"broadcast", R"(1 "op":"delivered")", R"(1 "ok":[null])", "a list of integers"},
      {"coverage", R"(1 "op":"covered","sink":"","topic":"","partition":0)", R"(1 "ok":[[1]])",
       "[start,end]"}};
  for (const auto& [workload, request, reply, why] : all) {
    const RecordingResult result = judge_lines(workload, {request, reply});
    ASSERT_TRUE(result.failure) << reply;
    EXPECT_EQ(result.failure->law, std::string(workload) + ": replies have the right shape");
    EXPECT_THAT(result.failure->violation.actual, testing::HasSubstr(std::string(why)));
    EXPECT_EQ(result.failure->operations.at(0).reply_line, 2);
  }
}

TEST(Recording, NamesTheLineAndCauseOfBadInput) {
  const std::vector<std::array<std::string_view, 3>> all{
      {"kv", "get x", "not JSON"},
      {"kv", R"({"op":"get","key":"x"})", "`client` is missing"},
      {"kv", R"({"client":"a","op":"get","key":"x"})", "`client` must be an integer"},
      {"kv", R"({"client":1})", "either a request"},
      {"kv", R"({"client":1,"op":"get","key":"x","ok":1})", "either a request"},
      {"kv", R"({"client":1,"op":"take"})", "one of put, get, delete, cas"},
      {"kv", R"({"client":1,"op":"cas","key":"x","to":1})", "`from` is missing"},
      {"kv", R"({"client":1,"ok":null})", "client 1 has made no request"},
      {"kv", R"({"client":1,"op":"delete","key":"x","final":true})", "only a read can be"},
      {"log", R"({"client":1,"op":"read","after":3,"limit":1})", "no earlier reply gave"},
      {"coverage", R"({"op":"reset","component":"coverage","expect":{}})", "no workload's name"},
      {"coverage",
       R"({"client":1,"op":"record","sink":"","topic":"","partition":0,"start":2,"end":1})",
       "starts after its end"}};
  for (const auto& [workload, line, why] : all) {
    EXPECT_THAT(refusal_of(workload, "\n" + std::string(line)),
                testing::AllOf(testing::StartsWith("r:2: "), testing::HasSubstr(std::string(why))));
  }
  const std::string take = "{\"client\":1,\"op\":\"take\"}\r\n",
                    reply = "{\"client\":1,\"ok\":null}\n";
  EXPECT_EQ(refusal_of(" Queue", "\xEF\xBB\xBF" + take + "\n" + reply), "accepted");
  EXPECT_EQ(refusal_of("queue", take + reply + reply),
            "r:3: the request of client 1 on line 1 had its reply on line 2");
  EXPECT_EQ(refusal_of("queue", "\n"), "r: holds no requests");
}

}  // namespace
}  // namespace derail::workloads

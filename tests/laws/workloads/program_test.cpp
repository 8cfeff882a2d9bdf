// What a workload says to a program and makes of its replies, with a function for the program.

#include <derail/sim/program/workload.hpp>
#include <derail/sim/sim.hpp>
#include <derail/sim/source/simulate.hpp>

#include "sim/world/staging.hpp"

#include <gmock/gmock.h>

#include <deque>

namespace derail::workloads {
namespace {

using staging::Lines;
using staging::Staged;
using testing::HasSubstr;

/// Gives the lines that a program prints for a request.
using Replier = std::function<Lines(Node&, std::string_view request)>;

class FakeProgram final : public Console {
 public:
  FakeProgram(Node& node, Replier replier) : node_(node), replier_(std::move(replier)) {}

  void write_line(std::string_view line) override {
    node_.note("is sent {}", line);
    for (std::string& reply : replier_(node_, line)) printed_.push_back(std::move(reply));
  }

  std::optional<std::string> read_line(Duration timeout) override {
    if (printed_.empty()) {
      if (timeout > 0ns) node_.sleep(timeout);
      return std::nullopt;
    }
    std::string line = std::move(printed_.front());
    printed_.pop_front();
    return line;
  }

 private:
  Node& node_;
  Replier replier_;
  std::deque<std::string> printed_;
};

Staged converse(std::string_view workload, const Lines& decisions, const Replier& replier,
                const Lines& without = {}, const Settings& settings = {}) {
  const auto build = [&](World& world) {
    const Driver driver = find_workload(workload).begin(world)(world.address("client"), without);
    world.add_node("client", [=](Node& self) {
      FakeProgram program(self, replier);
      driver(self, program);
    });
  };
  return staging::stage(build, decisions, settings);
}

Replier always_prints(const Lines& lines) {
  return [=](Node& /*self*/, std::string_view /*request*/) { return lines; };
}

std::string cause_of(const Staged& run) { return run.failure ? run.failure->violation.cause : ""; }

const Lines one_append{"op/client/append#3 = at 1ms"};

/// Acknowledges an append, and shows it only from `shown` on. Before, it fails or has nothing.
Replier slow_log(Duration shown) {
  return [=](Node& self, std::string_view request) -> Lines {
    if (request.find("append") != std::string_view::npos) return {"", R"( {"ok":null})"};
    if (self.now() < Time(shown / 2)) return {R"({"err":"Loading","message":"wait"})"};
    if (self.now() < Time(shown) || request.find("null") == std::string_view::npos) {
      return {R"({"ok":[]})"};
    }
    return {R"({"ok":[{"value":1003,"cursor":{"id":"1-0"}}]})"};
  };
}

TEST(Program, IsSentRequestsInTheFormOfTheWireProtocol) {
  const Staged run = converse("log", one_append, slow_log(0s));
  EXPECT_FALSE(run.failure);
  EXPECT_FALSE(run.evidence.missed_essential);
  Lines sent = run.notes;
  std::erase_if(sent,
                [](const std::string& note) { return note.find("is sent") == std::string::npos; });
  EXPECT_THAT(sent, testing::ElementsAre(
                        R"(1ms client is sent {"op":"append","value":1003})",
                        testing::EndsWith(R"({"op":"read","after":null,"limit":100})"),
                        testing::EndsWith(R"({"op":"read","after":{"id":"1-0"},"limit":100})")));
}

TEST(Program, HasAllOfSettleToShowAValue) {
  const Staged late = converse("log", one_append, slow_log(30500ms));
  EXPECT_FALSE(late.failure);
  EXPECT_THAT(late.notes, testing::Contains(HasSubstr("is in doubt: Loading (wait)")));
  EXPECT_EQ(cause_of(converse("log", one_append, slow_log(40s))), "acknowledged value lost");
}

TEST(Program, IsRestartedIfItDoesNotReply) {
  const Replier hangs_at_first = [](Node& self, std::string_view request) {
    return self.restarts() == 0 ? Lines() : slow_log(0s)(self, request);
  };
  const Staged run = converse("log", one_append, hangs_at_first);
  EXPECT_FALSE(run.failure);
  EXPECT_TRUE(
      staging::has_line(run, "5.001s client replies: append 1003 is in doubt: no reply within 5s"));
  EXPECT_THAT(converse("log", one_append, hangs_at_first, {}, {{"reply_timeout", "20ms"}}).notes,
              testing::Contains(testing::StartsWith("21ms client replies")));
}

TEST(Program, IsNeverGreenIfNothingSucceeds) {
  for (const char* workload : {"log", "kv", "queue", "broadcast", "coverage"}) {
    for (const Lines& reply :
         {Lines{R"({"err":"Refused"})"}, Lines{R"({"err":"Oops"})"}, Lines()}) {
      EXPECT_EQ(cause_of(converse(workload, {}, always_prints(reply))), "no request ever succeeds")
          << workload;
    }
  }
  EXPECT_EQ(cause_of(converse("log", one_append, always_prints({}), {}, {{"settle", "1s"}})),
            "no request ever succeeds");
}

TEST(Program, ProvesNothingWithoutItsReads) {
  const Staged run = converse("log", one_append, slow_log(0s), {"read"});
  EXPECT_FALSE(run.failure);
  EXPECT_TRUE(run.evidence.missed_essential);
  EXPECT_THAT(run.notes, testing::Not(testing::Contains(HasSubstr("read"))));
}

TEST(Program, BreaksALawByPrintingAnythingButOneReply) {
  const std::vector<std::pair<Lines, std::string>> all{
      {{"connected"}, "it prints `connected`: not JSON"},
      {{"{}"}, "either `ok` or `err`"},
      {{R"({"ok":1})"}, "`ok` must be null, not 1"},
      {{R"({"ok":null})", R"({"ok":null})"}, "nothing had been asked"}};
  for (const auto& [lines, why] : all) {
    const Staged run = converse("log", one_append, always_prints(lines));
    EXPECT_EQ(staging::broken_law(run), "log: replies have the right shape");
    EXPECT_THAT(run.failure.value().violation.actual, HasSubstr(why));
  }
}

TEST(Program, NeedNotEmptyAQueueThatRepeatsItself) {
  const Replier repeats = [](Node& /*self*/, std::string_view request) -> Lines {
    return {request.find("push") != std::string_view::npos ? R"({"ok":null})" : R"({"ok":1000})"};
  };
  const Staged run = converse("queue", {"op/client/push#0 = at 0s"}, repeats);
  EXPECT_FALSE(run.failure);
  EXPECT_LT(run.simulated, 5s);
}

}  // namespace
}  // namespace derail::workloads

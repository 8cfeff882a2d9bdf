#include <derail/sim/report/story.hpp>
#include <derail/sim/search/score/internal/hunt.hpp>
#include <derail/sim/shrink/investigation.hpp>
#include <derail/sim/sim.hpp>

#include <gmock/gmock.h>

// The service of the manual's section on connections, and a way to get its framing wrong.
namespace derail::framing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

void echo_server(Node& self) {
  const Listener listener = self.listen(7).value();
  for (;;) {
    self.spawn("session", [peer = listener.accept().value()] {
      while (const auto line = peer.read_until("\n")) {
        if (!peer.write(*line)) break;
      }
    });
  }
}

NetResult<std::string> ask(Node& self, Address server, std::string_view line) {
  const auto connection = self.connect(server, 7, 1s);
  if (!connection) return tl::make_unexpected(connection.error());
  return connection->write(line).and_then([&] { return connection->read_until("\n", 1s); });
}

// It takes whatever one read gives for a whole line.
void hasty_server(Node& self) {
  const Listener listener = self.listen(7).value();
  for (;;) {
    self.spawn("session", [peer = listener.accept().value()] {
      auto line = peer.read();
      if (!line || line->empty()) return;
      line->back() = '\n';
      static_cast<void>(peer.write(*line));
    });
  }
}

derail::Setup echo_world(void (*serve)(Node&)) {
  return [=](World& world) {
    const Law echoed = world.always("each line is echoed");
    const Address server = world.add_node("server", serve);
    for (const char* name : {"client1", "client2", "client3"}) {
      world.add_node(name, [=](Node& self) {
        for (const int id : self.operations("ask", 20)) {
          const std::string line = fmt::format("line {}\n", id);
          if (const auto echo = ask(self, server, line)) echoed.check_equal("garbled", line, *echo);
        }
      });
    }
  };
}

Target echo_target(const std::string& bug) {
  static const Catalog catalog{
      {{"echo", "", echo_world(echo_server), {{"hasty", "", echo_world(hasty_server)}}}}};
  return resolve_targets(catalog, {{"echo"}, {}, bug}).front();
}

std::string story_of(const derail::Setup& setup, const Settings& settings,
                     const DecisionList& list) {
  TraceLog trace;
  const RunResult run =
      simulate(setup, settings, list, {.on_step = [&](const Step& step) { trace.add(step); }});
  return story(trace, run.failure.value());
}

TEST(Framing, HoldsWhenDoneRight) { EXPECT_FALSE(hunt(echo_target(""), {.seeds = 100}).sighting); }

TEST(Framing, ABugIsFoundAndShrinksToOneSplit) {
  const Target target = echo_target("hasty");
  for (std::uint64_t trial = 0, from = 0; trial < 3; ++trial) {
    const auto [seed, failure] = hunt(target, {.first_seed = from, .seeds = 50}).sighting.value();
    from = seed + 1;
    const Case found =
        parse_case(to_toml(investigate(target, seed, failure, {.budget = 5min}).smallest));
    std::vector<std::string> lines;
    std::ranges::transform(found.decisions, std::back_inserter(lines),
                           [](const Decision& decision) { return to_string(decision); });
    EXPECT_THAT(lines,
                ElementsAre("op/client1/ask #0: at 0s", "net/client1>server/port 7/split #0: 1"));
    const std::string told = story_of(target.setup(), found.settings, found.list());
    EXPECT_THAT(told, HasSubstr("client1 → server  \"l\" (connection 1)"));
    EXPECT_THAT(told, HasSubstr("server → client1  \"\\n\" (connection 1)"));
  }
}

TEST(Framing, AStoryTellsTheCutThatMadeAConnectionTimeOut) {
  const auto impatient = [](World& world) {
    const Law answered = world.always("the server answers");
    world.tcp_timeout(500ms);
    world.add_node("client", [=, server = world.add_node("server", echo_server)](Node& self) {
      answered.check_equal("no answer", true, ask(self, server, "hi\n").has_value());
    });
  };
  const std::string told = story_of(impatient, {{"script", "at 2.5ms isolate server"}}, {});
  EXPECT_THAT(told, HasSubstr("links between server and client are cut"));
  EXPECT_THAT(told, HasSubstr("has connection 1 to server time out"));
}

}  // namespace
}  // namespace derail::framing

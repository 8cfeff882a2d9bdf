#include <derail/sim/engine/input_error.hpp>
#include <derail/sim/program/workload.hpp>

#include "guest_runs.hpp"

#include <gmock/gmock.h>

namespace derail::guests {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::UnorderedElementsAre;

void echo_world(World& world, const std::string& path) {
  const Address server = world.add_program("server", {.command = {path, "echo"}}).front();
  world.add_node("client", [server](Node& self) {
    self.sleep(500ms);
    const auto connection = self.connect(server, 7);
    if (!connection || !connection->write("hello\n")) return;
    if (const auto line = connection->read_until("\n")) self.note("hears {}", *line);
  });
}

TEST(ProgramsInWorlds, TalkToOrdinaryNodes) {
  const GuestRun run = run_of([](World& world) { echo_world(world, GUEST); });
  EXPECT_EQ(run.outcome(), "held");
  EXPECT_THAT(run.notes(), ElementsAre("listening", "hears hello\n"));
}

TEST(ProgramsInWorlds, GetTheirPlaceholdersAndEnvironment) {
  ProgramOptions options =
      as_check(shell("echo {name} {index} {ip} {here} $Mine $PYTHONUNBUFFERED"));
  options.count = 2;
  options.env = {{"Mine", "of-{name}"}};
  options.here = "/usr/share/..";
  EXPECT_THAT(run_of(options).notes(),
              UnorderedElementsAre("p1 1 10.0.0.1 /usr of-p1 1", "p2 2 10.0.0.2 /usr of-p2 1"));
}

TEST(ProgramsInWorlds, KeepTheirDiskAndLoseTheirTmpAtAnExit) {
  const GuestRun run =
      run_of(shell("ls /data /tmp; test -e kept && sleep 99; : > kept; : > /tmp/lost"));
  EXPECT_THAT(run.notes(), ElementsAre("/data:", "", "/tmp:", "/data:", "kept", "", "/tmp:"));
}

TEST(ProgramsInWorlds, HaveADriverInEachLife) {
  ProgramOptions options = shell("read line; echo got $line; sleep 99");
  options.driver = [](Node& self, Console& console) {
    for (const char* const line : {"one", "two"}) {
      console.write_line(line);
      self.note("{}", console.read_line(100ms).value_or("silence"));
    }
    if (self.restarts() == 0) self.restart(10ms);
  };
  const GuestRun run = run_of(options);
  EXPECT_EQ(run.outcome(), "held");
  EXPECT_THAT(run.notes(), ElementsAre("got one", "silence", "got one", "silence"));
}

TEST(ProgramsInWorlds, ShareOneWorkload) {
  static int begun = 0;
  register_workload({"greetings", {"hello", "bye"}, [](World&) -> AddClient {
                       ++begun;
                       return [](Address, const std::vector<std::string>& without) -> Driver {
                         return [without](Node& self, Console&) { self.note("no {}", without[0]); };
                       };
                     }});
  ProgramOptions options{
      .command = {"cat"}, .count = 2, .workload = "Greetings", .without = {"Bye"}};
  EXPECT_THAT(run_of(options).notes(), ElementsAre("no bye", "no bye"));
  EXPECT_EQ(begun, 1);

  options.without = {"farewell"};
  EXPECT_THAT([&] { run_of(options); },
              ::testing::ThrowsMessage<InputError>(HasSubstr("It has: hello, bye")));
}

}  // namespace
}  // namespace derail::guests

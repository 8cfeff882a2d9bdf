#include <derail/laws/wire/program.hpp>
#include <derail/sim/engine/input_error.hpp>

#include <gmock/gmock.h>
#include <nlohmann/json.hpp>
#include <poll.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>

namespace derail::laws::wire {
namespace {

using testing::HasSubstr;

const Json request = {{"op", "pop"}};

std::string complaint(const std::string& command, Duration timeout = 20s) {
  Program program(command, timeout);
  const Json reply = program.answer(request);

  EXPECT_FALSE(program.running());
  return no_reply_cause(reply) + ": " + reply.value("message", "");
}

// Replies with its own id and those of two sleepers, one of which has left its session.
constexpr const char* family = R"(
  trap '' TERM INT HUP
  sleep 60 & near=$!
  far=$(setsid sh -c 'sleep 60 >/dev/null & echo $!')
  echo "{\"ok\":[$$,$near,$far]}"
  wait)";

using Family = std::array<pid_t, 3>;

bool ends_within(pid_t process, int milliseconds) {
  pollfd handle = {static_cast<int>(syscall(SYS_pidfd_open, process, 0)), POLLIN, 0};
  if (handle.fd < 0) return errno == ESRCH;
  const bool ended = poll(&handle, 1, milliseconds) == 1;
  close(handle.fd);
  return ended;
}

TEST(Program, PipelinesMoreThanThePipesHold) {
  Program echo("cat");
  const std::string padding(1000, 'x');
  for (int i = 0; i < 500; ++i) echo.send({{"n", i}, {"padding", padding}});
  for (int i = 0; i < 500; ++i) ASSERT_EQ(echo.receive()["n"], i);
}

TEST(Program, SaysHowItEnded) {
  EXPECT_EQ(complaint("exit 3"), "exit: the program exited with status 3");
  EXPECT_THAT(complaint("kill -KILL $$"), HasSubstr("killed by signal 9"));
  EXPECT_THAT(complaint("printf '{\"ok\"'"), HasSubstr("after the unended line `{\"ok\"`"));
  EXPECT_THAT(complaint("exec >&-; sleep 60", 1s), HasSubstr("closed its standard output"));
  EXPECT_THAT(complaint("sleep 60 & exit 0"), HasSubstr("exited with status 0"));
}

TEST(Program, ReportsAHang) {
  EXPECT_THAT(complaint("read -r line; sleep 60", 50ms),
              HasSubstr("timeout: the program gave no reply within 150ms"));
  EXPECT_THAT(complaint("read -r line; yes >&2", 50ms), HasSubstr("no reply within 150ms"));
  EXPECT_THAT(complaint("while :; do printf x; sleep 0.01; done", 200ms),
              HasSubstr("no reply within"));
}

TEST(Program, DoesNotCountItsStartAgainstTheTimeout) {
  EXPECT_EQ(Program("sleep 1.6; cat", 500ms).answer(request), request);
}

TEST(Program, ReportsGarbageAndFloods) {
  EXPECT_THAT(complaint("yes starting up"),
              HasSubstr("garbage: the program printed `starting up`: not JSON"));
  EXPECT_THAT(complaint("echo 42; cat"), HasSubstr("not an object"));
  EXPECT_THAT(complaint("cat /dev/zero"), HasSubstr("longer than 16 MiB"));
}

TEST(Program, KeepsTheEndOfItsErrorOutput) {
  Program program("seq 100000 >&2; echo last words >&2; exit 1");
  program.answer(request);
  EXPECT_THAT(program.error_output(), testing::EndsWith("100000\nlast words\n"));
  EXPECT_LE(program.error_output().size(), 2000);
}

TEST(Program, IsBadInputIfTheShellCannotRunIt) {
  EXPECT_THAT([] { Program("./no-such-program").answer(request); },
              testing::ThrowsMessage<InputError>(HasSubstr("not found")));
}

TEST(Program, StartsAgainAfterItIsStopped) {
  Program program(R"(while read -r line; do echo "{\"ok\":$$}"; done)");
  const Json first = program.answer(request);
  EXPECT_EQ(program.answer(request), first);
  program.stop();
  EXPECT_NE(program.answer(request), first);
}

TEST(Program, LeavesNoDescendantWhenStopped) {
  Program program(family);
  Program bystander("cat");
  const auto ids = program.answer(request)["ok"].get<Family>();
  bystander.answer(request);
  for (const pid_t id : ids) EXPECT_FALSE(ends_within(id, 0));
  program.stop();
  for (const pid_t id : ids) EXPECT_TRUE(ends_within(id, 0));
  EXPECT_EQ(bystander.answer(request), request);
}

TEST(Program, LeavesNoDescendantWhenItsOwnerIsKilled) {
  for (const int signal : {SIGINT, SIGKILL}) {
    std::array<int, 2> report{};
    ASSERT_EQ(pipe(report.data()), 0);
    const pid_t owner = fork();
    ASSERT_GE(owner, 0);
    Family ids{};
    if (owner == 0) {
      setpgid(0, 0);
      std::signal(SIGINT, SIG_DFL);
      Program program(family);
      ids = program.answer(request)["ok"].get<Family>();
      if (write(report[1], &ids, sizeof ids) > 0) pause();
      _exit(1);
    }
    close(report[1]);
    ASSERT_EQ(read(report[0], &ids, sizeof ids), sizeof ids);
    close(report[0]);
    kill(-owner, signal);
    waitpid(owner, nullptr, 0);
    for (const pid_t id : ids) EXPECT_TRUE(ends_within(id, 20'000)) << "signal " << signal;
  }
}

}  // namespace
}  // namespace derail::laws::wire

#include <derail/sim/isolation/internal/child.hpp>

#include "sim/libc/runs.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sqlite3.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <future>
#include <iostream>
#include <thread>

namespace derail::test {
namespace {

namespace fs = std::filesystem;
using ::testing::HasSubstr;

class Escapes : public ::testing::Test {
 public:
  Escapes() {
    if (mkdtemp(folder.data()) == nullptr) throw std::runtime_error("cannot make " + folder);
    std::ofstream(path("old")) << "kept";
  }
  ~Escapes() override { fs::remove_all(folder); }

  [[nodiscard]] std::string path(const std::string& name) const { return folder + "/" + name; }

  // Expects the run to fail at that call, and the folder to be as it was.
  void expect_refused(const std::string& call, const std::function<void()>& code) const {
    SCOPED_TRACE(call);
    const RunResult run = run_app([&](Node&) {
      code();
      ADD_FAILURE() << "went on";
    });
    EXPECT_THAT(complaint_of(run),
                AllOf(::testing::StartsWith("nothing escapes the simulation: " + call + ": "),
                      HasSubstr(" derail::test::Escapes_")));
    EXPECT_EQ(std::distance(fs::directory_iterator(folder), {}), 1);
    EXPECT_EQ(fs::file_size(path("old")), 4U);
  }

  std::string folder = fs::temp_directory_path() / "derail-XXXXXX";
};

TEST_F(Escapes, ByAThreadOrASocket) {
  expect_refused("pthread_create", [] { std::thread([] {}).join(); });
  expect_refused("pthread_create", [] { std::async([] {}).get(); });
  expect_refused("socket", [] { socket(AF_UNIX, SOCK_STREAM, 0); });
  expect_refused("syscall(socket)", [] { syscall(SYS_socket, AF_UNIX, SOCK_STREAM, 0); });
  const auto ends = detail::socket_pair();
  expect_refused("send", [&] { send(ends[0].get(), "x", 1, 0); });
}

TEST_F(Escapes, ByAProcess) {
  std::string command = "touch " + path("new");
  // NOLINTBEGIN(bugprone-command-processor): they are under test
  expect_refused("system", [&] { EXPECT_EQ(std::system(command.c_str()), 0); });
  expect_refused("popen", [&] { EXPECT_NE(popen(command.c_str(), "r"), nullptr); });
  // NOLINTEND(bugprone-command-processor)
  expect_refused("execl", [&] { execl("/bin/sh", "sh", "-c", command.c_str(), nullptr); });
  expect_refused("posix_spawnp", [&] {
    const std::array<char*, 2> words{command.data(), nullptr};
    posix_spawnp(nullptr, "true", nullptr, nullptr, words.data(), environ);
  });
  const RunResult forked = run_app([](Node&) { EXPECT_EQ(fork(), -1); });
  EXPECT_THAT(complaint_of(forked), HasSubstr(": fork: a real call of fork, in derail::test"));
}

TEST_F(Escapes, ByAFile) {
  const std::string old = path("old"), fresh = path("new");
  expect_refused("open", [&] { open(old.c_str(), O_RDONLY | O_TRUNC); });
  expect_refused("fopen", [&] { std::ofstream{fresh}; });
  expect_refused("fopen", [&] { EXPECT_NE(std::fopen(old.c_str(), "r+"), nullptr); });
  expect_refused("mkdir", [&] { fs::create_directory(fresh); });
  expect_refused("remove", [&] { fs::remove(old); });
  expect_refused("unlink", [&] { unlink(old.c_str()); });
  expect_refused("rename", [&] { fs::rename(old, fresh); });
  expect_refused("syscall(openat)",
                 [&] { syscall(SYS_openat, AT_FDCWD, fresh.c_str(), O_WRONLY | O_CREAT, 0600); });
  expect_refused("open", [&] {
    sqlite3* connection = nullptr;
    sqlite3_open_v2(fresh.c_str(), &connection, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE,
                    "unix-excl");
  });
}

TEST_F(Escapes, ByAFileThatWasOpenedOutside) {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> stream(std::fopen(path("old").c_str(), "a"),
                                                               std::fclose);
  expect_refused("write", [&] { EXPECT_EQ(write(fileno(stream.get()), "x", 1), 1); });
  expect_refused("fprintf", [&] { std::fprintf(stream.get(), "%d", 1); });
}

TEST_F(Escapes, FromAHandlerOrAConstructor) {
  struct Opens {
    explicit Opens(Node& /*self*/) { socket(AF_UNIX, SOCK_STREAM, 0); }
  };
  const auto setup = [](World& world) { world.add_node<Opens>("object"); };
  const Failure failure = simulate(setup, {}, Plan{}).failure.value();
  EXPECT_EQ(failure.violation.cause, "socket");
  EXPECT_EQ(failure.node, "object");
  EXPECT_THAT(failure.backtrace, ::testing::Not(::testing::IsEmpty()));
}

TEST_F(Escapes, AreNotReadingOrLogging) {
  in_app([&](Node&) {
    std::string word;
    std::ifstream(path("old")) >> word;
    EXPECT_EQ(word, "kept");
    std::cerr << "a node may log\n";
    std::fprintf(stdout, "%s\n", "to either stream");
    EXPECT_TRUE(std::ofstream("/dev/null") << "or to nowhere" << std::flush);
  });
}

TEST_F(Escapes, ThatAreAllowedHappenAndAllowNoOthers) {
  const auto setup = [&](World& world) {
    world.allow(Escape::file_write);
    world.allow(Escape::process);
    world.add_node("app", [&](Node&) {
      std::ofstream(path("new")) << "written";
      if (fork() == 0) {
        usleep(1);
        _exit(execl("/bin/sh", "sh", "-c", "exit 7", nullptr));
      }
      int status = 0;
      wait(&status);
      EXPECT_EQ(WEXITSTATUS(status), 7);
      socket(AF_UNIX, SOCK_STREAM, 0);
    });
  };
  EXPECT_EQ(simulate(setup, {}, Plan{}).failure.value().violation.cause, "socket");
  EXPECT_EQ(fs::file_size(path("new")), 7U);
}

TEST_F(Escapes, ByClosingInheritedDescriptors) {
  Child child([](const Channel& parent) {
    parent.send(complaint_of(run_app([](Node&) { closefrom(3); })));
    parent.send(complaint_of(run_app([](Node&) {
      for (int descriptor = 3; descriptor < 1024; ++descriptor) close(descriptor);
    })));
  });
  for (int i = 0; i < 2; ++i) {
    EXPECT_THAT(child.channel().receive().value(), HasSubstr(": closed descriptors: "));
  }
}

TEST_F(Escapes, ByClosingWhatIsNotOpen) {
  expect_refused("closed descriptors", [] { close(1 << 20); });
}

TEST_F(Escapes, ARefusedForkDoesNotHideTheAbortAfterIt) {
  Child child([](const Channel&) {
    run_app([](Node&) {
      if (fork() == 0) _exit(0);
      std::abort();
    });
  });
  const Violation found = child.wait().failure.value().violation;
  EXPECT_THAT(found.cause, ::testing::StartsWith("abort in "));
  EXPECT_THAT(found.actual, HasSubstr("derail refused a real call of fork, in "));
}

TEST(ExitDeathTest, InsideANodeIsNoSuccess) {
  EXPECT_EXIT(run_app([](Node&) { std::exit(0); }), ::testing::ExitedWithCode(1),
              "the node app called exit");
}

}  // namespace
}  // namespace derail::test

// A spared client's start-up is done once, and every run begins with a copy of the result.

#include "sim/program/guest_runs.hpp"

#include <gmock/gmock.h>

#include <filesystem>
#include <fstream>

namespace derail::guests {
namespace {

using ::testing::ElementsAre;

class WarmStart : public ::testing::Test {
 protected:
  WarmStart() { EXPECT_NE(mkdtemp(folder_.data()), nullptr); }
  void TearDown() override { std::filesystem::remove_all(folder_); }

  void write_module(const std::string& code) { std::ofstream(folder_ + "/module.py") << code; }

  /// The client answers each line with the module's `word`.
  [[nodiscard]] GuestRun run_client(bool spare = true) const {
    std::ofstream(folder_ + "/client.py")
        << "import sys, module\nfor line in sys.stdin: print(module.word)\n";
    const auto ask_once = [](Node& self, Console& console) {
      console.write_line("word");
      self.note("{}", console.read_line(1s).value_or("silence"));
    };
    return run_of({.command = {"/usr/bin/python3", "-S", folder_ + "/client.py"},
                   .spare = spare,
                   .here = folder_,
                   .driver = ask_once});
  }

 private:
  std::string folder_ = std::filesystem::temp_directory_path() / "derail-warm-XXXXXX";
};

TEST_F(WarmStart, SavesTheCallsOfStartUpAndChangesNoDigest) {
  write_module("import os, time\nword = os.urandom(8).hex(), time.monotonic(), id(os)\n");
  const GuestRun first = run_client();
  const GuestRun second = run_client();
  EXPECT_EQ(first.digest, second.digest);
  EXPECT_EQ(first.notes(), second.notes());
  EXPECT_LT(first.system_calls, 10);
  EXPECT_GT(run_client(false).system_calls, 100);
}

TEST_F(WarmStart, IsMadeAgainWhenAFileThatItReadChanges) {
  write_module("word = 'old'\n");
  EXPECT_THAT(run_client().notes(), ElementsAre("old"));
  write_module("word = 'newer'\n");
  EXPECT_THAT(run_client().notes(), ElementsAre("newer"));
}

TEST_F(WarmStart, LeavesAllThatTouchesTheWorldToEachRun) {
  write_module(
      "import os, sys\nkept = open(__file__)\nprint('starts', file=sys.stderr)\n"
      "open('made', 'x')\nword = os.listdir() + [kept.read(6)]\n");
  for (int round = 0; round < 2; ++round) {
    EXPECT_THAT(run_client().notes(), ElementsAre("starts", "['made', 'import']"));
  }
}

TEST_F(WarmStart, DoesNotHideACrash) {
  write_module("import ctypes\nctypes.string_at(0)\n");
  EXPECT_THAT(run_client().outcome(), ::testing::StartsWith("no program crashes: SIGSEGV"));
}

}  // namespace
}  // namespace derail::guests

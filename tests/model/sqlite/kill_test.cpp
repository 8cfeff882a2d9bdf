#include <derail/model/coverage/sqlite.hpp>
#include <derail/model/projector/feed_projector.hpp>
#include <derail/model/projector/sqlite.hpp>

#include "model/sqlite/folder.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <functional>
#include <thread>

namespace derail::sqlite {
namespace {

using Acknowledge = std::function<void(std::int64_t)>;

constexpr int kills = 20;

/// Runs `writer` in a child process, which acknowledges ascending numbers, and kills it at a
/// moment that depends on `round`. Gives the last number acknowledged, or `so_far` if none was.
std::int64_t kill_while_writing(int round, std::int64_t so_far,
                                const std::function<void(const Acknowledge&)>& writer) {
  std::array<int, 2> ends{};
  if (pipe(ends.data()) != 0) throw std::system_error(errno, std::generic_category(), "pipe");
  const pid_t child = fork();
  if (child < 0) throw std::system_error(errno, std::generic_category(), "fork");
  if (child == 0) {
    close(ends[0]);
    // An exception must end the child, not return it to the test runner.
    [&]() noexcept {
      writer([&](std::int64_t number) {
        if (write(ends[1], &number, sizeof number) != sizeof number) _exit(1);
      });
    }();
    _exit(1);
  }
  close(ends[1]);
  const auto next = [&] { return read(ends[0], &so_far, sizeof so_far) == sizeof so_far; };

  // A round that waits for no acknowledgement kills the child while it opens the file.
  for (int waits = round % 5; waits > 0; --waits) next();
  std::this_thread::sleep_for(std::chrono::microseconds(round * 397 % 2000));
  kill(child, SIGKILL);
  int status = 0;
  waitpid(child, &status, 0);
  EXPECT_TRUE(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL) << "the writer failed by itself";
  while (next()) {
  }
  close(ends[0]);
  return so_far;
}

using KilledMidWrite = InAFolder;

TEST_F(KilledMidWrite, CoverageKeepsAllThatWasAcknowledged) {
  using coverage::Ranges;
  const coverage::Key key{"sink", "topic", 0};
  // Offsets come in the order 1, 0, 3, 2..., so every other write replaces two ranges by one.
  const auto after = [](std::int64_t writes) {
    Ranges ranges;
    if (writes >= 2) ranges.push_back({0, writes / 2 * 2});
    if (writes % 2 == 1) ranges.push_back({writes, writes + 1});
    return ranges;
  };
  std::int64_t writes = 0;
  for (int round = 0; round < kills; ++round) {
    writes = kill_while_writing(round, writes, [&](const Acknowledge& acknowledge) {
      const auto store = coverage::SqliteCoverage::open(path("db")).value();
      while (store->record(key, {writes ^ 1, (writes ^ 1) + 1})) acknowledge(++writes);
    });
    const Ranges found = coverage::SqliteCoverage::open(path("db")).value()->covered(key).value();
    ASSERT_TRUE(found == after(writes) || found == after(writes + 1)) << "round " << round;
  }
  EXPECT_GE(writes, kills);
}

TEST_F(KilledMidWrite, EveryAcknowledgedRowIsInTheFeedOrStillToCome) {
  using namespace projector;
  const auto content = [](std::int64_t id) {
    return Content{std::to_string(id), std::string(5000, static_cast<char>('a' + id % 26)), true};
  };
  std::int64_t written = 0;
  for (int round = 0; round < kills; ++round) {
    written = kill_while_writing(round, written, [&](const Acknowledge& acknowledge) {
      const auto hot = SqliteHotStore::open(path("hot")).value();
      const auto feed = SqliteFeed::open(path("feed")).value();
      const auto projector = FeedProjector::open(*hot, *feed).value();
      while (hot->put(RowId{written + 1}, content(written + 1))) {
        acknowledge(++written);
        if (!projector->project_batch(2, {}) || !hot->prune(projector->cursor())) return;
      }
    });

    const auto feed = SqliteFeed::open(path("feed")).value();
    const Items items = feed->items().value();
    const Rows to_come = SqliteHotStore::open(path("hot"))
                             .value()
                             ->read_changes(feed->cursor().value(), 1000)
                             .value();
    for (std::int64_t id = 1; id <= written; ++id) {
      const Content expected = content(id);
      const auto item = items.find(expected.key);
      const auto row = std::ranges::find(to_come, RowId{id}, &Row::id);
      ASSERT_TRUE(item != items.end() ? item->second.value == expected.value
                                      : row != to_come.end() && row->content == expected)
          << "row " << id << " in round " << round;
    }
  }
  EXPECT_GE(written, kills);
}

}  // namespace
}  // namespace derail::sqlite

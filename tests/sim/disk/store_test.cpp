// Writes to a store that overlap, and calls that are too large for it.

#include "sim/disk/runs.hpp"

#include <gmock/gmock.h>

#include <set>
#include <string>
#include <vector>

namespace derail::testing {
namespace {

struct Sequenced {
  int take(const std::string& /*row*/) {
    open.insert(next);
    return next++;
  }
  int commit(int number, const std::string& row) {
    EXPECT_EQ(open.erase(number), 1);
    visible.push_back(fmt::format("{}:{}", number, row));
    return number;
  }
  void roll_back(int number) { EXPECT_EQ(open.erase(number), 1); }

  int next = 1;
  std::set<int> open;
  std::vector<std::string> visible;
};

StoreResult<int> insert(Store<Sequenced> table, std::string row) {
  return table.transact("insert", &Sequenced::take, &Sequenced::commit, &Sequenced::roll_back,
                        std::move(row));
}

// The node `a` inserts a row at once, and `b` one at 10ms. Gives rows in the order of their
// showing, and then what the writers were told.
std::vector<std::string> rows_after(const std::vector<Listed>& listed, Duration longest = 1s) {
  std::vector<std::string> rows, told;
  replay(
      [&](World& world) {
        const auto table = world.store<Sequenced>("db").open_at_most(longest);
        for (const std::string name : {"a", "b"}) {
          world.add_node(name, [=, &told](Node& self) {
            if (self.restarts() > 0) return;
            self.sleep(name == "a" ? 0ms : 10ms);
            told.push_back(fmt::format("{} hears {}", name, insert(table, name).value_or(0)));
          });
        }
        world.finally("nothing stays open", [&rows, table] {
          rows = table.peek().visible;
          return table.peek().open.empty();
        });
      },
      listed);
  rows.insert(rows.end(), told.begin(), told.end());
  return rows;
}

TEST(Transaction, CanShowAfterOneThatBeganLater) {
  using ::testing::ElementsAre;
  const Listed held{"store/db/a/insert/commit", "held open for 20ms"};
  EXPECT_THAT(rows_after({}), ElementsAre("1:a", "2:b", "a hears 1", "b hears 2"));
  EXPECT_THAT(rows_after({held}), ElementsAre("2:b", "1:a", "b hears 2", "a hears 1"));
  EXPECT_THAT(rows_after({held}, 5ms), ElementsAre("1:a", "2:b", "a hears 1", "b hears 2"));
  EXPECT_THAT(rows_after({{held.stream, "rolled back for 1ms"}}),
              ElementsAre("2:b", "a hears 0", "b hears 2"));
  EXPECT_THAT(rows_after({held, {"fault/crash", "crash a at 5ms for 1ms"}}),
              ElementsAre("2:b", "1:a", "b hears 2"));
  EXPECT_THAT(rows_after({held, {"store/db/a/insert/fault", "done but reported failed"}}),
              ElementsAre("2:b", "1:a", "b hears 2", "a hears 0"));
  EXPECT_THAT(rows_after({{"store/db/a/insert/fault", "lands late by 20ms"}}),
              ElementsAre("1:b", "2:a", "a hears 0", "b hears 1"));
}

void overlapping_writers(World& world) {
  world.fault_phase(100ms, 200ms);
  const auto table = world.store<Sequenced>("db");
  world.add_node("task", [=](Node& self) {
    for (const int id : self.operations("insert", 8))
      static_cast<void>(insert(table, std::to_string(id)));
  });
  world.add_node("handler", [=](Node& self) {
    self.on_operation("insert", 8, [=](int) { static_cast<void>(insert(table, "")); });
  });
  world.sometimes("a later number shows first", [table] {
    const Sequenced& rows = table.peek();
    return !rows.open.empty() && !rows.visible.empty() &&
           std::stoi(rows.visible.back()) > *rows.open.begin();
  });
  world.finally("nothing stays open", [table] { return table.peek().open.empty(); });
}

TEST(Transaction, OverlapsInASearchAndAlwaysEnds) {
  expect_sound(overlapping_writers, 100);
  expect_replays(overlapping_writers, 30);
}

TEST(TooLarge, IsRefusedEveryTimeAndSaysSo) {
  const auto sized_writes = [](World& world) {
    const auto text = world.store<std::string>("db").refuse_above(3);
    const Probe passing = world.sometimes("a call that fits fails");
    world.add_node("app", [=](Node& self) {
      const auto assign = [](std::string& kept, const std::string& given) { kept = given; };
      const auto length = [](const std::string& kept) { return kept.size(); };
      const auto too_large = tl::unexpected(StoreFailure{.too_large = true});
      for ([[maybe_unused]] const int id : self.operations("write", 3)) {
        EXPECT_EQ(text.write("set", assign, std::string("four")), too_large);
        EXPECT_EQ(text.of_size(4).read("get", length), too_large);
        const auto fitting = text.write("set", assign, std::string("two"));
        EXPECT_NE(fitting, too_large);
        passing.reach_if(!fitting);
      }
    });
    world.always("nothing too large lands", [text] { return text.peek().size() <= 3; });
  };
  expect_sound(sized_writes, 50);
}

}  // namespace
}  // namespace derail::testing

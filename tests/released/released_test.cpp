// What users stored with the release 632b1d2 must open whole. That release wrote the journal, the
// stores and the cases beside this file, shipped the scenario file, and accepted the file of known
// causes. Never write them again with a later version.

#include <derail/model/broker/posix_files.hpp>
#include <derail/model/coverage/sqlite.hpp>
#include <derail/model/projector/sqlite.hpp>
#include <derail/sim/campaign/internal/known_causes.hpp>
#include <derail/sim/case/target.hpp>
#include <derail/sim/testing/gtest.hpp>

#include "model/broker/support.hpp"
#include "model/sqlite/folder.hpp"

#include <filesystem>

namespace derail {
namespace {

class Released : public sqlite::InAFolder {
 protected:
  /// Opening changes files, so each test works on a copy.
  std::string copy_of(const std::string& folder) {
    std::filesystem::copy(RELEASED_FOLDER "/" + folder, path(folder));
    return path(folder);
  }
};

// It took seven events, revoked the fifth, and pruned its first segment.
TEST_F(Released, AJournalOpensWholeAndGoesOn) {
  using namespace broker;
  const auto files = open_posix_files(copy_of("journal")).value();
  const auto journal = test::must(open_journal({}, *files, wall_clock));
  EXPECT_EQ(test::replay_all(*journal), "e3@3 e4@4 e6@6 e7@7 -> 7");
  EXPECT_TRUE(journal->gaps().empty());
  EXPECT_TRUE(test::must(journal->replay({3}, 1, {})).events.at(0).event ==
              Event({.id = "e4", .type = "order.shipped", .data = R"({"n":4})"}));
  EXPECT_EQ(test::must(journal->append(test::event("e9"))).value, 9U);
}

TEST_F(Released, AHotStoreAndAFeedOpenWholeAndGoOn) {
  using namespace projector;
  const std::string file = copy_of("stores") + "/projector.db";
  const auto hot = SqliteHotStore::open(file).value();
  const Row marked{RowId{2}, {"b", "second"}, ChangeSeq{2}, 1};
  EXPECT_EQ(hot->read_all(), (Rows{{RowId{1}, {"a", "first", true}, ChangeSeq{1}}, marked}));
  EXPECT_EQ(hot->read_dead_letters(DeadLetterBit::feed, {}, 9), Rows{marked});
  EXPECT_EQ(hot->put(RowId{3}, {}), ChangeSeq{3});

  const auto feed = SqliteFeed::open(file).value();
  EXPECT_EQ(feed->items(), (Items{{"a", {"first", ChangeSeq{1}}}}));
  EXPECT_EQ(feed->cursor(), ChangeSeq{2});
}

// Its writer was killed, so all of its rows are still in the write-ahead log.
TEST_F(Released, ACoverageStoreOpensWholeAndGoesOn) {
  const auto store = coverage::SqliteCoverage::open(copy_of("stores") + "/coverage.db").value();
  const coverage::Key key{"sink", "orders", 3};
  EXPECT_EQ(store->covered(key), (coverage::Ranges{{0, 4}, {6, 9}}));
  EXPECT_TRUE(store->record(key, {4, 6}));
  EXPECT_EQ(store->covered(key), (coverage::Ranges{{0, 9}}));
}

TEST_F(Released, CasesFailWithTheirBugsAndHoldWithout) {
  EXPECT_TRUE(cases_hold(RELEASED_FOLDER "/cases"));
}

TEST_F(Released, AScenarioFileKeepsEverySetting) {
  const std::string file = RELEASED_FOLDER "/partitions.toml";
  const Settings settings =
      resolve_targets(registered_scenarios(), {.names = {file}}).at(0).settings;
  EXPECT_EQ(settings.size(), 7U);
  EXPECT_EQ(settings.at("topology"), "ring");
  EXPECT_EQ(settings.at("faults.partition"), "4");
  EXPECT_TRUE(holds(file, {.seeds = 3}));
}

TEST_F(Released, KnownCausesKeepEveryField) {
  const auto known = campaign::read_known_causes(RELEASED_FOLDER "/known.toml").entries.at(0);
  EXPECT_EQ(known.scenario, "broadcast");
  EXPECT_EQ(known.law, "events are delivered once");
  EXPECT_EQ(known.label, "delivered twice");
  EXPECT_EQ(known.until, "2999-03-31");
}

}  // namespace
}  // namespace derail

#include <derail/laws/cursor/causes.hpp>
#include <derail/scenarios/sinks/sinks.hpp>

#include "sim/world/staging.hpp"

#include <gmock/gmock.h>

namespace derail::scenarios::sinking {
namespace {

using namespace staging;
using ::testing::Contains;
using ::testing::HasSubstr;

void sound(World& world) { sinks(world, {}); }

Lines three_records() {
  return {"op/producer/append#0 = at 10ms", "choice/producer/more records#0 = 2"};
}

TEST(Sinks, AnotherWorkerReplaysWhatWasWrittenButNotRecorded) {
  Lines entries = three_records();
  entries.emplace_back("store/sink1/w1/put/fault#1 = crash after");
  const Staged run = stage(sound, entries);
  EXPECT_EQ(broken_law(run), "");
  EXPECT_THAT(run.trace, Contains(HasSubstr("w2 calls sink1.put(\"orders.0.1-2\"")));
  EXPECT_THAT(run.trace, Contains(HasSubstr("from 3, and the gaps [[1, 3)]")));
}

TEST(Sinks, CoverageSurvivesTheTrackerOnEachStorage) {
  for (const char* storage : {"memory", "disk"}) {
    const Staged run = stage(
        sound, three_records(),
        {{"storage", storage}, {"script", "at 200ms crash tracker for 1ms; at 300ms crash w1"}});
    EXPECT_EQ(broken_law(run), "") << storage;
    EXPECT_THAT(run.trace, Contains(HasSubstr("Assign{sink1/orders/0 from 3}"))) << storage;
  }
}

TEST(Sinks, HoldsWithHundredsOfNodes) {
  const Settings settings{
      {"workers", "300"}, {"partitions", "40"}, {"duration", "300ms"}, {"storage", "memory"}};
  EXPECT_EQ(broken_law(run_seed(sound, settings, find_strategy("uniform"), 1)), "");
}

TEST(Sinks, CatchesAStoreWhoseOwnGapsIgnoreTheWindow) {
  struct Unclipped : coverage::CoverageWrapper {
    using CoverageWrapper::CoverageWrapper;
    [[nodiscard]] Result<Ranges, coverage::Error> gaps(const coverage::Key& key,
                                                       Offset up_to) const override {
      return CoverageWrapper::gaps(key, up_to + 1);
    }
  };
  const Staged run = stage([](World& world) {
    sinks(world,
          {.make_store = [] { return std::make_shared<Unclipped>(shipped_memory_coverage()); }});
  });
  ASSERT_EQ(broken_law(run), "gaps are exact");
  EXPECT_EQ(run.failure->violation.cause, laws::cause::ranges_malformed);
}

TEST(Sinks, CatchesAFileThatWasNeverSynced) {
  Parts parts;
  parts.write_file = [](Disk disk, const std::string& path, const std::string& /*scratch*/,
                        std::string_view bytes) {
    const DiskResult<File> file = disk.open_or_create(path);
    return file && file->write(0, bytes) && disk.sync_directory();
  };
  const Staged run =
      stage([&](World& world) { sinks(world, parts); }, three_records(), {{"storage", "disk"}});
  EXPECT_EQ(broken_law(run), "covered means durably written");
}

TEST(Sinks, CatchesAFileWithOtherRecords) {
  Parts parts;
  parts.write_file = [](Disk disk, const std::string& path, const std::string& scratch,
                        std::string_view bytes) {
    return replace_file(disk, path, scratch, std::string(bytes.substr(0, bytes.size() - 1)) + '?');
  };
  const Staged run =
      stage([&](World& world) { sinks(world, parts); }, three_records(), {{"storage", "disk"}});
  EXPECT_EQ(broken_law(run), "the sinks hold the log's records");
}

}  // namespace
}  // namespace derail::scenarios::sinking

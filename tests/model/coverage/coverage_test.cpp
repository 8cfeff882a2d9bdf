#include <derail/model/coverage/memory.hpp>
#include <derail/model/coverage/reference.hpp>
#include <derail/model/coverage/sqlite.hpp>

#include <gtest/gtest.h>

#include <algorithm>
#include <limits>
#include <random>
#include <thread>

namespace derail::coverage {
namespace {

using namespace std::string_literals;

constexpr Offset last_offset = std::numeric_limits<Offset>::max();
const Key key{"sink", "topic", 0};

class Coverage : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    if (GetParam() == "memory") store = std::make_unique<InMemoryCoverage>();
    if (GetParam() == "reference") store = std::make_unique<ReferenceCoverage>();
    if (GetParam() == "sqlite") store = SqliteCoverage::open(sqlite::in_memory).value();
  }

  void record(const Ranges& spans) {
    for (const Range span : spans) ASSERT_TRUE(store->record(key, span));
  }

  std::unique_ptr<CoverageStore> store;
};

std::string backend(const testing::TestParamInfo<std::string>& info) { return info.param; }
INSTANTIATE_TEST_SUITE_P(On, Coverage, testing::Values("memory", "sqlite", "reference"), backend);

TEST_P(Coverage, MergesRangesThatTouchOrOverlap) {
  record({{10, 12}, {0, 2}, {5, 6}, {20, 20}});
  EXPECT_EQ(store->covered(key), (Ranges{{0, 2}, {5, 6}, {10, 12}}));
  record({{2, 5}, {10, 11}});
  EXPECT_EQ(store->covered(key), (Ranges{{0, 6}, {10, 12}}));
  record({{1, last_offset}});
  EXPECT_EQ(store->covered(key), (Ranges{{0, last_offset}}));
}

TEST_P(Coverage, AgreesWithABitmapOverHundredsOfRanges) {
  constexpr Offset size = 4000;
  std::vector<bool> is_covered(size);
  const auto runs_of = [&](bool wanted, Offset up_to) {
    Ranges runs;
    for (Offset offset = 0; offset < up_to; ++offset) {
      if (is_covered[offset] != wanted) continue;
      if (runs.empty() || runs.back().end != offset) runs.push_back({offset, offset});
      ++runs.back().end;
    }
    return runs;
  };
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): the test must repeat
  for (int step = 1; step <= 3000; ++step) {
    const auto start = static_cast<Offset>(random() % size);
    // Now and then, one span swallows hundreds of others.
    const Offset end = std::min(size, start + (step % 1000 == 0 ? 1500 : 1));
    record({{start, end}});
    std::fill(is_covered.begin() + start, is_covered.begin() + end, true);
    if (step % 50 != 0) continue;
    ASSERT_EQ(store->covered(key), runs_of(true, size)) << step;
    ASSERT_EQ(store->gaps(key, start), runs_of(false, start)) << step;
  }
}

TEST_P(Coverage, RefusesInvalidSpans) {
  for (const Range span : Ranges{{-1, 3}, {-1, -1}, {4, 3}}) {
    const Status refused = store->record(key, span);
    ASSERT_FALSE(refused);
    EXPECT_EQ(refused.error().kind, Error::Kind::invalid_span);
  }
  EXPECT_EQ(store->covered(key), Ranges{});
}

TEST_P(Coverage, ClipsGapsToTheWindow) {
  record({{2, 4}, {6, 8}});
  EXPECT_EQ(store->gaps(key, -1), Ranges{});
  EXPECT_EQ(store->gaps(key, 0), Ranges{});
  EXPECT_EQ(store->gaps(key, 1), (Ranges{{0, 1}}));
  EXPECT_EQ(store->gaps(key, 7), (Ranges{{0, 2}, {4, 6}}));
  record(store->gaps(key, last_offset).value());
  EXPECT_EQ(store->gaps(key, last_offset), Ranges{});
}

TEST_P(Coverage, KeepsKeysApart) {
  const std::vector<Key> keys{{"", "", 0},       {"", "", -1},      {"a", "b", 1},
                              {"ab", "", 1},     {"A", "b", 1},     {"a\0"s, "b", 1},
                              {"1", "'\xff", 1}, {"01", "'\xff", 1}};
  for (Offset index = 0; const Key& each : keys) {
    ASSERT_TRUE(store->record(each, {index, index + 1}));
    ++index;
  }
  for (Offset index = 0; const Key& each : keys) {
    EXPECT_EQ(store->covered(each), (Ranges{{index, index + 1}}));
    ++index;
  }
}

TEST_P(Coverage, AgreesWithABitmapOnEveryThreeSmallSpans) {
  Ranges spans;
  for (Offset start = 0; start < 5; ++start) {
    for (Offset end = start + 1; end <= 5; ++end) spans.push_back({start, end});
  }
  const auto bits = [](Range range) { return (1U << range.end) - (1U << range.start); };
  const auto count = static_cast<int>(spans.size());
  for (int choice = 0; choice < count * count * count; ++choice) {
    const Key own{"sink", "topic", choice};
    unsigned expected = 0;
    for (const int pick : {choice % count, choice / count % count, choice / count / count}) {
      ASSERT_TRUE(store->record(own, spans[pick]));
      expected |= bits(spans[pick]);
    }
    unsigned actual = 0;
    const Ranges covered = store->covered(own).value();
    for (const Range range : covered) {
      ASSERT_LT(actual << 1, 1U << range.start) << "ranges touch or descend";
      actual |= bits(range);
    }
    ASSERT_EQ(actual, expected) << choice;
  }
}

using CoverageThreads = Coverage;
INSTANTIATE_TEST_SUITE_P(On, CoverageThreads, testing::Values("memory", "sqlite"), backend);

TEST_P(CoverageThreads, EachCallIsAtomic) {
  constexpr Offset writers = 4;
  constexpr Offset offsets = 1000;
  const auto write_and_read_back = [&](Offset first) {
    Offset seen = 0;
    for (Offset offset = first; offset < offsets; offset += writers) {
      ASSERT_TRUE(store->record(key, {offset, offset + 1}));
      Offset total = 0;
      Offset previous_end = -1;
      const Ranges covered = store->covered(key).value();
      for (const Range range : covered) {
        ASSERT_GT(range.start, previous_end) << "a merge was seen half done";
        previous_end = range.end;
        total += range.end - range.start;
      }
      ASSERT_GT(total, seen) << "coverage did not grow";
      seen = total;
    }
  };
  {
    std::vector<std::jthread> threads;
    threads.reserve(writers);
    for (Offset first = 0; first < writers; ++first)
      threads.emplace_back(write_and_read_back, first);
  }
  EXPECT_EQ(store->covered(key), (Ranges{{0, offsets}}));
}

}  // namespace
}  // namespace derail::coverage

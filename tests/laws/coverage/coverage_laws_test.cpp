#include <derail/laws/coverage/checkers.hpp>
#include <derail/laws/coverage/subject.hpp>
#include <derail/model/coverage/memory.hpp>
#include <derail/model/coverage/reference.hpp>

#include "laws/cursor/conversation.hpp"
#include "laws/cursor/verdicts.hpp"

#include <random>

namespace derail::laws {
namespace {

using coverage::Ranges;

const coverage::Key key{"s", "t", 0};

TEST(GapsExact, EachOffsetIsInExactlyOneList) {
  const Ranges covered{{2, 4}, {6, 20}};
  EXPECT_HOLDS(check_gaps_exact(key, covered, Ranges{{0, 2}, {4, 6}}, 9));
  EXPECT_HOLDS(check_gaps_exact(key, covered, {}, -3));
  EXPECT_EQ(told(check_gaps_exact(key, covered, Ranges{{0, 3}, {4, 6}}, 9)),
            "gaps not exact: [2, 3) of s/t/0 is either covered or a gap; it is both");
  EXPECT_EQ(told(check_gaps_exact(key, covered, Ranges{{0, 2}}, 9)),
            "gaps not exact: [4, 6) of s/t/0 is either covered or a gap; it is neither");
}

TEST(GapsExact, RangesAreWellFormed) {
  for (const Ranges& gaps : {Ranges{{0, 4}, {4, 9}}, Ranges{{0, 10}}, Ranges{{-1, 9}},
                             Ranges{{3, 3}}, Ranges{{5, 9}, {0, 2}}}) {
    EXPECT_EQ(cause_of(check_gaps_exact(key, {}, gaps, 9)), cause::ranges_malformed);
  }
}

TEST(OffsetSet, AgreesWithTheReferenceStore) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): the test must repeat
  const auto any_range = [&] {
    const auto start = static_cast<coverage::Offset>(random() % 40);
    return coverage::Range{start, start + static_cast<coverage::Offset>(random() % 6)};
  };
  const auto first_within = [](const Ranges& runs, coverage::Range window) {
    for (const coverage::Range run : runs) {
      const coverage::Range both{std::max(run.start, window.start), std::min(run.end, window.end)};
      if (both.start < both.end) return std::optional(both);
    }
    return std::optional<coverage::Range>();
  };
  for (int trial = 0; trial < 100; ++trial) {
    OffsetSet set;
    coverage::ReferenceCoverage reference;
    for (int step = 0; step < 20; ++step) {
      const coverage::Range added = any_range();
      const coverage::Range window = any_range();
      const Ranges covered_before = *reference.covered(key);
      const Ranges gaps_before = *reference.gaps(key, window.end);
      set.add(added);
      ASSERT_TRUE(reference.record(key, added));
      const Ranges covered = *reference.covered(key);
      const Ranges gaps = *reference.gaps(key, window.end);
      ASSERT_TRUE(set.has_runs(covered));
      ASSERT_TRUE(set.has_gaps(gaps, window.end));
      ASSERT_EQ(set.has_runs(covered_before), covered_before == covered);
      ASSERT_EQ(set.has_gaps(gaps_before, window.end), gaps_before == gaps);
      ASSERT_EQ(set.first_present(window), first_within(covered, window));
      ASSERT_EQ(set.first_missing(window), first_within(gaps, window));
    }
  }
}

TEST(OffsetSet, LosesItsTail) {
  OffsetSet set;
  for (const coverage::Range range : Ranges{{0, 2}, {4, 8}, {9, 12}}) set.add(range);
  set.remove_from(6);
  EXPECT_TRUE(set.has_runs(Ranges{{0, 2}, {4, 6}}));
  set.remove_from(4);
  EXPECT_TRUE(set.has_runs(Ranges{{0, 2}}));
}

/// [0, 8) is written, [0, 2) is recorded, and the record of [4, 6) was reported failed.
class Ledger : public testing::Test {
 protected:
  void SetUp() override {
    ledger.written(key, {3, 8});
    ledger.written(key, {0, 3});
    EXPECT_HOLDS(ledger.recording(key, {0, 2}));
    ledger.recorded(key, {0, 2});
    EXPECT_HOLDS(ledger.recording(key, {4, 6}));
  }

  CoverageLedger ledger;
};

TEST_F(Ledger, CoveredMeansDurablyWritten) {
  EXPECT_EQ(told(ledger.recording(key, {7, 9})),
            "false coverage: [8, 9) of s/t/0 is durably written before it is recorded; "
            "[7, 9) was recorded without it");
  EXPECT_EQ(cause_of(ledger.recording({"s", "t", 1}, {0, 1})), cause::false_coverage);
  EXPECT_EQ(cause_of(ledger.saw_covered(key, Ranges{{0, 3}})), cause::false_coverage);
  EXPECT_EQ(cause_of(ledger.saw_gaps(key, 8, Ranges{{2, 4}})), cause::false_coverage);
  EXPECT_HOLDS(ledger.sink_holds(key, Ranges{{0, 6}}));
  EXPECT_EQ(told(ledger.sink_holds(key, Ranges{{0, 5}})),
            "false coverage: [5, 6) of s/t/0, which was recorded, is in the sink; it is not");
}

TEST_F(Ledger, AFailedRecordMayShowButThenStays) {
  EXPECT_HOLDS(ledger.saw_covered(key, Ranges{{0, 2}}));
  EXPECT_HOLDS(ledger.saw_gaps(key, 8, Ranges{{2, 4}, {6, 8}}));
  EXPECT_EQ(told(ledger.saw_covered(key, Ranges{{0, 2}})),
            "coverage lost: [4, 6) of s/t/0 stays covered; it is a gap");
  EXPECT_EQ(cause_of(ledger.saw_gaps(key, 2, Ranges{{1, 2}})), cause::coverage_lost);
}

TEST_F(Ledger, GapsCloseInTheEnd) {
  EXPECT_EQ(
      told(ledger.check_closed(key, 8)),
      "gap never closed: [2, 8) of s/t/0 is covered in the end; it is written but not recorded");
  EXPECT_EQ(cause_of(ledger.check_closed({"other", "t", 0}, 1)), cause::gap_open);
  EXPECT_HOLDS(ledger.recording(key, {2, 8}));
  ledger.recorded(key, {2, 8});
  EXPECT_HOLDS(ledger.check_closed(key, 8));
}

constexpr const char* reset = R"({"op":"reset","component":"coverage"})";
constexpr const char* gaps = R"({"op":"gaps","sink":"","topic":"t","partition":-1,"up_to":5})";

TEST(CoverageSubjects, AnswerEachOpAndRefuseTheRest) {
  const std::vector<Exchange> exchanges{
      {reset, R"({"ok":null})"},
      {R"({"op":"record","sink":"","topic":"t","partition":-1,"start":3,"end":9223372036854775807})",
       R"({"ok":null})"},
      {R"({"op":"record","sink":"","topic":"t","partition":-1,"start":-1,"end":2})",
       R"({"err":"InvalidSpan"})"},
      {R"({"op":"covered","sink":"","topic":"t","partition":-1})",
       R"({"ok":[[3,9223372036854775807]]})"},
      {gaps, R"({"ok":[[0,3]]})"},
      {reset, R"({"ok":null})"},
      {gaps, R"({"ok":[[0,5]]})"}};
  for (const auto make : {coverage_subject, coverage_sqlite_subject, coverage_reference_subject}) {
    expect_conversation(*make(), exchanges,
                        {R"({"op":"restart"})", R"({"op":"covered","sink":"","topic":""})",
                         R"({"op":"covered","sink":"","topic":"","partition":2147483648})"});
  }
}

TEST(CoverageSubjects, TakeAUsersStore) {
  struct Unreadable : coverage::CoverageWrapper {
    Unreadable() : CoverageWrapper(std::make_shared<coverage::InMemoryCoverage>()) {}
    [[nodiscard]] Result<Ranges, coverage::Error> covered(
        const coverage::Key& /*key*/) const override {
      return fail(coverage::Error{coverage::Error::Kind::backend, "down"});
    }
  };
  const auto subject = coverage_subject_for<Unreadable>();
  ask(*subject, reset);
  EXPECT_EQ(ask(*subject, gaps).dump(), R"({"err":"Backend","message":"down"})");
}

}  // namespace
}  // namespace derail::laws

#include <derail/model/broker/witness.hpp>

#include "model/broker/support.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <limits>

// A journal with a witness, on files of limited size, and with numbering that starts high.
namespace derail::broker::test {
namespace {

struct MemoryWitness : Witness {
  FileResult<Extent> load() override { return extent; }
  FileResult<void> raise(Extent to) override {
    if (is_down) return fail(std::make_error_code(std::errc::io_error));
    extent = {std::max(extent.pruned, to.pruned), std::max(extent.last, to.last)};
    return {};
  }

  Extent extent;
  bool is_down = false;
};

struct SmallFiles : ForwardingFiles {
  explicit SmallFiles(MemoryFiles& files) : ForwardingFiles(files), contents(files.contents()) {}

  FileResult<void> append(std::string_view name, std::string_view bytes) override {
    if (contents.at(std::string(name)).size() + bytes.size() > limit) {
      return fail(std::make_error_code(std::errc::file_too_large));
    }
    return ForwardingFiles::append(name, bytes);
  }

  MemoryFiles::Contents& contents;
  std::size_t limit = std::numeric_limits<std::size_t>::max();
};

struct JournalLimits : testing::Test, Site {
  Outcome<std::unique_ptr<Journal>> open() { return open_journal(config, small, clock()); }

  std::unique_ptr<Journal> with(std::initializer_list<std::string_view> ids) {
    auto journal = must(open());
    for (const std::string_view id : ids) must(journal->append(event(id)));
    return journal;
  }

  MemoryWitness witness;
  SmallFiles small{files};
  JournalConfig config{.segment_bytes = 300, .witness = &witness};
};

TEST_F(JournalLimits, NoCutOrLostFileGoesUnnoticedByAWitness) {
  with({"a", "b", "c", "d", "e", "f"});
  const MemoryFiles::Contents whole = files.contents();
  ASSERT_EQ(whole.size(), 3U);
  for (const auto& [name, bytes] : whole) {
    for (const std::size_t size : {std::size_t{0}, bytes.size() / 2, bytes.size() - 1}) {
      files.contents().at(name).resize(size);
      const MemoryFiles::Contents cut = files.contents();
      EXPECT_EQ(verdict(open()), "Corrupt") << name << " cut to " << size;
      EXPECT_TRUE(files.contents() == cut);
      files.contents() = whole;
    }
    files.contents().erase(name);
    EXPECT_EQ(verdict(open()), "Corrupt") << name;
    files.contents() = whole;
  }
  files.contents().clear();
  EXPECT_EQ(error_of(open()).detail, "records 1 to 6 were written, and are gone");
}

TEST_F(JournalLimits, AWitnessAdoptsAPrunedJournalAndAllowsATornTail) {
  config = {.segment_bytes = 1, .keep_bytes = 1};
  EXPECT_EQ(must(with({"a", "b"})->prune()), 1U);
  config.witness = &witness;
  EXPECT_EQ(must(with({"c"})->prune()), 1U);
  EXPECT_EQ(witness.extent, (Extent{{2}, {3}}));
  files.contents().begin()->second += "torn";
  EXPECT_EQ(replay_all(*with({"d"})), "c@3 d@5 -> 5");
}

TEST_F(JournalLimits, NothingIsServedOrPrunedBehindTheBackOfTheWitness) {
  config.keep_bytes = 1;
  const auto journal = with({"a", "b"});
  witness.is_down = true;
  EXPECT_TRUE(error_of(journal->append(event("c"))).outcome_unknown);
  EXPECT_EQ(replay_all(*journal), "JournalRead");
  EXPECT_EQ(verdict(journal->prune()), "JournalWrite");
  EXPECT_EQ(verdict(open()), "JournalWrite");
  witness.is_down = false;
  EXPECT_EQ(replay_all(*journal), "a@1 b@2 c@3 -> 3");
}

TEST_F(JournalLimits, AFullFileStartsASegmentAndOnlyAnEventThatFitsNoneIsTooLarge) {
  small.limit = 250;
  const auto journal = with({"a", "b"});
  EXPECT_EQ(files.contents().size(), 2U);
  const Error error = error_of(journal->append(event(std::string(100, 'x'))));
  EXPECT_TRUE(error.too_large);
  EXPECT_FALSE(error.outcome_unknown);
  EXPECT_EQ(replay_all(*with({"c"})), "a@1 b@2 c@3 -> 3");
}

TEST_F(JournalLimits, OnlyANewJournalStartsWhereItIsTold) {
  config.start_after = {4'294'967'295};
  config.block_bytes = 1;
  files.contents()["00000000004294967296.journal"] = "torn";
  with({"a", "b"});
  config.start_after = {7};
  EXPECT_EQ(replay_all(*with({})), "a@4294967297 b@4294967298 -> 4294967298");
}

}  // namespace
}  // namespace derail::broker::test

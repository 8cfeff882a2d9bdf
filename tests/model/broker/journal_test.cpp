#include <derail/model/broker/internal/hash.hpp>
#include <derail/model/broker/internal/journal_format.hpp>
#include <derail/model/broker/internal/packed.hpp>

#include "model/broker/support.hpp"

#include <fmt/format.h>
#include <gtest/gtest.h>

namespace derail::broker::test {
namespace {

std::string name(std::uint64_t first) { return internal::segment_name({first}); }

struct Metered : ForwardingFiles {
  using ForwardingFiles::ForwardingFiles;
  FileResult<std::string> read(std::string_view file, std::uint64_t offset,
                               std::size_t size) override {
    bytes += size;
    return ForwardingFiles::read(file, offset, size);
  }
  std::size_t bytes = 0;
};

struct JournalTest : testing::Test, Site {
  Outcome<std::unique_ptr<Journal>> open() { return open_journal(config, files, clock()); }

  void reopen() { journal = must(open()); }

  void append(std::initializer_list<std::string_view> ids) {
    if (!journal) reopen();
    for (const std::string_view id : ids) must(journal->append(event(id)));
  }

  /// The first sequence of each segment.
  std::string segments() {
    std::string firsts;
    for (const auto& file : files.contents()) {
      firsts += to_string(internal::first_sequence_in(file.first).value()) + " ";
    }
    return firsts;
  }

  void expect_corrupt() {
    const MemoryFiles::Contents before = files.contents();
    EXPECT_EQ(verdict(open()), "Corrupt");
    EXPECT_TRUE(files.contents() == before);
  }

  static std::size_t record_size() { return internal::header_size + event("a").bytes().size(); }

  JournalConfig config;
  std::unique_ptr<Journal> journal;
};

TEST_F(JournalTest, RefusesZeroSettings) {
  for (const JournalConfig& zero :
       {JournalConfig{.segment_bytes = 0}, JournalConfig{.segment_age = 0s},
        JournalConfig{.keep_age = 0s}, JournalConfig{.keep_bytes = 0}}) {
    config = zero;
    EXPECT_EQ(verdict(open()), "InvalidConfig");
  }
}

TEST_F(JournalTest, WritesTheDocumentedBytes) {
  now += 5999ms;
  append({"a"});
  const std::string& bytes = files.contents().at("00000000000000000001.journal");
  EXPECT_EQ(bytes.substr(4, 8), std::string("\1\0\1\0\x96\0\0\0", 8));
  EXPECT_EQ(bytes.substr(16, 16), std::string("\1\0\0\0\0\0\0\0\5\0\0\0\0\0\0\0", 16));
  EXPECT_EQ(bytes.substr(64, 19), "order.created1.0.0a");
  // Any change to this is a new version of the format.
  EXPECT_EQ(internal::hash(bytes), 8132058897209364907U);
}

TEST_F(JournalTest, RollsBySizeByWholeSecondsAndOnOpening) {
  config = {.segment_bytes = 3 * record_size(), .segment_age = 2s};
  now -= 1ms;
  append({"a", "b", "c", "d"});
  now += 1000ms;
  append({"e"});
  now += 1ms;
  append({"f"});
  reopen();
  append({"g"});
  EXPECT_EQ(segments(), "1 4 6 7 ");
  EXPECT_EQ(show(journal->replay({2}, 4, {})), "c@3 d@4 e@5 f@6 -> 6");
}

TEST_F(JournalTest, ARevocationHidesItsEventForGood) {
  append({"a", "b", "c"});
  must(journal->revoke({1}));
  must(journal->revoke({3}));
  EXPECT_EQ(verdict(journal->revoke({6})), "InvalidCursor");
  reopen();
  EXPECT_EQ(replay_all(*journal), "b@2 -> 2");
  EXPECT_TRUE(must(journal->first_of(created)) == Cursor{2});
  EXPECT_FALSE(must(journal->first_of(shipped)));
  EXPECT_EQ(journal->last().value, 5U);
}

TEST_F(JournalTest, PrunesByAgeThenSizeButNeverTheLastRecord) {
  config = {.segment_bytes = 1, .keep_age = 5s, .keep_bytes = 3 * record_size()};
  append({"a", "b", "c", "d"});
  now += 5999ms;
  EXPECT_EQ(must(journal->prune()), 1U);
  now += 1ms;
  EXPECT_EQ(must(journal->prune()), 2U);
  reopen();
  EXPECT_EQ(show(journal->replay({0}, 1, {})), "CursorExpired 3");
  append({"e"});
  EXPECT_EQ(replay_all(*journal), "d@4 e@5 -> 5");
}

TEST_F(JournalTest, ReplayReadsOnlyNearWhatItReturns) {
  Metered metered(files);
  journal = must(open_journal(config, metered, clock()));
  const std::string large(100'000, 'x');
  for (int i = 1; i <= 500; ++i) append({i % 100 == 0 ? large : std::to_string(i)});
  for (std::uint64_t i = 1; i <= 500; ++i) {
    if (i % 100 == 0) continue;
    metered.bytes = 0;
    EXPECT_EQ(must(journal->replay({i - 1}, 1, {})).events.at(0).event.id(), std::to_string(i));
    EXPECT_LE(metered.bytes, 4096U);
  }
}

TEST_F(JournalTest, ReplayOfATypePassesOverOtherBlocksUnread) {
  Metered metered(files);
  journal = must(open_journal(config, metered, clock()));
  for (int i = 1; i <= 500; ++i) {
    must(journal->append(event(std::to_string(i), i % 200 == 0 ? shipped : created)));
  }
  must(journal->revoke({500}));
  EXPECT_EQ(show(journal->replay({0}, 2, {shipped})), "200@200 400@400 -> 400");
  EXPECT_EQ(show(journal->replay({200}, 2, {shipped})), "400@400 -> 499");
  EXPECT_LE(metered.bytes, 3 * 4096U);

  metered.bytes = 0;
  EXPECT_EQ(show(journal->replay({400}, 1, {shipped})), "-> 499");
  EXPECT_EQ(show(journal->replay({500}, 1, {shipped})), "-> 500");
  EXPECT_EQ(show(journal->replay({900}, 1, {shipped})), "-> 900");
  EXPECT_EQ(metered.bytes, 0U);
}

TEST_F(JournalTest, FindsEachTypeAsPruningTakesItAndItReturns) {
  config = {.segment_bytes = 1, .keep_bytes = 5 * record_size()};
  reopen();
  const std::string_view letters = "ssssssccccccsccscccccssc";
  for (std::size_t count = 1; count <= letters.size(); ++count) {
    must(journal->append(event("a", letters[count - 1] == 's' ? shipped : created)));
    must(journal->prune());
    const std::size_t first = letters.find('s', journal->oldest().value);
    EXPECT_EQ(must(journal->first_of(shipped)).value_or(Cursor{0}).value,
              first < count ? first + 1 : 0)
        << count;
  }
}

TEST_F(JournalTest, CutsOffATailTornAtAnyByte) {
  append({"a", "b"});
  const std::string whole = files.contents().at(name(1));
  for (std::size_t kept = 0; kept < whole.size(); ++kept) {
    const std::size_t write_end = kept < record_size() ? record_size() : whole.size();
    // The file may end at the tear, or go on in zeros or in other bytes.
    for (const std::string& rest : {std::string(), std::string(write_end - kept, '\0'),
                                    std::string(write_end - kept, '\xa5')}) {
      files.contents() = {{name(1), whole.substr(0, kept) + rest}};
      reopen();
      append({"c"});
      reopen();
      const std::uint64_t torn = kept < record_size() ? 1 : 2;
      const Cursor last = journal->last();
      ASSERT_EQ(replay_all(*journal),
                fmt::format("{0}c@{1} -> {1}", torn == 1 ? "" : "a@1 ", last.value))
          << kept;
      // An end with no trace of the write cannot have been acknowledged.
      const bool is_gone = kept % record_size() == 0 && rest.empty();
      ASSERT_EQ(journal->gaps(),
                (is_gone ? std::vector<Gap>{} : std::vector<Gap>{{{torn}, {last.value - 1}}}));
      ASSERT_EQ(last.value > torn, !is_gone);
    }
  }
}

TEST_F(JournalTest, CutsOffATailThatLostOnlyItsStart) {
  append({"a", "b"});
  files.contents().at(name(1)).replace(record_size(), 40, 40, '\0');
  reopen();
  EXPECT_EQ(replay_all(*journal), "a@1 -> 1");
}

TEST_F(JournalTest, AFlippedBitInTheLastRecordIsReportedAndCostsOnlyItsCursor) {
  append({"a", "b"});
  const MemoryFiles::Contents whole = files.contents();
  for (std::size_t at = record_size(); at < 2 * record_size(); ++at) {
    files.contents() = whole;
    files.contents().at(name(1))[at] ^= 0x04;
    reopen();
    reopen();
    ASSERT_EQ(journal->gaps(), (std::vector<Gap>{{{2}, {2}}})) << at;
    EXPECT_EQ(replay_all(*journal), "a@1 -> 1");
    append({"c"});
    reopen();
    ASSERT_EQ(replay_all(*journal), "a@1 c@3 -> 3") << at;
    EXPECT_EQ(show(journal->replay({2}, 1, {created})), "c@3 -> 3");
  }
}

TEST_F(JournalTest, ABlankedEndGivesUpEveryCursorThatItCanHaveHeld) {
  append({"a"});
  for (int i = 0; i < 5; ++i) must(journal->revoke({1}));
  std::string& bytes = files.contents().at(name(1));
  std::fill(bytes.begin() + static_cast<std::ptrdiff_t>(record_size()), bytes.end(), '\0');
  reopen();
  EXPECT_EQ(journal->gaps(), (std::vector<Gap>{{{2}, {6}}}));
  EXPECT_EQ(must(journal->append(event("b"))).value, 7U);
}

TEST_F(JournalTest, APieceOfAnEarlierRecordCostsNoCursor) {
  append({"a"});
  std::string& bytes = files.contents().at(name(1));
  bytes += bytes.substr(0, bytes.size() / 2);
  reopen();
  EXPECT_EQ(must(journal->append(event("b"))).value, 2U);
}

TEST_F(JournalTest, ABrokerAuditsACutUntilARecordFollowsIt) {
  settings.durable = true;
  start();
  publish({"a", "b"});
  files.contents().at(name(1)).back() ^= 1;
  start();
  publish({"c"});
  start();
  const std::vector<AuditEntry> rows = audit.rows().latest;
  ASSERT_EQ(rows.size(), 1U);
  EXPECT_EQ(rows[0].kind + " " + rows[0].id, "journal_tail_cut 2-2");
  EXPECT_EQ(poll(subscribe()), "a@1 c@3 -> 3");
}

TEST_F(JournalTest, AGapGoesOnceTheSegmentAfterItIsPruned) {
  config = {.segment_bytes = 1, .keep_bytes = 1};
  append({"a", "b"});
  files.contents().at(name(2)).pop_back();
  reopen();
  append({"c"});
  must(journal->prune());
  reopen();
  EXPECT_EQ(show(journal->replay({1}, 9, {})), "c@3 -> 3");
  append({"d"});
  must(journal->prune());
  reopen();
  EXPECT_TRUE(journal->gaps().empty());
  EXPECT_EQ(segments(), "4 ");
}

TEST_F(JournalTest, AGapExcusesNoOtherMissingRecord) {
  config.segment_bytes = 1;
  append({"a", "b", "c"});
  files.contents().at(name(3)).pop_back();
  reopen();
  files.contents().erase(name(2));
  expect_corrupt();
}

TEST_F(JournalTest, DamageToAnyByteBeforeTheLastRecordIsCorrupt) {
  append({"a"});
  reopen();
  append({"b", "c"});
  for (auto& file : files.contents()) {
    for (std::size_t i = 0; i < record_size(); ++i) {
      SCOPED_TRACE(file.first + " byte " + std::to_string(i));
      file.second[i] ^= 0x10;
      expect_corrupt();
      EXPECT_EQ(replay_all(*journal), "JournalRead");
      file.second[i] ^= 0x10;
    }
  }
}

TEST_F(JournalTest, ATornSegmentThatIsNotTheNewestIsCorrupt) {
  config.segment_bytes = 1;
  append({"a", "b"});
  files.contents().at(name(1)).pop_back();
  EXPECT_EQ(to_string(error_of(open())),
            "Corrupt: 00000000000000000001.journal at byte 0: record 1 is damaged");
  EXPECT_EQ(replay_all(*journal), "JournalRead");
}

TEST_F(JournalTest, ARepeatedRecordIsCorrupt) {
  append({"a"});
  std::string& bytes = files.contents().at(name(1));
  bytes += std::string(bytes);
  expect_corrupt();
}

TEST_F(JournalTest, AMissingSegmentIsCorrupt) {
  config.segment_bytes = 1;
  append({"a", "b", "c"});
  files.contents().erase(name(2));
  expect_corrupt();
}

TEST_F(JournalTest, NumberingNeverRestartsWhenTheOnlyRecordIsLost) {
  config = {.segment_bytes = 1, .keep_bytes = 1};
  append({"a", "b"});
  must(journal->prune());
  files.contents().at(name(2)).pop_back();
  expect_corrupt();
}

TEST_F(JournalTest, DeletesRecordlessSegmentsAndLeavesOtherFiles) {
  append({"a"});
  files.contents().insert({{name(2), ""}, {"notes.txt", ""}, {"3.journal", "x"}});
  reopen();
  EXPECT_FALSE(files.contents().contains(name(2)));
  EXPECT_EQ(files.contents().size(), 3U);
}

TEST_F(JournalTest, ARecordFromANewerVersionSaysSoAndIsKept) {
  append({"a"});
  std::string& bytes = files.contents().at(name(1));
  bytes[4] = 2;
  internal::store(bytes.data(), static_cast<std::uint32_t>(internal::hash(bytes.substr(4, 28))));
  EXPECT_EQ(to_string(error_of(open())),
            "NewerFormat: 00000000000000000001.journal is in a format newer than version 1, the "
            "latest that this program reads");
  EXPECT_EQ(files.contents().at(name(1)).size(), record_size());
}

}  // namespace
}  // namespace derail::broker::test

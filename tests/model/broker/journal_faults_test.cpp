#include "model/broker/support.hpp"

#include <gtest/gtest.h>

#include <map>
#include <set>

// One workload, with each of its file calls in turn failing or cut short by a crash.
namespace derail::broker::test {
namespace {

struct Crash {};

enum class Fault { refused, done_but_failed, crash };

/// What a power cut does to all that was not synced.
enum class Loss { everything, bytes, half_the_bytes, all_but_the_last_entry, nothing };

class FragileFiles final : public ForwardingFiles {
 public:
  explicit FragileFiles(MemoryFiles& files) : ForwardingFiles(files), files_(files.contents()) {}

  /// The changes numbered `first` to `last`, counting from now, go wrong.
  void plan(Fault fault, int first, int last) {
    fault_ = fault;
    first_ = first;
    last_ = last;
    calls_ = 0;
  }
  void heal() { plan(fault_, 0, 0); }
  bool has_struck() const { return calls_ >= first_; }

  FileResult<void> create(std::string_view name) override {
    return change([&] {
      note_entry(name);
      synced_bytes_[std::string(name)].clear();
      return ForwardingFiles::create(name);
    });
  }
  FileResult<void> remove(std::string_view name) override {
    return change([&] {
      note_entry(name);
      return ForwardingFiles::remove(name);
    });
  }
  FileResult<void> append(std::string_view name, std::string_view bytes) override {
    return change([&] { return ForwardingFiles::append(name, bytes); });
  }
  FileResult<void> truncate(std::string_view name, std::uint64_t size) override {
    return change([&] { return ForwardingFiles::truncate(name, size); });
  }
  FileResult<void> sync(std::string_view name) override {
    return change([&] {
      synced_bytes_[std::string(name)] = files_.at(std::string(name));
      return ForwardingFiles::sync(name);
    });
  }
  FileResult<void> sync_directory() override {
    return change([&] {
      unsynced_entries_.clear();
      return ForwardingFiles::sync_directory();
    });
  }

  void cut_power(Loss loss) {
    if (loss == Loss::all_but_the_last_entry) unsynced_entries_.erase(last_entry_);
    if (loss == Loss::everything || loss == Loss::all_but_the_last_entry) {
      for (const auto& [name, existed] : unsynced_entries_) {
        files_.erase(name);
        if (existed) files_[name] = synced_bytes_[name];
      }
    }
    for (auto& [name, bytes] : files_) {
      std::string& synced = synced_bytes_[name];
      if (loss == Loss::half_the_bytes && bytes.size() > synced.size()) {
        bytes.resize((bytes.size() + synced.size()) / 2);
      } else if (loss != Loss::nothing) {
        bytes = synced;
      }
      synced = bytes;
    }
    unsynced_entries_.clear();
  }

 private:
  template <class Effect>
  FileResult<void> change(Effect effect) {
    ++calls_;
    const bool strikes = calls_ >= first_ && calls_ <= last_;
    if (strikes && fault_ == Fault::crash) throw Crash{};
    FileResult<void> result;
    if (!strikes || fault_ == Fault::done_but_failed) result = effect();
    if (strikes) return fail(std::make_error_code(std::errc::io_error));
    return result;
  }

  void note_entry(std::string_view name) {
    last_entry_ = name;
    unsynced_entries_.try_emplace(last_entry_, files_.contains(name));
  }

  MemoryFiles::Contents& files_;
  std::map<std::string, std::string> synced_bytes_;
  /// Whether each name existed when the directory was last synced.
  std::map<std::string, bool> unsynced_entries_;
  std::string last_entry_;
  Fault fault_ = Fault::refused;
  int first_ = 0;
  int last_ = 0;
  int calls_ = 0;
};

/// Runs the workload, and remembers what the journal promised.
class Trial {
 public:
  FragileFiles& disk() { return disk_; }

  void open() {
    journal_.reset();
    const JournalConfig config{.segment_bytes = 300, .keep_bytes = 700};
    if (auto opened = open_journal(config, disk_, [] { return Instant{}; })) {
      journal_ = std::move(*opened);
    }
  }

  void work() {
    try {
      open();
      for (int step = 1; step <= 9; ++step) {
        if (!journal_ || step == 4) open();
        if (!journal_) continue;
        append();
        if (step == 8) prune();
      }
    } catch (const Crash&) {
      journal_.reset();
    }
  }

  void append() {
    const std::string id = std::to_string(++attempts_);
    const Cursor due{journal_->last().value + 1};
    const auto sequence = journal_->append(event(id));
    if (sequence) {
      EXPECT_TRUE(*sequence == due);
      EXPECT_TRUE(acknowledged_.emplace(sequence->value, id).second);
    } else if (!sequence.error().outcome_unknown) {
      refused_.insert(id);
    }
  }

  /// What is served now counts as acknowledged from here on.
  void expect_promises_kept() {
    ASSERT_TRUE(journal_);
    std::map<std::uint64_t, std::string> served;
    for (const Delivery& each : must(journal_->replay(journal_->oldest(), all_rows, {})).events) {
      EXPECT_FALSE(refused_.contains(std::string(each.event.id()))) << each.event.id();
      served.emplace(each.cursor.value, each.event.id());
    }
    acknowledged_.insert(served.begin(), served.end());
    for (const auto& [sequence, id] : acknowledged_) {
      if (sequence <= may_be_pruned_) continue;
      EXPECT_EQ(served[sequence], id);
    }
  }

 private:
  void prune() {
    may_be_pruned_ = journal_->last().value - 2;
    const auto deleted = journal_->prune();
    EXPECT_TRUE(deleted ? *deleted >= 1 : deleted.error().kind == ErrorKind::journal_write);
  }

  MemoryFiles files_;
  FragileFiles disk_{files_};
  std::unique_ptr<Journal> journal_;
  int attempts_ = 0;
  std::map<std::uint64_t, std::string> acknowledged_;
  std::set<std::string> refused_;
  std::uint64_t may_be_pruned_ = 0;
};

/// Runs `finish` after the workload, for each place that `length` faults in a row can start.
template <class Finish>
void at_every_call(Fault fault, int length, Finish finish) {
  for (const Loss loss : {Loss::everything, Loss::bytes, Loss::half_the_bytes,
                          Loss::all_but_the_last_entry, Loss::nothing}) {
    int call = 1;
    for (bool struck = true; struck && !testing::Test::HasFailure(); ++call) {
      SCOPED_TRACE(testing::Message() << "call " << call << ", loss " << static_cast<int>(loss));
      Trial trial;
      trial.disk().plan(fault, call, call + length - 1);
      trial.work();
      struck = trial.disk().has_struck();
      trial.disk().heal();
      finish(trial, loss);
    }
    EXPECT_GT(call, 30);
  }
}

void recover_from_power_cut(Trial& trial, Loss loss) {
  trial.disk().cut_power(loss);
  trial.open();
  trial.expect_promises_kept();
}

TEST(JournalFaults, APowerCutAtAnyCallLosesNothingAcknowledged) {
  at_every_call(Fault::crash, 1, recover_from_power_cut);
}

TEST(JournalFaults, WhatIsServedAfterAKillSurvivesALaterPowerCut) {
  at_every_call(Fault::crash, 1, [](Trial& trial, Loss loss) {
    trial.open();
    trial.expect_promises_kept();
    recover_from_power_cut(trial, loss);
  });
}

TEST(JournalFaults, ARefusedEventNeverAppears) {
  for (const Fault fault : {Fault::refused, Fault::done_but_failed}) {
    for (const int length : {1, 3}) at_every_call(fault, length, recover_from_power_cut);
  }
}

TEST(JournalFaults, ACutCursorStaysGivenUpWhereverOpeningIsInterrupted) {
  for (const Loss loss : {Loss::everything, Loss::all_but_the_last_entry, Loss::nothing}) {
    bool struck = true;
    for (int call = 1; struck; ++call) {
      MemoryFiles files;
      FragileFiles disk(files);
      const auto open = [&] { return open_journal({}, disk, [] { return Instant{}; }); };
      const auto first = must(open());
      must(first->append(event("a")));
      must(first->append(event("b")));
      auto& [name, bytes] = *files.contents().begin();
      bytes.back() ^= 1;
      ASSERT_TRUE(disk.sync(name));

      disk.plan(Fault::done_but_failed, call, call);
      struck = !open();
      disk.heal();
      disk.cut_power(loss);
      EXPECT_EQ(must(must(open())->append(event("c"))).value, 3U) << call;
    }
  }
}

TEST(JournalFaults, AWriteThatCannotBeUndoneIsInDoubtUntilItIs) {
  MemoryFiles files;
  FragileFiles disk(files);
  const auto journal = must(open_journal({}, disk, [] { return Instant{}; }));
  must(journal->append(event("a")));

  disk.plan(Fault::refused, 2, 4);
  const Error in_doubt = error_of(journal->append(event("b")));
  EXPECT_EQ(to_string(in_doubt),
            "JournalWrite: cannot write 00000000000000000001.journal: Input/output error");
  EXPECT_TRUE(in_doubt.outcome_unknown);
  EXPECT_FALSE(error_of(journal->append(event("c"))).outcome_unknown);
  EXPECT_EQ(replay_all(*journal), "a@1 -> 1");

  must(journal->append(event("d")));
  EXPECT_EQ(replay_all(*must(open_journal({}, files, wall_clock))), "a@1 d@2 -> 2");
}

TEST(JournalFaults, AFailedRollLeavesTheOldSegmentActive) {
  Site site;
  FragileFiles disk(site.files);
  const auto journal = must(open_journal({.segment_age = 1s}, disk, site.clock()));
  must(journal->append(event("a")));
  site.now += 1s;
  disk.plan(Fault::done_but_failed, 2, 2);
  EXPECT_EQ(verdict(journal->append(event("b"))), "JournalWrite");
  site.now -= 1s;
  must(journal->append(event("c")));
  EXPECT_EQ(site.files.contents().size(), 1U);
  EXPECT_EQ(replay_all(*journal), "a@1 c@2 -> 2");
}

}  // namespace
}  // namespace derail::broker::test

// Our durable components on the simulated disk: none may lose what it acknowledged.

#include <derail/laws/storage/disk_files.hpp>
#include <derail/model/broker/journal.hpp>
#include <derail/model/coverage/sqlite.hpp>
#include <derail/model/projector/sqlite.hpp>
#include <derail/model/sqlite/database.hpp>

#include "sim/disk/runs.hpp"

#include <gmock/gmock.h>

#include <set>

namespace derail::testing {
namespace {

using ::testing::HasSubstr;
using Ids = std::set<int>;

struct Ledger {
  Ids acknowledged, refused;
  int finished = 0;
};

enum class Answer { acknowledged, refused, unknown };

Answer answer_of(bool succeeded) { return succeeded ? Answer::acknowledged : Answer::unknown; }

// A Subject opens a component in its constructor, and is false if that failed. It stores ids
// with `add`, and `ids` reads them back.
template <class Subject>
void exercise(Node& self, int lane, bool sync, Kept<Ledger> ledger, Law law) {
  std::optional<Subject> subject;
  const auto open = [&] {
    // NOLINTNEXTLINE(performance-unnecessary-copy-initialization): others add to it meanwhile
    const Ledger before = *ledger;
    subject.emplace(self, sync);
    const std::optional<Ids> found = *subject ? subject->ids() : std::nullopt;
    if (!found) return false;
    for (const int id : before.acknowledged) {
      if (!found->contains(id)) law.fail("lost", std::to_string(id), "nothing");
    }
    for (const int id : before.refused) {
      if (found->contains(id)) law.fail("refused, but there", "nothing", std::to_string(id));
    }
    // Whoever reads an id may act on it, so it must stay.
    ledger->acknowledged.insert(found->begin(), found->end());
    return true;
  };
  while (!open()) self.sleep(20ms);
  for (const int number : self.operations("add", 12)) {
    const int id = 2 * number + lane;
    const Answer answer = subject->add(id);
    if (answer == Answer::acknowledged) ledger->acknowledged.insert(id);
    if (answer == Answer::refused) ledger->refused.insert(id);
    // Many programs exit on an error of the disk, which leaves the next process to recover.
    if (answer != Answer::acknowledged && self.choose("exit", 2) == 1) self.restart(1ms);
  }
  while (!self.healed() || !open()) self.sleep(200ms);
  ++ledger->finished;
}

template <class Subject>
Setup world_of(int nodes, bool sync = true) {
  return [=](World& world) {
    world.fault_phase(100ms, 800ms);
    const Disk disk = world.disk("data");
    const auto ledger = world.keep<Ledger>();
    const Law law = world.always("answers hold");
    for (int lane = 0; lane < nodes; ++lane) {
      disk.mount(
          world.add_node(fmt::format("node{}", lane), exercise<Subject>, lane, sync, ledger, law));
    }
    world.eventually("it opens again", [=] { return ledger->finished == nodes; });
  };
}

class Journal {
 public:
  Journal(Node& self, bool sync) : files_(self.disk(), "journal"), unsynced_(files_) {
    broker::Files& files = sync ? static_cast<broker::Files&>(files_) : unsynced_;
    journal_ = open_journal({.segment_bytes = 300}, files, [] {
                 return broker::Instant{};
               }).value_or(nullptr);
  }
  explicit operator bool() const { return journal_ != nullptr; }

  Answer add(int id) {
    const std::string name = std::to_string(id);
    const std::string data(static_cast<std::size_t>(id % 5) * 300, 'x');
    const auto appended = journal_->append(broker::Event({.id = name, .type = "t", .data = data}));
    return appended || appended.error().outcome_unknown ? answer_of(appended.has_value())
                                                        : Answer::refused;
  }
  std::optional<Ids> ids() {
    const auto batch = journal_->replay({}, 1000, {.type = "t"});
    if (!batch) return std::nullopt;
    Ids found;
    for (const auto& delivery : batch->events) found.insert(stoi(std::string(delivery.event.id())));
    return found;
  }

 private:
  struct Unsynced : broker::ForwardingFiles {
    using ForwardingFiles::ForwardingFiles;
    broker::FileResult<void> sync_directory() override { return {}; }
  };

  laws::DiskFiles files_;
  Unsynced unsynced_;
  std::unique_ptr<broker::Journal> journal_;
};

template <class Store>
class OnSqlite {
 public:
  OnSqlite(Node& /*self*/, bool sync)
      : store_(Store::open("store.db", {.sync = sync}).value_or(nullptr)) {}
  explicit operator bool() const { return store_ != nullptr; }

 protected:
  std::unique_ptr<Store> store_;
};

struct HotStore : OnSqlite<projector::SqliteHotStore> {
  using OnSqlite::OnSqlite;

  Answer add(int id) {
    return answer_of(store_->put(projector::RowId{id}, {"key", "value"}).has_value());
  }
  std::optional<Ids> ids() {
    const auto rows = store_->read_all();
    if (!rows) return std::nullopt;
    Ids found;
    for (const projector::Row& row : *rows) found.insert(static_cast<int>(row.id));
    return found;
  }
};

struct Feed : OnSqlite<projector::SqliteFeed> {
  using OnSqlite::OnSqlite;

  Answer add(int id) {
    const projector::Row row{{}, {std::to_string(id), "value"}, projector::ChangeSeq{1}};
    return answer_of(store_->apply(row).has_value());
  }
  std::optional<Ids> ids() {
    const auto items = store_->items();
    if (!items) return std::nullopt;
    Ids found;
    for (const auto& item : *items) found.insert(stoi(item.first));
    return found;
  }
};

struct Coverage : OnSqlite<coverage::SqliteCoverage> {
  using OnSqlite::OnSqlite;

  Answer add(int id) { return answer_of(store_->record({}, {id, id + 1}).has_value()); }
  std::optional<Ids> ids() {
    const auto ranges = store_->covered({});
    if (!ranges) return std::nullopt;
    Ids found;
    for (const auto [start, end] : *ranges) {
      for (auto id = start; id < end; ++id) found.insert(static_cast<int>(id));
    }
    return found;
  }
};

/// A table that is checkpointed every few commits, while other nodes read and write it.
class Table {
 public:
  Table(Node& /*self*/, bool sync)
      : database_(sqlite::Database::open("store.db", {"ids", 1, "CREATE TABLE ids (id, padding)"},
                                         {.sync = sync, .busy_timeout = 20ms})) {}
  explicit operator bool() {
    return database_ && database_->query("PRAGMA wal_autocheckpoint = 4");
  }

  Answer add(int id) {
    return answer_of(
        database_->write("INSERT INTO ids VALUES (?1, zeroblob(600))", {id}).has_value());
  }
  std::optional<Ids> ids() {
    Ids found;
    const auto keep = [&](const sqlite::Columns& row) {
      found.insert(static_cast<int>(row.integer(0)));
    };
    return database_->query("SELECT id FROM ids", {}, keep) ? std::optional(found) : std::nullopt;
  }

 private:
  Result<sqlite::Database, sqlite::Error> database_;
};

const Settings failing_disk{{"faults.disk", "3%"}, {"faults.crash", "4"}};

TEST(JournalOnDisk, KeepsItsWord) { expect_sound(world_of<Journal>(1), 1500); }

TEST(JournalOnDisk, KeepsItsWordOnAFailingDisk) {
  expect_sound(world_of<Journal>(1), 500, {{"faults.disk", "15%"}, {"faults.crash", "4"}});
}

TEST(JournalOnDisk, RunsReplay) { expect_replays(world_of<Journal>(1), 30); }

// Some seeds lose a segment in the middle instead, and then the journal will not open.
TEST(JournalOnDisk, LosesEventsIfItsDirectoryIsNeverSynced) {
  EXPECT_THAT(first_failure(world_of<Journal>(1, false), 500, "lost"), HasSubstr("lost"));
}

template <class Subject>
class StoreOnDisk : public ::testing::Test {};
using Stores = ::testing::Types<HotStore, Feed, Coverage, Table>;
TYPED_TEST_SUITE(StoreOnDisk, Stores);

TYPED_TEST(StoreOnDisk, KeepsItsWord) { expect_sound(world_of<TypeParam>(1), 100); }

TYPED_TEST(StoreOnDisk, KeepsItsWordWhenShared) { expect_sound(world_of<TypeParam>(2), 60); }

TYPED_TEST(StoreOnDisk, KeepsItsWordOnAFailingDisk) {
  expect_sound(world_of<TypeParam>(3), 20, failing_disk);
}

TYPED_TEST(StoreOnDisk, LosesWritesWithSyncingOff) {
  EXPECT_NE(first_failure(world_of<TypeParam>(1, false), 500), "");
}

TEST(DiskFiles, ListsOnlyFilesAndRemovesWhatIsGone) {
  replay([](World& world) {
    const Disk disk = world.disk("data");
    disk.put("log/a", "abc");
    disk.put("log/sub/b", "");
    laws::DiskFiles files(disk, "log");
    EXPECT_THAT(files.list().value(), ::testing::ElementsAre(::testing::FieldsAre("a", 3)));
    EXPECT_EQ(files.read("a", 1, 9), "bc");
    EXPECT_TRUE(files.remove("a"));
    EXPECT_TRUE(files.remove("a"));
    EXPECT_EQ(files.append("a", "x").error(), std::errc::no_such_file_or_directory);
  });
}

}  // namespace
}  // namespace derail::testing

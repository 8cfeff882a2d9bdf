#include <derail/model/coverage/sqlite.hpp>
#include <derail/model/projector/sqlite.hpp>
#include <derail/model/sqlite/database.hpp>

#include "model/sqlite/folder.hpp"

#include <gmock/gmock.h>
#include <sqlite3.h>

#include <fstream>
#include <stdexcept>

namespace derail::sqlite {
namespace {

using testing::HasSubstr;

constexpr Schema notes{"notebook", 2, "CREATE TABLE notes (text BLOB NOT NULL)"};

std::string first_value(Database& database, std::string_view sql) {
  std::string value;
  EXPECT_TRUE(database.query(sql, {}, [&](const Columns& row) { value = row.bytes(0); }));
  return value;
}

template <class Opening>
std::string refusal(const Opening& opening) {
  return opening ? "it opened" : opening.error().message;
}

/// The default VFS without shared memory, whose reads, writes and syncs can be made to fail.
class FlakyVfs {
 public:
  static constexpr const char* name = "flaky";

  FlakyVfs() : vfs_(*sqlite3_vfs_find(nullptr)) {
    vfs_.zName = name;
    vfs_.xOpen = open;
    sqlite3_vfs_register(&vfs_, 0);
  }
  FlakyVfs(const FlakyVfs&) = delete;
  FlakyVfs& operator=(const FlakyVfs&) = delete;
  ~FlakyVfs() { sqlite3_vfs_unregister(&vfs_); }

  /// Lets `calls` through and fails the next `failures`.
  static void fail_after(int calls, int failures) {
    calls_left = calls;
    failures_left = failures;
  }
  /// Ends the failures, and says whether any was reached.
  static bool heal() {
    failures_left = 0;
    return std::exchange(calls_left, 0) < 0;
  }

 private:
  static bool fails() { return --calls_left < 0 && failures_left-- > 0; }

  static int open(sqlite3_vfs* /*self*/, const char* path, sqlite3_file* file, int flags,
                  int* flags_out) {
    sqlite3_vfs* real = sqlite3_vfs_find(nullptr);
    const int code = real->xOpen(real, path, file, flags, flags_out);
    if (code != SQLITE_OK) return code;
    // Files differ in how they lock and close, but not in the methods replaced here.
    static const sqlite3_io_methods inner = *file->pMethods;
    static std::map<const sqlite3_io_methods*, sqlite3_io_methods> patched;
    sqlite3_io_methods& methods = patched[file->pMethods] = *file->pMethods;
    methods.iVersion = 1;
    methods.xRead = [](sqlite3_file* self, void* data, int size, sqlite3_int64 at) {
      return fails() ? SQLITE_IOERR_READ : inner.xRead(self, data, size, at);
    };
    methods.xWrite = [](sqlite3_file* self, const void* data, int size, sqlite3_int64 at) {
      return fails() ? SQLITE_FULL : inner.xWrite(self, data, size, at);
    };
    methods.xSync = [](sqlite3_file* /*self*/, int /*flags*/) {
      return fails() ? SQLITE_IOERR_FSYNC : SQLITE_OK;
    };
    file->pMethods = &methods;
    return SQLITE_OK;
  }

  static inline int calls_left = 0;
  static inline int failures_left = 0;
  sqlite3_vfs vfs_;
};

using Databases = InAFolder;

TEST_F(Databases, AreDurableByDefault) {
  Database database = Database::open(path("db"), notes).value();
  EXPECT_EQ(first_value(database, "PRAGMA journal_mode"), "wal");
  EXPECT_EQ(first_value(database, "PRAGMA synchronous"), "3");
  Database hasty = Database::open(path("db"), notes, {.sync = false}).value();
  EXPECT_EQ(first_value(hasty, "PRAGMA synchronous"), "0");
}

TEST_F(Databases, RefuseAnotherVersionOfOneStoreOnly) {
  ASSERT_TRUE(Database::open(path("db"), notes));
  EXPECT_EQ(
      refusal(Database::open(path("db"), {"notebook", 1})),
      path("db") + ": its notebook is from a newer version: format 2, where this program has 1");
  EXPECT_THAT(refusal(Database::open(path("db"), {"notebook", 3})), HasSubstr("an older version"));
  EXPECT_TRUE(projector::SqliteFeed::open(path("db")));
  EXPECT_TRUE(Database::open(path("db"), notes));
}

TEST_F(Databases, SayWhyTheyCannotOpen) {
  const std::string letter(200, 'x');
  std::ofstream(path("letter")) << letter;
  EXPECT_EQ(refusal(Database::open(path("letter"), notes)),
            path("letter") + ": file is not a database");
  EXPECT_EQ(std::filesystem::file_size(path("letter")), letter.size());
  EXPECT_THAT(refusal(Database::open(path("no/db"), notes)), HasSubstr("no/db: unable to open"));
  EXPECT_THAT(refusal(Database::open("", notes)), HasSubstr("cannot be empty"));
  EXPECT_THAT(refusal(Database::open(path("db"), notes, {.vfs = "?"})), HasSubstr("no such vfs"));
  const FlakyVfs vfs;
  EXPECT_THAT(refusal(Database::open(path("db"), notes, {.vfs = FlakyVfs::name})),
              HasSubstr("needs the option `exclusive`"));
}

TEST_F(Databases, RollBackAfterAnErrorOrAnException) {
  Database database = Database::open(in_memory, notes).value();
  const auto add_then = [&](std::string_view sql, const RowHandler& on_row) {
    Transaction transaction(database);
    transaction.run("INSERT INTO notes VALUES (?1)", {std::string_view()});
    transaction.run(sql, {}, on_row);
    return transaction.commit();
  };
  EXPECT_THAT(refusal(add_then("INSERT INTO notes VALUES (NULL)", {})), HasSubstr("NOT NULL"));
  const auto thrower = [](const Columns& /*row*/) { throw std::runtime_error("crash"); };
  EXPECT_THROW(static_cast<void>(add_then("SELECT * FROM notes", thrower)), std::runtime_error);
  EXPECT_TRUE(add_then("SELECT * FROM notes", {}));
  EXPECT_EQ(first_value(database, "SELECT count(*) FROM notes"), "1");
}

TEST_F(Databases, CommitALoneWriteAndNeverLetItJoinAnOpenTransaction) {
  Database database = Database::open(path("db"), notes).value();
  Database reader = Database::open(path("db"), notes).value();
  EXPECT_TRUE(database.write("INSERT INTO notes VALUES (?1)", {"kept"}));
  ASSERT_TRUE(database.query("BEGIN"));
  EXPECT_FALSE(database.write("INSERT INTO notes VALUES (?1)", {"refused"}));
  EXPECT_TRUE(database.write("INSERT INTO notes VALUES (?1)", {"retried"}));
  EXPECT_EQ(first_value(reader, "SELECT group_concat(text) FROM notes"), "kept,retried");
}

TEST_F(Databases, KeepThePageSizeThatTheyWereMadeWith) {
  ASSERT_TRUE(Database::open(path("db"), notes, {.page_bytes = 8192}));
  Database reopened = Database::open(path("db"), notes).value();
  EXPECT_EQ(first_value(reopened, "PRAGMA page_size"), "8192");
}

TEST_F(Databases, NoticeAPageWhoseEndHasBecomeZeros) {
  ASSERT_TRUE(Database::open(path("db"), notes).value().write("INSERT INTO notes VALUES ('kept')"));
  const std::uintmax_t size = std::filesystem::file_size(path("db"));
  std::filesystem::resize_file(path("db"), size - Options{}.page_bytes + 1);
  std::filesystem::resize_file(path("db"), size);
  const Status read = Database::open(path("db"), notes).value().query("SELECT * FROM notes");
  ASSERT_FALSE(read);
  EXPECT_TRUE(read.error().is_damage());
}

TEST_F(Databases, OpenAfterAnotherProgramHasCheckpointedTheirLog) {
  const std::string text(100'000, 'x');
  {
    Database database = Database::open(path("db"), notes).value();
    ASSERT_TRUE(database.write("INSERT INTO notes VALUES (?1)", {text}));
    std::filesystem::copy_file(path("db"), path("copy"));
    std::filesystem::copy_file(path("db-wal"), path("copy-wal"));
  }
  sqlite3* plain = nullptr;
  ASSERT_EQ(sqlite3_open(path("copy").c_str(), &plain), SQLITE_OK);
  EXPECT_EQ(sqlite3_exec(plain, "SELECT * FROM notes", nullptr, nullptr, nullptr), SQLITE_OK);
  sqlite3_close(plain);
  ASSERT_FALSE(std::filesystem::exists(path("copy-wal")));
  Database reopened = Database::open(path("copy"), notes).value();
  EXPECT_EQ(first_value(reopened, "SELECT text FROM notes"), text);
}

TEST_F(Databases, ReportALockThatIsNotReleased) {
  Database holder = Database::open(path("db"), notes).value();
  Database waiter = Database::open(path("db"), notes, {.busy_timeout = {}}).value();
  {
    const Transaction held(holder);
    EXPECT_THAT(refusal(Transaction(waiter).commit()), HasSubstr("database is locked"));
  }
  EXPECT_TRUE(Transaction(waiter).commit());
}

/// Fails each disk call of a job in turn, both alone and with all that follow.
class IoErrors : public InAFolder {
 protected:
  template <class Job>
  void at_each_call(Job job) {
    for (const int failures : {1, 1000}) {
      for (int calls = 0;; ++calls) {
        SCOPED_TRACE(testing::Message() << failures << " failures after " << calls << " calls");
        const std::string file = path(std::to_string(failures) + "-" + std::to_string(calls));
        reached_ = false;
        job(file, [&] { FlakyVfs::fail_after(calls, failures); });
        if (!reached_) {
          EXPECT_GT(calls, 2);
          break;
        }
      }
    }
  }

  void heal() { reached_ = FlakyVfs::heal(); }

  const Options options{.vfs = FlakyVfs::name, .exclusive = true};

 private:
  FlakyVfs vfs_;
  bool reached_ = false;
};

TEST_F(IoErrors, AFailedOpeningCanBeRetried) {
  at_each_call([&](const std::string& file, const auto& arm) {
    arm();
    static_cast<void>(projector::SqliteFeed::open(file, options));
    heal();
    EXPECT_EQ(projector::SqliteFeed::open(file, options).value()->cursor(),
              projector::ChangeSeq{0});
  });
}

TEST_F(IoErrors, CoverageIsRecordedWhollyOrNotAtAll) {
  using coverage::Ranges;
  const coverage::Key key{"sink", "topic", 0};
  const Ranges before{{0, 2}, {4, 6}};
  const Ranges after{{0, 6}};
  at_each_call([&](const std::string& file, const auto& arm) {
    auto store = coverage::SqliteCoverage::open(file, options).value();
    for (const coverage::Range span : before) ASSERT_TRUE(store->record(key, span));
    store.reset();
    store = coverage::SqliteCoverage::open(file, options).value();

    arm();
    const auto read = store->covered(key);
    const coverage::Status recorded = store->record(key, {2, 4});
    heal();
    EXPECT_EQ(read.value_or(before), before) << "a failed read must be an error";
    EXPECT_EQ(store->covered(key), recorded ? after : before);
    EXPECT_TRUE(recorded || recorded.error().kind == coverage::Error::Kind::backend);

    ASSERT_TRUE(store->record(key, {2, 4}));
    store.reset();
    EXPECT_EQ(coverage::SqliteCoverage::open(file, options).value()->covered(key), after);
  });
}

TEST_F(IoErrors, AHotStoreStaysConsistent) {
  using namespace projector;
  at_each_call([&](const std::string& file, const auto& arm) {
    const auto store = SqliteHotStore::open(file, options).value();
    ASSERT_TRUE(store->put(RowId{1}, {"key", "old"}));
    arm();
    const bool marked = store->mark(RowId{1}, DeadLetterBit::feed);
    const bool changed = store->put(RowId{1}, {"key", "new"}).has_value();
    heal();
    const Rows rows{{RowId{1},
                     {"key", changed ? "new" : "old"},
                     ChangeSeq{changed ? 2U : 1U},
                     marked ? 1U : 0U}};
    EXPECT_EQ(store->read_all(), rows);
    EXPECT_EQ(store->read_dead_letters(DeadLetterBit::feed, ChangeSeq{0}, 8),
              marked ? rows : Rows{});
    EXPECT_EQ(store->put(RowId{2}, {}), ChangeSeq{changed ? 3U : 2U});
  });
}

}  // namespace
}  // namespace derail::sqlite

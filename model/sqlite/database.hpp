#pragma once

#include <derail/model/result.hpp>

#include <chrono>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <variant>

struct sqlite3;
struct sqlite3_stmt;

namespace derail::sqlite {

namespace internal {
class DurableVfs;
}

/// The path of a private database that never touches a disk.
inline constexpr const char* in_memory = ":memory:";

/// By default a commit survives a loss of power, even one that follows a failed sync.
struct Options {
  /// The name of a registered VFS, or empty for the default one.
  std::string vfs;
  /// Locks the file for as long as it is open. A VFS without shared memory needs this.
  bool exclusive = false;
  /// Without syncing, a commit survives the end of the process but not a loss of power.
  bool sync = true;
  /// How long a call waits for another connection's lock.
  std::chrono::milliseconds busy_timeout{5000};
  /// The page size of a new file: a power of two from 512 to 65,536. A commit copies, checksums and
  /// writes each page that it touched, so small pages suit small rows.
  int page_bytes = 1024;
};

struct Error {
  /// SQLite's extended result code.
  int code = 0;
  /// Names the file and the cause.
  std::string message;
};

using Status = Result<void, Error>;

/// The tables of one store. Stores with different names can share a file.
struct Schema {
  std::string_view store;
  std::int64_t version = 0;
  /// The statements that create the tables.
  const char* create = "";
};

/// The values of a statement's `?1`, `?2` and so on. Strings are bound as blobs.
using Arguments = std::initializer_list<std::variant<std::int64_t, std::string_view>>;

/// One row of a result, valid during the call that receives it.
class Columns {
 public:
  explicit Columns(sqlite3_stmt* statement) : statement_(statement) {}

  [[nodiscard]] std::int64_t integer(int column) const;
  [[nodiscard]] std::string bytes(int column) const;

 private:
  sqlite3_stmt* statement_;
};

/// It must not run the statement that is calling it.
using RowHandler = std::function<void(const Columns&)>;

/// A connection in write-ahead-log mode that prepares each statement once. Any call may fail, and
/// the next starts afresh. Only one thread may use it at a time.
class Database {
 public:
  /// Creates the file and the schema if they are missing. Refuses a schema of another version.
  [[nodiscard]] static Result<Database, Error> open(const std::string& path, const Schema& schema,
                                                    const Options& options = {});

  /// Runs one statement that only reads.
  [[nodiscard]] Status query(std::string_view sql, Arguments arguments = {},
                             const RowHandler& on_row = {});

  /// Runs one statement as a transaction of its own. For several, use a Transaction.
  [[nodiscard]] Status write(std::string_view sql, Arguments arguments = {});

 private:
  friend class Transaction;

  /// Statements start alike, and seldom have the same length.
  struct ShorterFirst {
    using is_transparent = void;
    bool operator()(std::string_view a, std::string_view b) const {
      return a.size() != b.size() ? a.size() < b.size() : a < b;
    }
  };

  struct Release {
    void operator()(sqlite3* connection) const;
    void operator()(sqlite3_stmt* statement) const;

    /// The last to go of a connection and its statements closes the files, so each holds the VFS.
    std::shared_ptr<internal::DurableVfs> vfs;
  };

  explicit Database(std::string path) : path_(std::move(path)) {}

  Status connect(const Options& options);
  Status start_log();
  Status adopt(const Schema& schema);
  Status run_script(const char* sql);
  Result<sqlite3_stmt*, Error> prepare(std::string_view sql);
  [[nodiscard]] bool in_transaction() const;
  void roll_back();
  [[nodiscard]] Error error(int code, std::string_view cause) const;
  [[nodiscard]] Status check(int code) const;

  std::string path_;
  std::unique_ptr<sqlite3, Release> connection_;
  std::map<std::string, std::unique_ptr<sqlite3_stmt, Release>, ShorterFirst> statements_;
};

/// A write transaction, rolled back unless it commits. After its first error it runs nothing more
/// and `commit` returns that error, so a caller checks once.
class Transaction {
 public:
  explicit Transaction(Database& database);
  Transaction(const Transaction&) = delete;
  Transaction& operator=(const Transaction&) = delete;
  ~Transaction();

  void run(std::string_view sql, Arguments arguments = {}, const RowHandler& on_row = {});

  /// Runs several statements with no arguments, and keeps none of them prepared.
  void run_script(const char* sql);

  /// Gives the number of rows that the last INSERT, UPDATE or DELETE changed.
  [[nodiscard]] std::int64_t changes() const;

  /// After an error the writes are all there or all absent, and a reopening may show either.
  [[nodiscard]] Status commit();

 private:
  Database& database_;
  Status status_;
};

}  // namespace derail::sqlite

#pragma once

#include <derail/model/result.hpp>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <limits>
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

class Witness;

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
  /// Gives each page of a new file a checksum. Only a Database may then write to that file.
  bool checksums = true;
  /// Without one, damage that takes away the latest commits, or the whole file, goes unnoticed.
  /// With one, a write that failed may have taken effect. All connections to a file must share it.
  std::shared_ptr<Witness> witness;
  /// A write whose strings have more bytes in all is refused as too large.
  std::size_t largest_row = std::numeric_limits<std::size_t>::max();
};

struct Error {
  /// SQLite's extended result code.
  int code = 0;
  /// Names the file and the cause.
  std::string message;

  /// Tells whether stored data is damaged or lost, so that to try again will not help.
  [[nodiscard]] bool is_damage() const;
  /// Tells whether the call had no effect, and would be refused again for its size.
  [[nodiscard]] bool is_too_large() const;
};

using Status = Result<void, Error>;

/// Remembers how many commits a database has had, in a place that does not share its fate. By
/// itself, a database that has lost its latest commits looks just like a younger one.
class Witness {
 public:
  virtual ~Witness() = default;

  /// Durably raises the count to `commits`, unless it is higher, and gives it. It starts at zero.
  [[nodiscard]] virtual Result<std::int64_t, Error> raise(std::int64_t commits) = 0;
};

/// Gives a witness that is a small database of its own. Put it on another disk.
[[nodiscard]] Result<std::shared_ptr<Witness>, Error> open_witness(const std::string& path,
                                                                   const Options& options = {});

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
  Status run(std::string_view sql, Arguments arguments = {}, const RowHandler& on_row = {});
  Status run_script(const char* sql);
  Result<sqlite3_stmt*, Error> prepare(std::string_view sql);
  [[nodiscard]] bool in_transaction() const;
  void roll_back();
  [[nodiscard]] Error error(int code, std::string_view cause) const;
  [[nodiscard]] Status check(int code) const;

  /// Gives the number of commits, or fails if the witness has seen more.
  Result<std::int64_t, Error> count_commits();
  /// Counts the open transaction too.
  Result<std::int64_t, Error> count_next_commit();
  Status tell_witness(std::int64_t commits);
  /// Nothing may be shown to a caller, or copied out of the log, before the witness has seen it.
  Status update_witness();
  /// Learns the witness's count on opening, and fails if the file has fewer commits.
  Status consult_witness();

  std::string path_;
  std::shared_ptr<Witness> witness_;
  std::int64_t witnessed_ = 0;  ///< The witness's count is at least this.
  std::size_t largest_row_ = std::numeric_limits<std::size_t>::max();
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

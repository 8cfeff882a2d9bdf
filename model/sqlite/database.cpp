#include <derail/assert.hpp>
#include <derail/model/sqlite/database.hpp>
#include <derail/model/sqlite/internal/checksums.hpp>
#include <derail/model/sqlite/internal/durable_vfs.hpp>

#include <fmt/format.h>
#include <sqlite3.h>

#include <algorithm>
#include <limits>
#include <optional>

namespace derail::sqlite {
namespace {

/// With a witness, this stands for SQLite's own checkpoints, which come before a commit returns.
constexpr std::int64_t commits_per_checkpoint = 256;

std::size_t bytes_in(Arguments arguments) {
  std::size_t bytes = 0;
  for (const auto& argument : arguments) {
    if (const auto* text = std::get_if<std::string_view>(&argument)) bytes += text->size();
  }
  return bytes;
}

int bind_value(sqlite3_stmt* statement, int index, std::int64_t number) {
  return sqlite3_bind_int64(statement, index, number);
}

int bind_value(sqlite3_stmt* statement, int index, std::string_view bytes) {
  // A null pointer would bind NULL, not an empty blob.
  return sqlite3_bind_blob64(statement, index, bytes.empty() ? "" : bytes.data(), bytes.size(),
                             SQLITE_STATIC);
}

/// Ends a statement's run, which frees its locks and forgets its borrowed arguments.
struct Rewind {
  void operator()(sqlite3_stmt* statement) const {
    sqlite3_reset(statement);
    sqlite3_clear_bindings(statement);
  }
};

}  // namespace

bool Error::is_damage() const {
  const int primary = code & 0xff;
  return primary == SQLITE_CORRUPT || primary == SQLITE_NOTADB || code == SQLITE_IOERR_DATA;
}

bool Error::is_too_large() const { return code == SQLITE_TOOBIG; }

std::int64_t Columns::integer(int column) const { return sqlite3_column_int64(statement_, column); }

std::string Columns::bytes(int column) const {
  const auto* data = static_cast<const char*>(sqlite3_column_blob(statement_, column));
  return {data, data + sqlite3_column_bytes(statement_, column)};
}

void Database::Release::operator()(sqlite3* connection) const { sqlite3_close_v2(connection); }
void Database::Release::operator()(sqlite3_stmt* statement) const { sqlite3_finalize(statement); }

Result<Database, Error> Database::open(const std::string& path, const Schema& schema,
                                       const Options& options) {
  // SQLite would open a temporary file, and delete it on closing.
  if (path.empty()) return fail(Error{SQLITE_CANTOPEN, "the path of a database cannot be empty"});
  Database database(path);
  database.witness_ = options.witness;
  Status status = database.connect(options);
  if (status) status = database.start_log();
  if (status) status = database.adopt(schema);
  if (!status) return fail(std::move(status.error()));
  database.largest_row_ = options.largest_row;
  return database;
}

Status Database::connect(const Options& options) {
  sqlite3_vfs* const wrapped =
      sqlite3_vfs_find(options.vfs.empty() ? nullptr : options.vfs.c_str());
  if (wrapped == nullptr) return fail(error(SQLITE_ERROR, "no such vfs: " + options.vfs));
  const auto vfs =
      std::make_shared<internal::DurableVfs>(*wrapped, options.sync, witness_ != nullptr);
  sqlite3* connection = nullptr;
  const int opened = sqlite3_open_v2(
      path_.c_str(), &connection,
      SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX | SQLITE_OPEN_EXRESCODE,
      vfs->zName);
  connection_ = {connection, Release{vfs}};
  if (opened != SQLITE_OK) return check(opened);
  sqlite3_busy_timeout(connection,
                       static_cast<int>(std::clamp<std::int64_t>(options.busy_timeout.count(), 0,
                                                                 std::numeric_limits<int>::max())));
  if (witness_) {
    sqlite3_wal_autocheckpoint(connection, 0);
    sqlite3_db_config(connection, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, nullptr);
  }
  // The locking mode must be set before anything reads the file.
  Status status = run_script(
      fmt::format("PRAGMA locking_mode = {}; PRAGMA page_size = {}; PRAGMA synchronous = {};"
                  "PRAGMA temp_store = MEMORY",
                  options.exclusive ? "EXCLUSIVE" : "NORMAL", options.page_bytes,
                  options.sync ? "EXTRA" : "OFF")
          .c_str());
  // This does nothing to a file that has pages already.
  int reserved = internal::trailer_size;
  if (status && options.checksums) {
    sqlite3_file_control(connection, "main", SQLITE_FCNTL_RESERVE_BYTES, &reserved);
  }
  return status;
}

Status Database::start_log() {
  if (path_ == in_memory) return consult_witness();
  std::string mode;
  Status asked =
      run("PRAGMA journal_mode = WAL", {}, [&](const Columns& row) { mode = row.bytes(0); });
  if (!asked) return asked;
  if (mode != "wal") {
    return fail(error(SQLITE_CANTOPEN,
                      "cannot keep a write-ahead log; a VFS without shared memory needs the "
                      "option `exclusive`"));
  }
  // This lets a recovered log start again, so that it does not grow from one crash to the next.
  return consult_witness().and_then([this] { return run_script("PRAGMA wal_checkpoint"); });
}

Status Database::adopt(const Schema& schema) {
  Transaction transaction(*this);
  transaction.run(
      "CREATE TABLE IF NOT EXISTS schema_versions"
      " (store BLOB PRIMARY KEY, version INTEGER NOT NULL) WITHOUT ROWID");
  std::optional<std::int64_t> found;
  transaction.run("SELECT version FROM schema_versions WHERE store = ?1", {schema.store},
                  [&](const Columns& row) { found = row.integer(0); });
  if (found && *found != schema.version) {
    return fail(error(
        SQLITE_ERROR,
        fmt::format("its {} is from {} version: format {}, where this program has {}", schema.store,
                    *found > schema.version ? "a newer" : "an older", *found, schema.version)));
  }
  if (!found) {
    transaction.run_script(schema.create);
    transaction.run("INSERT INTO schema_versions VALUES (?1, ?2)", {schema.store, schema.version});
  }
  return transaction.commit();
}

Status Database::query(std::string_view sql, Arguments arguments, const RowHandler& on_row) {
  Status status = run(sql, arguments, on_row);
  return status && !in_transaction() ? update_witness() : status;
}

Status Database::run(std::string_view sql, Arguments arguments, const RowHandler& on_row) {
  const Result<sqlite3_stmt*, Error> prepared = prepare(sql);
  if (!prepared) return fail(prepared.error());
  if (bytes_in(arguments) > largest_row_ && sqlite3_stmt_readonly(*prepared) == 0) {
    return fail(error(SQLITE_TOOBIG, fmt::format("a row of {} bytes is larger than the limit of {}",
                                                 bytes_in(arguments), largest_row_)));
  }
  const std::unique_ptr<sqlite3_stmt, Rewind> statement(*prepared);

  int index = 0;
  for (const auto& argument : arguments) {
    ++index;
    const int bound =
        std::visit([&](auto value) { return bind_value(statement.get(), index, value); }, argument);
    if (bound != SQLITE_OK) return check(bound);
  }
  while (true) {
    const int stepped = sqlite3_step(statement.get());
    if (stepped != SQLITE_ROW) return check(stepped);
    if (on_row) on_row(Columns(statement.get()));
  }
}

Status Database::write(std::string_view sql, Arguments arguments) {
  if (!in_transaction() && !witness_) return run(sql, arguments);
  // The statement must not join a transaction that failed to roll back. BEGIN reports that instead.
  Transaction transaction(*this);
  transaction.run(sql, arguments);
  return transaction.commit();
}

Status Database::run_script(const char* sql) {
  return check(sqlite3_exec(connection_.get(), sql, nullptr, nullptr, nullptr));
}

Result<sqlite3_stmt*, Error> Database::prepare(std::string_view sql) {
  if (const auto known = statements_.find(sql); known != statements_.end()) {
    return known->second.get();
  }
  sqlite3_stmt* statement = nullptr;
  const int code = sqlite3_prepare_v3(connection_.get(), sql.data(), static_cast<int>(sql.size()),
                                      SQLITE_PREPARE_PERSISTENT, &statement, nullptr);
  std::unique_ptr<sqlite3_stmt, Release> owner(statement, connection_.get_deleter());
  if (code != SQLITE_OK) return fail(check(code).error());
  statements_.emplace(sql, std::move(owner));
  return statement;
}

bool Database::in_transaction() const { return sqlite3_get_autocommit(connection_.get()) == 0; }

void Database::roll_back() {
  // After some errors SQLite has rolled back by itself. Should this fail, the next BEGIN says so
  // and its Transaction tries again.
  if (in_transaction()) static_cast<void>(run("ROLLBACK"));
}

Error Database::error(int code, std::string_view cause) const {
  return {code, fmt::format("{}: {}", path_, cause)};
}

Status Database::check(int code) const {
  if (code == SQLITE_OK || code == SQLITE_DONE) return {};
  if (code == SQLITE_IOERR_DATA) {
    return fail(error(code, "a page is damaged, or another program has written to it"));
  }
  return fail(error(code, sqlite3_errmsg(connection_.get())));
}

Transaction::Transaction(Database& database)
    : database_(database), status_(database.run("BEGIN IMMEDIATE")) {}

Transaction::~Transaction() { database_.roll_back(); }

void Transaction::run(std::string_view sql, Arguments arguments, const RowHandler& on_row) {
  if (status_) status_ = database_.run(sql, arguments, on_row);
}

void Transaction::run_script(const char* sql) {
  if (status_) status_ = database_.run_script(sql);
}

std::int64_t Transaction::changes() const {
  return status_ ? sqlite3_changes64(database_.connection_.get()) : 0;
}

Status Transaction::commit() {
  std::int64_t number = 0;
  if (status_ && database_.witness_) {
    status_ = database_.count_next_commit().map([&](std::int64_t next) { number = next; });
  }
  run("COMMIT");
  DERAIL_ASSERT(!status_ || !database_.in_transaction());
  if (!status_ || !database_.witness_) return status_;
  status_ = database_.tell_witness(number);
  // If this fails, the log only grows for a while.
  if (status_ && number % commits_per_checkpoint == 0) {
    static_cast<void>(database_.run_script("PRAGMA wal_checkpoint"));
  }
  return status_;
}

}  // namespace derail::sqlite

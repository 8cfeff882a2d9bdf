#include <derail/sim/campaign/internal/database.hpp>
#include <derail/sim/campaign/internal/folder.hpp>
#include <derail/sim/case/internal/atomic_file.hpp>
#include <derail/sim/engine/input_error.hpp>

#include <fmt/format.h>
#include <sqlite3.h>

#include <cstring>

namespace derail::campaign {

std::uint64_t Row::number() { return sqlite3_column_int64(statement_, column_++); }
double Row::real() { return sqlite3_column_double(statement_, column_++); }

std::string Row::text() {
  const auto* const bytes = static_cast<const char*>(sqlite3_column_blob(statement_, column_));
  const int size = sqlite3_column_bytes(statement_, column_++);
  return {bytes, bytes + size};
}

std::optional<std::string> Row::text_or_null() {
  if (sqlite3_column_type(statement_, column_) != SQLITE_NULL) return text();
  ++column_;
  return std::nullopt;
}

void Database::Close::operator()(sqlite3* connection) const { sqlite3_close(connection); }
void Database::Close::operator()(sqlite3_stmt* statement) const { sqlite3_finalize(statement); }

Database::Database(std::string path) : path_(std::move(path)), connection_(connect(":memory:")) {
  if (!is_file(path_)) return;
  // A leading "./" keeps SQLite from reading a folder named "file:..." as a URI.
  const Connection file = connect(path_.starts_with("file:") ? "./" + path_ : path_);
  sqlite3_busy_timeout(file.get(), 60'000);
  check(sqlite3_exec(file.get(), "BEGIN; PRAGMA schema_version", nullptr, nullptr, nullptr),
        file.get());
  sqlite3_backup* const copy = sqlite3_backup_init(connection_.get(), "main", file.get(), "main");
  if (copy == nullptr) throw std::bad_alloc();
  sqlite3_backup_step(copy, -1);
  check(sqlite3_backup_finish(copy));
}

// It asks to write, so that SQLite can roll back what another program left half done. The VFS is
// named because the simulated disk's may be the default.
Database::Connection Database::connect(const std::string& name) const {
  sqlite3* opened = nullptr;
  const int status = sqlite3_open_v2(name.c_str(), &opened, SQLITE_OPEN_READWRITE, "unix");
  Connection connection(opened);
  check(status, opened);
  return connection;
}

void Database::save() {
  sqlite3_int64 size = 0;
  const std::unique_ptr<void, void (*)(void*)> bytes(
      sqlite3_serialize(connection_.get(), "main", &size, 0), sqlite3_free);
  if (!bytes) throw std::bad_alloc();
  detail::replace_file(path_, std::string_view(static_cast<const char*>(bytes.get()), size));
}

void Database::check(int status, sqlite3* connection) const {
  if (status == SQLITE_OK || status == SQLITE_DONE) return;
  if (connection == nullptr) connection = connection_.get();
  std::string message = fmt::format("{}: {}", path_, sqlite3_errmsg(connection));
  if (status == SQLITE_NOTADB || status == SQLITE_CORRUPT || status == SQLITE_ERROR) {
    throw InputError(message);
  }
  if (const int cause = sqlite3_system_errno(connection)) {
    message += fmt::format(" ({})", std::strerror(cause));
  }
  throw std::runtime_error(message);
}

void Database::execute_all(const std::string& sql) {
  check(sqlite3_exec(connection_.get(), sql.c_str(), nullptr, nullptr, nullptr));
}

void Database::bind(sqlite3_stmt* statement, int place, double value) {
  check(sqlite3_bind_double(statement, place, value));
}

void Database::bind(sqlite3_stmt* statement, int place, std::string_view value) {
  check(sqlite3_bind_text64(statement, place, value.empty() ? "" : value.data(), value.size(),
                            SQLITE_STATIC, SQLITE_UTF8));
}

void Database::bind_integer(sqlite3_stmt* statement, int place, std::int64_t value) {
  check(sqlite3_bind_int64(statement, place, value));
}

void Database::bind_null(sqlite3_stmt* statement, int place) {
  check(sqlite3_bind_null(statement, place));
}

sqlite3_stmt* Database::prepare(const char* sql) {
  auto& statement = statements_[sql];
  if (!statement) {
    sqlite3_stmt* prepared = nullptr;
    check(sqlite3_prepare_v2(connection_.get(), sql, -1, &prepared, nullptr));
    statement.reset(prepared);
  }
  sqlite3_reset(statement.get());
  return statement.get();
}

void Database::step_through(sqlite3_stmt* statement, const std::function<void(Row)>& on_row) {
  int status = sqlite3_step(statement);
  for (; status == SQLITE_ROW; status = sqlite3_step(statement)) on_row(Row(statement));
  check(status);
}

std::int64_t Database::last_row_id() const { return sqlite3_last_insert_rowid(connection_.get()); }

}  // namespace derail::campaign

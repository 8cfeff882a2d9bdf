#include <derail/sim/campaign/internal/database.hpp>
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

void Database::Close::operator()(sqlite3* connection) const { sqlite3_close(connection); }
void Database::Close::operator()(sqlite3_stmt* statement) const { sqlite3_finalize(statement); }

Database::Database(std::string path, bool create) : path_(std::move(path)) {
  // Readers ask to write too, so that they can roll back what a killed campaign left half done.
  // The VFS is named because the simulated disk's may be the default.
  const int flags = SQLITE_OPEN_READWRITE | (create ? SQLITE_OPEN_CREATE : 0);
  sqlite3* opened = nullptr;
  const int status = sqlite3_open_v2(path_.c_str(), &opened, flags, "unix");
  connection_.reset(opened);
  check(status);
  sqlite3_busy_timeout(opened, 60'000);
}

void Database::check(int status) const {
  if (status == SQLITE_OK || status == SQLITE_DONE) return;
  std::string message = fmt::format("{}: {}", path_, sqlite3_errmsg(connection_.get()));
  if (status == SQLITE_NOTADB || status == SQLITE_CORRUPT || status == SQLITE_ERROR) {
    throw InputError(message);
  }
  if (const int cause = sqlite3_system_errno(connection_.get())) {
    message += fmt::format(" ({})", std::strerror(cause));
  }
  throw std::runtime_error(message);
}

void Database::run_script(const std::string& sql) {
  check(sqlite3_exec(connection_.get(), sql.c_str(), nullptr, nullptr, nullptr));
}

void Database::transaction(const std::function<void()>& work) {
  execute("BEGIN");
  try {
    work();
    execute("COMMIT");
  } catch (...) {
    for (const auto& entry : statements_) sqlite3_reset(entry.second.get());
    sqlite3_exec(connection_.get(), "ROLLBACK", nullptr, nullptr, nullptr);
    throw;
  }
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

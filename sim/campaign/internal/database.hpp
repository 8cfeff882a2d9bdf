#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

struct sqlite3;
struct sqlite3_stmt;

namespace derail::campaign {

/// The columns of one row, read from left to right.
class Row {
 public:
  explicit Row(sqlite3_stmt* statement) : statement_(statement) {}

  std::uint64_t number();
  double real();
  std::string text();
  std::optional<std::string> text_or_null();

 private:
  sqlite3_stmt* statement_;
  int column_ = 0;
};

/// A copy in memory of a SQLite file, which `save` replaces as a whole. Writing in place would have
/// to wait for every reader, and a write-ahead log does not work on a cluster's shared disk.
/// Its calls throw InputError if the file is damaged or of another kind, and std::runtime_error if
/// the machine fails.
class Database {
 public:
  /// It starts empty if there is no such file.
  explicit Database(std::string path);

  void save();
  void execute_all(const std::string& sql);

  /// `sql` must be a literal: its statement is kept by its address.
  template <class... Values>
  void query(const char* sql, const std::function<void(Row)>& on_row, const Values&... values) {
    sqlite3_stmt* const statement = prepare(sql);
    [[maybe_unused]] int place = 0;
    (bind(statement, ++place, values), ...);
    step_through(statement, on_row);
  }

  /// Gives the id of the last row inserted.
  template <class... Values>
  std::int64_t execute(const char* sql, const Values&... values) {
    query(sql, nullptr, values...);
    return last_row_id();
  }

 private:
  struct Close {
    void operator()(sqlite3* connection) const;
    void operator()(sqlite3_stmt* statement) const;
  };
  using Connection = std::unique_ptr<sqlite3, Close>;

  void bind(sqlite3_stmt* statement, int place, std::integral auto value) {
    bind_integer(statement, place, static_cast<std::int64_t>(value));
  }
  template <class Value>
  void bind(sqlite3_stmt* statement, int place, const std::optional<Value>& value) {
    value ? bind(statement, place, *value) : bind_null(statement, place);
  }
  void bind(sqlite3_stmt* statement, int place, double value);
  void bind(sqlite3_stmt* statement, int place, std::string_view value);
  void bind_integer(sqlite3_stmt* statement, int place, std::int64_t value);
  void bind_null(sqlite3_stmt* statement, int place);

  sqlite3_stmt* prepare(const char* sql);
  void step_through(sqlite3_stmt* statement, const std::function<void(Row)>& on_row);
  [[nodiscard]] std::int64_t last_row_id() const;
  [[nodiscard]] Connection connect(const std::string& name) const;
  void check(int status, sqlite3* connection = nullptr) const;

  std::string path_;
  Connection connection_;
  std::map<const char*, std::unique_ptr<sqlite3_stmt, Close>> statements_;
};

}  // namespace derail::campaign

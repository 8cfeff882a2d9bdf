#include <derail/model/coverage/sqlite.hpp>

#include <limits>
#include <optional>

namespace derail::coverage {
namespace {

constexpr sqlite::Schema schema{"coverage store", 1, R"(
  CREATE TABLE coverage (
    sink BLOB NOT NULL,
    topic BLOB NOT NULL,
    part INTEGER NOT NULL,
    range_start INTEGER NOT NULL,
    range_end INTEGER NOT NULL,
    PRIMARY KEY (sink, topic, part, range_start)
  ) WITHOUT ROWID)"};

Error backend(const sqlite::Error& error) {
  return {Error::Kind::backend, error.message, error.is_damage()};
}

Range range_of(const sqlite::Columns& row) { return {row.integer(0), row.integer(1)}; }

/// The stored range that holds `offset` or ends at it.
std::optional<Range> touching(sqlite::Transaction& transaction, const Key& key, Offset offset) {
  std::optional<Range> found;
  transaction.run(
      "SELECT range_start, range_end FROM coverage"
      " WHERE sink = ?1 AND topic = ?2 AND part = ?3 AND range_start <= ?4"
      " ORDER BY range_start DESC LIMIT 1",
      {key.sink, key.topic, key.partition, offset}, [&](const sqlite::Columns& row) {
        if (const Range range = range_of(row); range.end >= offset) found = range;
      });
  return found;
}

}  // namespace

Result<std::unique_ptr<SqliteCoverage>, Error> SqliteCoverage::open(
    const std::string& path, const sqlite::Options& options) {
  auto database = sqlite::Database::open(path, schema, options);
  if (!database) return fail(backend(database.error()));
  return std::unique_ptr<SqliteCoverage>(new SqliteCoverage(std::move(*database)));
}

Status SqliteCoverage::record(const Key& key, Range span) {
  if (Status valid = validate(span); !valid || span.start == span.end) return valid;
  const std::scoped_lock lock(mutex_);
  sqlite::Transaction transaction(database_);
  const std::optional<Range> first = touching(transaction, key, span.start);
  if (!first || first->end < span.end) {
    const Range merged{first.value_or(span).start,
                       touching(transaction, key, span.end).value_or(span).end};
    const sqlite::Arguments arguments{key.sink, key.topic, key.partition, merged.start, merged.end};
    transaction.run(
        "DELETE FROM coverage"
        " WHERE sink = ?1 AND topic = ?2 AND part = ?3 AND range_start BETWEEN ?4 AND ?5",
        arguments);
    transaction.run("INSERT INTO coverage VALUES (?1, ?2, ?3, ?4, ?5)", arguments);
  }
  return transaction.commit().map_error(backend);
}

Result<Ranges, Error> SqliteCoverage::covered(const Key& key) const {
  return read(key, std::numeric_limits<Offset>::max());
}

Result<Ranges, Error> SqliteCoverage::gaps(const Key& key, Offset up_to) const {
  return read(key, up_to).map([&](const Ranges& ranges) { return gaps_between(ranges, up_to); });
}

Result<Ranges, Error> SqliteCoverage::read(const Key& key, Offset up_to) const {
  const std::scoped_lock lock(mutex_);
  Ranges ranges;
  const sqlite::Status status = database_.query(
      "SELECT range_start, range_end FROM coverage"
      " WHERE sink = ?1 AND topic = ?2 AND part = ?3 AND range_start < ?4 ORDER BY range_start",
      {key.sink, key.topic, key.partition, up_to},
      [&](const sqlite::Columns& row) { ranges.push_back(range_of(row)); });
  if (!status) return fail(backend(status.error()));
  return ranges;
}

}  // namespace derail::coverage

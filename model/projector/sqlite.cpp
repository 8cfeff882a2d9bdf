#include <derail/model/projector/internal/rules.hpp>
#include <derail/model/projector/sqlite.hpp>

#include <algorithm>

namespace derail::projector {
namespace {

using sqlite::Columns;
using sqlite::Transaction;

// `dead_letters` has an entry for each bit of each mask, so that one projector's sweep never scans
// another's rows. `prunable` keeps pruning from scanning the rows that stay.
constexpr sqlite::Schema hot_store_schema{"hot store", 1, R"(
  CREATE TABLE hot_rows (
    change_seq INTEGER PRIMARY KEY,
    id INTEGER NOT NULL UNIQUE,
    key BLOB NOT NULL,
    value BLOB NOT NULL,
    final INTEGER NOT NULL,
    mask INTEGER NOT NULL);
  CREATE INDEX prunable ON hot_rows (change_seq) WHERE final AND mask = 0;
  CREATE TABLE dead_letters (
    bit INTEGER NOT NULL,
    change_seq INTEGER NOT NULL,
    PRIMARY KEY (bit, change_seq)) WITHOUT ROWID;
  CREATE TABLE hot_writes (count INTEGER NOT NULL);
  INSERT INTO hot_writes VALUES (0))"};

constexpr sqlite::Schema feed_schema{"feed", 1, R"(
  CREATE TABLE feed_items (
    key BLOB PRIMARY KEY,
    value BLOB NOT NULL,
    change_seq INTEGER NOT NULL) WITHOUT ROWID;
  CREATE TABLE feed_cursor (change_seq INTEGER NOT NULL);
  INSERT INTO feed_cursor VALUES (0))"};

/// SQLite's integers are signed. No count of writes or rows gets that far, so a bound can be cut.
std::int64_t integer(std::uint64_t number) {
  return static_cast<std::int64_t>(
      std::min<std::uint64_t>(number, std::numeric_limits<std::int64_t>::max()));
}
std::int64_t integer(ChangeSeq number) { return integer(static_cast<std::uint64_t>(number)); }
std::int64_t integer(RowId id) { return static_cast<std::int64_t>(id); }
std::int64_t integer(DeadLetterBit bit) { return static_cast<std::int64_t>(bit); }

ChangeSeq change_seq_of(const Columns& columns) {
  return static_cast<ChangeSeq>(columns.integer(0));
}

Row row_of(const Columns& columns) {
  return {RowId{columns.integer(1)},
          {columns.bytes(2), columns.bytes(3), columns.integer(4) != 0},
          change_seq_of(columns),
          static_cast<std::uint32_t>(columns.integer(5))};
}

Item item_of(const Columns& columns) { return {columns.bytes(1), change_seq_of(columns)}; }

StoreError store_error(const sqlite::Error& error) {
  using Kind = StoreError::Kind;
  if (error.is_damage()) return {error.message, Kind::damage};
  return {error.message, error.is_too_large() ? Kind::too_large : Kind::passing};
}

template <class Value>
Stored<Value> if_ok(const sqlite::Status& status, Value value) {
  if (!status) return fail(store_error(status.error()));
  return value;
}

std::optional<Row> find_row(Transaction& transaction, RowId id) {
  std::optional<Row> row;
  transaction.run("SELECT * FROM hot_rows WHERE id = ?1", {integer(id)},
                  [&](const Columns& columns) { row = row_of(columns); });
  return row;
}

void index(Transaction& transaction, std::uint32_t bits, ChangeSeq change_seq) {
  for_each_bit(bits, [&](DeadLetterBit bit) {
    transaction.run("INSERT INTO dead_letters VALUES (?1, ?2)",
                    {integer(bit), integer(change_seq)});
  });
}

void unindex(Transaction& transaction, std::uint32_t bits, ChangeSeq change_seq) {
  for_each_bit(bits, [&](DeadLetterBit bit) {
    transaction.run("DELETE FROM dead_letters WHERE bit = ?1 AND change_seq = ?2",
                    {integer(bit), integer(change_seq)});
  });
}

void set_mask(Transaction& transaction, const Row& row, std::uint32_t mask) {
  if (mask == row.mask) return;
  transaction.run("UPDATE hot_rows SET mask = ?2 WHERE change_seq = ?1",
                  {integer(row.change_seq), mask});
  index(transaction, mask & ~row.mask, row.change_seq);
  unindex(transaction, row.mask & ~mask, row.change_seq);
}

}  // namespace

Stored<std::unique_ptr<SqliteHotStore>> SqliteHotStore::open(const std::string& path,
                                                             const sqlite::Options& options) {
  auto database = sqlite::Database::open(path, hot_store_schema, options);
  if (!database) return fail(store_error(database.error()));
  return std::unique_ptr<SqliteHotStore>(new SqliteHotStore(std::move(*database)));
}

Stored<ChangeSeq> SqliteHotStore::put(RowId id, Content content) {
  Transaction transaction(database_);
  ChangeSeq number{};
  std::optional<Row> old;
  transaction.run("UPDATE hot_writes SET count = count + 1");
  transaction.run("SELECT hot_rows.*, count FROM hot_writes LEFT JOIN hot_rows ON id = ?1",
                  {integer(id)}, [&](const Columns& columns) {
                    // The columns of a missing row read as 0, which no write has.
                    if (change_seq_of(columns) != ChangeSeq{0}) old = row_of(columns);
                    number = static_cast<ChangeSeq>(columns.integer(6));
                  });
  if (old && !overwrites(content, old->content)) {
    return if_ok(transaction.commit(), old->change_seq);
  }
  const std::uint32_t mask = old ? old->mask : 0;
  if (old) unindex(transaction, mask, old->change_seq);
  transaction.run("REPLACE INTO hot_rows VALUES (?1, ?2, ?3, ?4, ?5, ?6)",
                  {integer(number), integer(id), content.key, content.value,
                   std::int64_t{content.final}, mask});
  index(transaction, mask, number);
  return if_ok(transaction.commit(), number);
}

Stored<Rows> SqliteHotStore::read_changes(ChangeSeq after, std::size_t limit) const {
  return read("SELECT * FROM hot_rows WHERE change_seq > ?1 ORDER BY change_seq LIMIT ?2",
              {integer(after), integer(limit)});
}

Stored<Rows> SqliteHotStore::read_dead_letters(DeadLetterBit bit, ChangeSeq after,
                                               std::size_t limit) const {
  // CROSS JOIN makes SQLite start from the dead letters.
  return read(
      "SELECT hot_rows.* FROM dead_letters AS dead CROSS JOIN hot_rows USING (change_seq)"
      " WHERE dead.bit = ?1 AND dead.change_seq > ?2 ORDER BY dead.change_seq LIMIT ?3",
      {integer(bit), integer(after), integer(limit)});
}

bool SqliteHotStore::mark(RowId id, DeadLetterBit bit) {
  Transaction transaction(database_);
  const std::optional<Row> row = find_row(transaction, id);
  if (!row) return false;
  set_mask(transaction, *row, row->mask | static_cast<std::uint32_t>(bit));
  return transaction.commit().has_value();
}

bool SqliteHotStore::clear(RowId id, DeadLetterBit bit, ChangeSeq applied) {
  Transaction transaction(database_);
  if (const std::optional<Row> row = find_row(transaction, id)) {
    if (row->change_seq > applied) return false;
    set_mask(transaction, *row, row->mask & ~static_cast<std::uint32_t>(bit));
  }
  return transaction.commit().has_value();
}

Stored<std::size_t> SqliteHotStore::prune(ChangeSeq watermark) {
  Transaction transaction(database_);
  transaction.run(
      "DELETE FROM hot_rows INDEXED BY prunable WHERE final AND mask = 0 AND change_seq <= ?1",
      {integer(watermark)});
  const auto deleted = static_cast<std::size_t>(transaction.changes());
  return if_ok(transaction.commit(), deleted);
}

Stored<void> SqliteHotStore::skip_through(ChangeSeq last) {
  // Half of what SQLite's integers can hold is left for the writes to come.
  if (last > ChangeSeq{std::uint64_t{1} << 62}) {
    return fail(StoreError{"a hot store in SQLite cannot skip past 2^62"});
  }
  return database_.write("UPDATE hot_writes SET count = ?1 WHERE count < ?1", {integer(last)})
      .map_error(store_error);
}

Stored<Rows> SqliteHotStore::read(std::string_view sql, sqlite::Arguments arguments) const {
  Rows rows;
  const sqlite::Status status = database_.query(
      sql, arguments, [&](const Columns& columns) { rows.push_back(row_of(columns)); });
  return if_ok(status, std::move(rows));
}

Stored<std::unique_ptr<SqliteFeed>> SqliteFeed::open(const std::string& path,
                                                     const sqlite::Options& options) {
  auto database = sqlite::Database::open(path, feed_schema, options);
  if (!database) return fail(store_error(database.error()));
  return std::unique_ptr<SqliteFeed>(new SqliteFeed(std::move(*database)));
}

Stored<void> SqliteFeed::apply(const Row& row) {
  return write(
      "INSERT INTO feed_items VALUES (?1, ?2, ?3)"
      " ON CONFLICT DO UPDATE SET value = ?2, change_seq = ?3 WHERE change_seq <= ?3",
      {row.content.key, row.content.value, integer(row.change_seq)});
}

Stored<ChangeSeq> SqliteFeed::cursor() const {
  ChangeSeq found{};
  const sqlite::Status status =
      database_.query("SELECT change_seq FROM feed_cursor", {},
                      [&](const Columns& columns) { found = change_seq_of(columns); });
  return if_ok(status, found);
}

Stored<void> SqliteFeed::set_cursor(ChangeSeq cursor) {
  return write("UPDATE feed_cursor SET change_seq = ?1 WHERE change_seq < ?1", {integer(cursor)});
}

Stored<std::optional<Item>> SqliteFeed::find(const std::string& key) const {
  std::optional<Item> item;
  const sqlite::Status status =
      database_.query("SELECT change_seq, value FROM feed_items WHERE key = ?1", {key},
                      [&](const Columns& columns) { item = item_of(columns); });
  return if_ok(status, std::move(item));
}

Stored<Items> SqliteFeed::items() const {
  Items all;
  const sqlite::Status status =
      database_.query("SELECT change_seq, value, key FROM feed_items ORDER BY key", {},
                      [&](const Columns& columns) {
                        all.emplace_hint(all.end(), columns.bytes(2), item_of(columns));
                      });
  return if_ok(status, std::move(all));
}

Stored<void> SqliteFeed::write(std::string_view sql, sqlite::Arguments arguments) {
  return database_.write(sql, arguments).map_error(store_error);
}

}  // namespace derail::projector

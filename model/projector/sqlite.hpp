#pragma once

#include <derail/model/projector/stores.hpp>
#include <derail/model/sqlite/database.hpp>

namespace derail::projector {

/// This hot store is durable. Each write is one transaction, and each call takes O(log n) for each
/// row that it touches or returns. Threads and processes that share the file each open their own.
class SqliteHotStore final : public HotStore {
 public:
  [[nodiscard]] static Stored<std::unique_ptr<SqliteHotStore>> open(
      const std::string& path, const sqlite::Options& options = {});

  [[nodiscard]] Stored<ChangeSeq> put(RowId id, Content content) override;
  [[nodiscard]] Stored<Rows> read_changes(ChangeSeq after, std::size_t limit) const override;
  [[nodiscard]] Stored<Rows> read_dead_letters(DeadLetterBit bit, ChangeSeq after,
                                               std::size_t limit) const override;
  [[nodiscard]] bool mark(RowId id, DeadLetterBit bit) override;
  [[nodiscard]] bool clear(RowId id, DeadLetterBit bit, ChangeSeq applied) override;
  [[nodiscard]] Stored<std::size_t> prune(ChangeSeq watermark) override;
  [[nodiscard]] Stored<void> skip_through(ChangeSeq last) override;

 private:
  explicit SqliteHotStore(sqlite::Database database) : database_(std::move(database)) {}

  [[nodiscard]] Stored<Rows> read(std::string_view sql, sqlite::Arguments arguments) const;

  mutable sqlite::Database database_;
};

/// This feed is durable. A file holds one feed, and can hold the hot store too.
class SqliteFeed final : public Feed {
 public:
  [[nodiscard]] static Stored<std::unique_ptr<SqliteFeed>> open(
      const std::string& path, const sqlite::Options& options = {});

  [[nodiscard]] Stored<void> apply(const Row& row) override;
  [[nodiscard]] Stored<ChangeSeq> cursor() const override;
  [[nodiscard]] Stored<void> set_cursor(ChangeSeq cursor) override;
  [[nodiscard]] Stored<std::optional<Item>> find(const std::string& key) const override;
  [[nodiscard]] Stored<Items> items() const override;

 private:
  explicit SqliteFeed(sqlite::Database database) : database_(std::move(database)) {}

  [[nodiscard]] Stored<void> write(std::string_view sql, sqlite::Arguments arguments);

  mutable sqlite::Database database_;
};

}  // namespace derail::projector

#pragma once

#include <derail/model/coverage/store.hpp>
#include <derail/model/sqlite/database.hpp>

#include <mutex>

namespace derail::coverage {

/// This store is durable. `record` is one transaction and takes amortised O(log n).
class SqliteCoverage final : public CoverageStore {
 public:
  [[nodiscard]] static Result<std::unique_ptr<SqliteCoverage>, Error> open(
      const std::string& path, const sqlite::Options& options = {});

  [[nodiscard]] Status record(const Key& key, Range span) override;
  [[nodiscard]] Result<Ranges, Error> covered(const Key& key) const override;
  /// Reads only the ranges that start below `up_to`.
  [[nodiscard]] Result<Ranges, Error> gaps(const Key& key, Offset up_to) const override;

 private:
  explicit SqliteCoverage(sqlite::Database database) : database_(std::move(database)) {}

  [[nodiscard]] Result<Ranges, Error> read(const Key& key, Offset up_to) const;

  mutable std::mutex mutex_;
  mutable sqlite::Database database_;
};

}  // namespace derail::coverage

#pragma once

#include <derail/model/coverage/store.hpp>

#include <map>
#include <mutex>

namespace derail::coverage {

/// This store never fails and never persists. `record` takes amortised O(log n).
class InMemoryCoverage final : public CoverageStore {
 public:
  [[nodiscard]] Status record(const Key& key, Range span) override;
  [[nodiscard]] Result<Ranges, Error> covered(const Key& key) const override;
  /// Reads only the ranges that start below `up_to`.
  [[nodiscard]] Result<Ranges, Error> gaps(const Key& key, Offset up_to) const override;

 private:
  /// A key's ranges in short sorted runs, so that a search among millions touches little memory.
  /// The first page is filed under 0, and each other under its first start.
  using Pages = std::map<Offset, Ranges>;

  /// The ranges that start below `up_to`, and perhaps a few more.
  [[nodiscard]] Ranges read(const Key& key, Offset up_to) const;

  mutable std::mutex mutex_;
  std::map<Key, Pages> pages_;
};

}  // namespace derail::coverage

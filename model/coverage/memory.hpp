#pragma once

#include <derail/model/coverage/store.hpp>

#include <map>
#include <mutex>

namespace derail::coverage {

/// A store that never fails and never persists. `record` takes amortised O(log n).
class InMemoryCoverage final : public CoverageStore {
 public:
  [[nodiscard]] Status record(const Key& key, Range span) override;
  [[nodiscard]] Result<Ranges, Error> covered(const Key& key) const override;

 private:
  using EndByStart = std::map<Offset, Offset>;

  mutable std::mutex mutex_;
  std::map<Key, EndByStart> ranges_;
};

}  // namespace derail::coverage

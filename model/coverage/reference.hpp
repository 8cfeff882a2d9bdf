#pragma once

#include <derail/model/coverage/store.hpp>

#include <map>

namespace derail::coverage {

/// The coverage contract in the plainest code, for judging other stores. It keeps every span and
/// never merges, so a read is quadratic. For one thread at a time.
class ReferenceCoverage final : public CoverageStore {
 public:
  [[nodiscard]] Status record(const Key& key, Range span) override;
  [[nodiscard]] Result<Ranges, Error> covered(const Key& key) const override;
  [[nodiscard]] Result<Ranges, Error> gaps(const Key& key, Offset up_to) const override;

 private:
  /// The longest runs of offsets in [0, up_to) that are, or are not, in some span.
  [[nodiscard]] Ranges runs(const Key& key, Offset up_to, bool in_a_span) const;

  std::map<Key, std::vector<Range>> spans_;
};

}  // namespace derail::coverage

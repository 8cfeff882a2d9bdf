#pragma once

#include <derail/model/coverage/store.hpp>

#include <boost/icl/interval_set.hpp>

#include <map>

namespace derail::coverage {

/// States the coverage contract in the plainest code, for judging other stores. A key has a set of
/// offsets, and Boost does the arithmetic. Only one thread may use it at a time.
class ReferenceCoverage final : public CoverageStore {
 public:
  [[nodiscard]] Status record(const Key& key, Range span) override;
  [[nodiscard]] Result<Ranges, Error> covered(const Key& key) const override;
  [[nodiscard]] Result<Ranges, Error> gaps(const Key& key, Offset up_to) const override;

 private:
  using Interval = boost::icl::right_open_interval<Offset>;
  using Offsets = boost::icl::interval_set<Offset, std::less, Interval>;

  [[nodiscard]] Offsets covered_in(const Key& key, Interval window) const;
  static Ranges ranges_of(const Offsets& offsets);

  std::map<Key, Offsets> offsets_;
};

}  // namespace derail::coverage

#include <derail/laws/coverage/subject.hpp>
#include <derail/laws/machines/gtest.hpp>
#include <derail/scenarios/sinks/sinks.hpp>
#include <derail/sim/testing/gtest.hpp>

#include <algorithm>
#include <map>

using namespace derail;
using namespace derail::coverage;

class MyStore : public CoverageStore {
 public:
  Status record(const Key& key, Range span) override {
    if (Status valid = validate(span); !valid || span.start == span.end) return valid;
    Ranges& ranges = by_key_[key];
    std::erase_if(ranges, [&](Range other) {
      if (other.end < span.start || span.end < other.start) return false;
      span = {std::min(span.start, other.start), std::max(span.end, other.end)};
      return true;
    });
    ranges.insert(std::ranges::lower_bound(ranges, span.start, {}, &Range::start), span);
    return {};
  }

  [[nodiscard]] Result<Ranges, Error> covered(const Key& key) const override {
    const auto found = by_key_.find(key);
    return found == by_key_.end() ? Ranges{} : found->second;
  }

 private:
  std::map<Key, Ranges> by_key_;
};

TEST(MyStore, MatchesTheReference) {
  const auto subject = laws::coverage_subject_for<MyStore>();
  EXPECT_TRUE(laws::matches_reference(laws::Component::coverage, *subject));
}

DERAIL_SCENARIO(my_sinks, world) {
  scenarios::sinks(world, {.make_store = [] { return std::make_shared<MyStore>(); }});
}

TEST(MyStore, HoldsUnderFaults) {
  EXPECT_TRUE(holds("my_sinks", {.seeds = 200, .set = {"storage=memory"}}));
}

#pragma once

#include <derail/model/coverage/store.hpp>
#include <derail/sim/world/trace/describe.hpp>

#include <boost/container/small_vector.hpp>

#include <cstddef>
#include <string>
#include <vector>

// What the nodes of the sinks scenario say to each other.
namespace derail::scenarios::sinking {

using coverage::Offset;
using coverage::Range;
using coverage::Ranges;

inline Offset length_of(Range range) { return range.end - range.start; }

/// One sink's copy of one partition: what a worker is given to fill.
struct Lane {
  coverage::Key key;
  /// Its place among all lanes, its sink's among the sinks, and its partition's in the source.
  std::size_t index = 0, sink = 0, partition = 0;
};

/// Points to one of a deployment's lanes.
class LaneRef {
 public:
  LaneRef(const Lane& lane) : lane_(&lane) {}

  const Lane* operator->() const { return lane_; }
  bool operator==(const LaneRef&) const = default;
  auto operator<=>(const LaneRef& other) const { return lane_->index <=> other->index; }
  [[nodiscard]] std::string describe() const { return to_string(lane_->key); }

 private:
  const Lane* lane_;
};

struct Span {
  LaneRef lane;
  Range range;

  bool operator==(const Span&) const = default;
  [[nodiscard]] std::string describe() const { return to_string(range) + " of " + lane.describe(); }
};

/// A worker's sign of life, with the lanes that it holds, in order.
struct Report {
  boost::container::small_vector<LaneRef, 6> lanes;

  [[nodiscard]] std::string describe() const { return derail::describe(lanes); }
};

/// The worker is to write these gaps, and everything from `up_to` on.
struct Assign {
  LaneRef lane;
  Ranges gaps;
  Offset up_to = 0;

  [[nodiscard]] std::string describe() const {
    return fmt::format("{} from {}{}", lane.describe(), up_to,
                       gaps.empty() ? "" : ", and the gaps " + derail::describe(gaps));
  }
};

struct Revoke {
  LaneRef lane;

  [[nodiscard]] std::string describe() const { return lane.describe(); }
};

/// The span is durably in its sink.
struct Record {
  Span span;

  [[nodiscard]] std::string describe() const { return span.describe(); }
};

struct Recorded {
  Span span;

  [[nodiscard]] std::string describe() const { return span.describe(); }
};

/// The scrubber asks the tracker what is recorded of a lane.
struct Inquire {
  LaneRef lane;

  [[nodiscard]] std::string describe() const { return lane.describe(); }
};

struct Covered {
  LaneRef lane;
  Ranges ranges;

  [[nodiscard]] std::string describe() const {
    return fmt::format("{} of {}", derail::describe(ranges), lane.describe());
  }
};

}  // namespace derail::scenarios::sinking

#pragma once

#include <derail/scenarios/sinks/deployment.hpp>

namespace derail::scenarios::sinking {

/// Runs where disks can be damaged. It keeps reading the sinks back, and stops loudly if one lacks
/// offsets that are recorded. Derive from it to change one step.
class Scrubber {
 public:
  Scrubber(Node& self, const Deployment* deployment);
  virtual ~Scrubber() = default;

 protected:
  /// Blocks until the tracker has said what is recorded of the lane.
  virtual Ranges inquire(LaneRef lane);
  /// Gives the sink's intact objects, or nothing if it cannot be read now. Blocks.
  virtual std::optional<std::vector<Object>> read_back(const Sink& sink);
  /// `objects` are those of the lane's sink, and were read after the tracker answered.
  virtual void compare(const Covered& recorded, const std::vector<Object>& objects);

  Node& self_;
  const Deployment& deployment_;

 private:
  void scrub(std::size_t sink);
};

}  // namespace derail::scenarios::sinking

#include <derail/model/coverage/memory.hpp>
#include <derail/scenarios/sinks/scrubber.hpp>

#include <algorithm>

namespace derail::scenarios::sinking {

Scrubber::Scrubber(Node& self, const Deployment* deployment)
    : self_(self), deployment_(*deployment) {
  self.spawn("scrub", [this] {
    for (std::size_t sink = 0;; sink = (sink + 1) % deployment_.sinks.size()) {
      self_.sleep(2 * deployment_.options.patience);
      if (deployment_.sinks[sink]->disk()) scrub(sink);
    }
  });
}

void Scrubber::scrub(std::size_t sink) {
  std::vector<Covered> lanes;
  for (const Lane& lane : deployment_.lanes) {
    if (lane.sink == sink) lanes.push_back({lane, inquire(lane)});
  }
  const auto objects = read_back(*deployment_.sinks[sink]);
  if (!objects) return;
  for (const Covered& recorded : lanes) compare(recorded, *objects);
}

// A late answer will do, since what was recorded stays so.
Ranges Scrubber::inquire(LaneRef lane) {
  while (true) {
    self_.send(deployment_.tracker, Inquire{lane});
    while (auto answer = self_.receive<Covered>(2 * deployment_.options.patience)) {
      if (answer->message.lane == lane) return std::move(answer->message.ranges);
    }
  }
}

std::optional<std::vector<Object>> Scrubber::read_back(const Sink& sink) {
  std::optional<std::vector<Object>> objects = sink.read_back();
  if (!objects) sink.disk()->report_error("an object cannot be read");
  return objects;
}

void Scrubber::compare(const Covered& recorded, const std::vector<Object>& objects) {
  const LaneRef lane = recorded.lane;
  coverage::InMemoryCoverage held;
  static_cast<void>(held.record(lane->key, {0, deployment_.options.first_offset}));
  for (const Object& object : objects) {
    if (object.partition == lane->partition)
      static_cast<void>(held.record(lane->key, object.range));
  }
  for (const Range range : recorded.ranges) {
    if (range.end <= deployment_.options.first_offset) continue;
    const Ranges gaps = held.gaps(lane->key, range.end).value();
    if (gaps.empty() || gaps.back().end <= range.start) continue;
    const Span lost{lane, {std::max(gaps.back().start, range.start), gaps.back().end}};
    deployment_.probes.loss_found.reach();
    deployment_.sinks[lane->sink]->disk()->stop_loudly(lost.describe() +
                                                       " is recorded, and is in no intact object");
  }
}

}  // namespace derail::scenarios::sinking

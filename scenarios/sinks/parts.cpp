#include <derail/model/coverage/memory.hpp>
#include <derail/model/coverage/sqlite.hpp>
#include <derail/scenarios/sinks/scrubber.hpp>
#include <derail/scenarios/sinks/tracker.hpp>
#include <derail/scenarios/sinks/worker.hpp>

namespace derail::scenarios::sinking {

CoveragePointer shipped_memory_coverage() { return std::make_shared<coverage::InMemoryCoverage>(); }

OpenedCoverage shipped_sqlite_coverage(const StorePlace& place) {
  return coverage::SqliteCoverage::open(place.sqlite_path(), place.sqlite_options);
}

Address add_usual_worker(World& world, std::string_view name, const Deployment* deployment) {
  return world.add_node<Worker>(name, deployment);
}

Address add_usual_tracker(World& world, std::string_view name, const Deployment* deployment) {
  return world.add_node<Tracker>(name, deployment);
}

Address add_usual_scrubber(World& world, std::string_view name, const Deployment* deployment) {
  return world.add_node<Scrubber>(name, deployment);
}

}  // namespace derail::scenarios::sinking

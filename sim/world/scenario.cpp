#include <derail/sim/engine/input_error.hpp>
#include <derail/sim/engine/text.hpp>
#include <derail/sim/world/scenario.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <ranges>
#include <stdexcept>
#include <tuple>

namespace derail {
namespace {

struct Entry {
  std::string scenario, bug, summary;
  void (*setup)(World&);
};

std::vector<Entry>& entries() {
  static std::vector<Entry> registered;
  return registered;
}

template <class Named>
const Named* find_named(const std::vector<Named>& items, std::string_view name) {
  const auto found = std::ranges::find(items, normalized(name),
                                       [](const Named& item) { return normalized(item.name); });
  return found == items.end() ? nullptr : &*found;
}

// Sorted, because the order of registration is the linker's.
Catalog build_catalog() {
  std::ranges::sort(entries(), {}, [](const Entry& e) { return std::tie(e.scenario, e.bug); });
  Catalog catalog;
  for (const Entry& entry : entries()) {
    const bool known = find_named(catalog.scenarios, entry.scenario) != nullptr;
    if (entry.bug.empty()) {
      if (known) throw std::logic_error("two scenarios are named " + entry.scenario);
      catalog.scenarios.push_back({entry.scenario, entry.summary, entry.setup});
      continue;
    }
    if (!known) {
      throw std::logic_error(fmt::format("the bug {} is planted in {}, which is not a scenario",
                                         entry.bug, entry.scenario));
    }
    auto& bugs = catalog.scenarios.back().bugs;
    if (find_named(bugs, entry.bug) != nullptr) {
      throw std::logic_error(fmt::format("two bugs of {} are named {}", entry.scenario, entry.bug));
    }
    bugs.push_back({entry.bug, entry.summary, entry.setup});
  }
  return catalog;
}

}  // namespace

const Setup& Scenario::setup_with(std::string_view bug) const {
  if (bug.empty() || normalized(bug) == "none") return setup;
  if (const Bug* found = find_named(bugs, bug)) return found->setup;
  throw InputError(
      fmt::format("{} has no bug `{}`. It has: {}", name, bug,
                  bugs.empty() ? "none" : joined(bugs | std::views::transform(&Bug::name))));
}

const Scenario& Catalog::find(std::string_view name) const {
  if (const Scenario* found = find_named(scenarios, name)) return *found;
  throw InputError(fmt::format("there is no scenario `{}`. There are: {}", name,
                               joined(scenarios | std::views::transform(&Scenario::name))));
}

const Catalog& registered_scenarios() {
  static const Catalog catalog = build_catalog();
  return catalog;
}

detail::Registration::Registration(std::string_view scenario, std::string_view bug,
                                   void (*setup)(World&), std::string_view summary) {
  entries().push_back({std::string(scenario), std::string(bug), std::string(summary), setup});
}

}  // namespace derail

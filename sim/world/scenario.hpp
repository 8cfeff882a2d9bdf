#pragma once

#include <derail/sim/world/run.hpp>

#include <string>
#include <string_view>
#include <vector>

namespace derail {

/// The same scenario with one part replaced by a faulty one, for measuring the search.
struct Bug {
  std::string name;
  std::string summary;
  Setup setup;
};

struct Scenario {
  std::string name;
  std::string summary;
  Setup setup;
  std::vector<Bug> bugs;

  /// Gives the world with that bug planted, or the sound one for "" or "none". Throws InputError,
  /// naming the bugs there are.
  [[nodiscard]] const Setup& setup_with(std::string_view bug) const;
};

/// The scenarios that a program knows, by name.
struct Catalog {
  std::vector<Scenario> scenarios;

  /// Takes any letter case. Throws InputError, naming the scenarios there are.
  [[nodiscard]] const Scenario& find(std::string_view name) const;
};

/// Gives everything that DERAIL_SCENARIO and DERAIL_BUG define in this program.
const Catalog& registered_scenarios();

namespace detail {

struct Registration {
  Registration(std::string_view scenario, std::string_view bug, void (*setup)(World&),
               std::string_view summary = "");
};

}  // namespace detail
}  // namespace derail

/// `DERAIL_SCENARIO(counter, world) { ... }`, or with a summary as a third argument.
#define DERAIL_SCENARIO(name, world, ...)                               \
  static void derail_scenario_##name(::derail::World&);                 \
  static const ::derail::detail::Registration derail_registered_##name( \
      #name, "", derail_scenario_##name __VA_OPT__(, ) __VA_ARGS__);    \
  static void derail_scenario_##name(                                   \
      ::derail::World& world) /* NOLINT(bugprone-macro-parentheses): a name */

/// `DERAIL_BUG(counter, lost_ack, world, "what is wrong") { ... }` builds the scenario's world
/// around a faulty part, when a run is given `--bug lost_ack`.
#define DERAIL_BUG(scenario, name, world, ...)                                       \
  static void derail_bug_##scenario##_##name(::derail::World&);                      \
  static const ::derail::detail::Registration derail_registered_##scenario##_##name( \
      #scenario, #name, derail_bug_##scenario##_##name __VA_OPT__(, ) __VA_ARGS__);  \
  static void derail_bug_##scenario##_##name(                                        \
      ::derail::World& world) /* NOLINT(bugprone-macro-parentheses): a name */

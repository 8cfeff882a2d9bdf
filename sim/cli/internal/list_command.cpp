#include <derail/sim/case/target.hpp>
#include <derail/sim/cli/internal/commands.hpp>
#include <derail/sim/cli/internal/json_text.hpp>
#include <derail/sim/search/strategy.hpp>
#include <derail/sim/world/settings/outline.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <memory>
#include <utility>

namespace derail::cli {
namespace {

struct Listed {
  const Scenario* scenario;
  Outline outline;
};

Json to_json(const std::vector<ParameterInfo>& parameters) {
  Json list = Json::array();
  for (const ParameterInfo& info : parameters) {
    list.push_back({{"name", info.name},
                    {"help", info.help},
                    {"usual", info.usual},
                    {"allowed", info.allowed}});
  }
  return list;
}

Json to_json(const std::vector<Listed>& listed) {
  Json scenarios = Json::array();
  Json bugs = Json::array();
  for (const auto& [scenario, outline] : listed) {
    Json laws = Json::array();
    for (const auto& law : outline.always) laws.push_back({{"name", law}, {"kind", "always"}});
    for (const auto& law : outline.eventually) {
      laws.push_back({{"name", law}, {"kind", "eventually"}});
    }
    for (const auto& law : outline.finally) laws.push_back({{"name", law}, {"kind", "finally"}});
    scenarios.push_back({{"name", scenario->name},
                         {"summary", scenario->summary},
                         {"parameters", to_json(outline.parameters)},
                         {"controls", to_json(outline.controls)},
                         {"laws", laws},
                         {"probes", outline.probes}});
    for (const Bug& bug : scenario->bugs) {
      bugs.push_back({{"name", bug.name}, {"scenario", scenario->name}, {"summary", bug.summary}});
    }
  }
  Json ways = Json::array();
  for (const Strategy& strategy : strategies()) {
    ways.push_back({{"name", strategy.name}, {"summary", strategy.summary}});
  }
  return {{"scenarios", scenarios}, {"bugs", bugs}, {"strategies", ways}};
}

using Rows = std::vector<std::pair<std::string, std::string>>;

void print_section(std::string_view title, const Rows& rows) {
  if (rows.empty()) return;
  std::size_t width = 0;
  for (const auto& row : rows) width = std::max(width, row.first.size());
  fmt::print("  {}\n", title);
  for (const auto& [name, text] : rows) {
    fmt::print("    {:{}}{}\n", name, text.empty() ? name.size() : width + 2, text);
  }
}

Rows rows_of(const std::vector<ParameterInfo>& parameters, bool with_limits) {
  Rows rows;
  for (const ParameterInfo& info : parameters) {
    rows.emplace_back(
        info.name, info.usual.empty() ? info.help : fmt::format("{} [{}]", info.help, info.usual));
    if (with_limits) rows.emplace_back("", "takes " + info.allowed);
  }
  return rows;
}

void print_scenario(const Scenario& scenario, const Outline& outline, bool in_full) {
  fmt::print("{}{}{}\n", scenario.name, scenario.summary.empty() ? "" : ": ", scenario.summary);
  print_section("parameters", rows_of(outline.parameters, in_full));
  if (in_full) print_section("settings of every scenario", rows_of(outline.controls, true));

  Rows laws, probes, bugs;
  for (const std::string& law : outline.always) laws.emplace_back("always", law);
  for (const std::string& law : outline.eventually) laws.emplace_back("eventually", law);
  for (const std::string& law : outline.finally) laws.emplace_back("finally", law);
  for (const std::string& probe : outline.probes) probes.emplace_back(probe, "");
  for (const Bug& bug : scenario.bugs) bugs.emplace_back(bug.name, bug.summary);
  print_section("laws", laws);
  print_section("probes", probes);
  print_section("planted bugs", bugs);
}

struct ListArguments {
  std::vector<std::string> scenarios;
  bool json = false;
};

ExitStatus list(const Program& program, const ListArguments& arguments) {
  const detail::ReservedOutput reserved{arguments.json};
  std::vector<Listed> listed;
  const auto add = [&](const Scenario& each) { listed.push_back({&each, outline(each.setup)}); };
  const std::vector<Target> named = arguments.scenarios.empty()
                                        ? std::vector<Target>()
                                        : resolve_targets(program.catalog, {arguments.scenarios});
  for (const Target& target : named) add(*target.scenario);
  const bool all = listed.empty();
  if (all) std::ranges::for_each(program.catalog.scenarios, add);

  if (arguments.json) {
    print_json(to_json(listed));
    return ExitStatus::held;
  }
  std::string_view gap;
  for (const auto& [scenario, outline] : listed) {
    fmt::print("{}", std::exchange(gap, "\n"));
    print_scenario(*scenario, outline, !all);
  }
  if (listed.empty()) {
    fmt::print("This program has no scenarios. DERAIL_SCENARIO defines one.\n");
  } else if (all) {
    fmt::print("\n`{} list SCENARIO` adds the settings for time, network and faults.\n",
               program.name);
  }
  return ExitStatus::held;
}

}  // namespace

Command list_command(const Program& program) {
  const auto arguments = std::make_shared<ListArguments>();
  return {.name = "list",
          .summary = "Show the scenarios, with their parameters, laws and planted bugs",
          .examples = {"list", "list --json"},
          .options = {{"scenario", "NAME", "Show only these scenarios or files, in full",
                       &arguments->scenarios},
                      {"--json", "", "Print one JSON object", &arguments->json}},
          .run = [&program, arguments] { return list(program, *arguments); }};
}

}  // namespace derail::cli

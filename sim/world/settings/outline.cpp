#include <derail/sim/engine/input_error.hpp>
#include <derail/sim/engine/text.hpp>
#include <derail/sim/world/internal/simulation.hpp>
#include <derail/sim/world/settings/outline.hpp>

#include <algorithm>
#include <ranges>
#include <set>

namespace derail {
namespace {

void require_node(const Outline& outline, std::string_view name) {
  if (std::ranges::count(outline.nodes, normalized(name), normalized) > 0) return;
  const std::string roles = outline.roles.empty() ? "" : "; roles: " + joined(outline.roles);
  throw InputError(fmt::format("there is no node or role `{}`. Nodes: {:.400}{}", name,
                               joined(outline.nodes), roles));
}

void require_nodes_or_role(const Outline& outline, const std::string& item) {
  if (std::ranges::count(outline.roles, item) > 0) return;
  if (item.starts_with("the ")) require_node(outline, item);
  for (const std::string_view name : split(item, " ")) require_node(outline, name);
}

void require_links(const Outline& outline, const detail::Rules& rules) {
  std::set<std::string> linked;
  for (const auto& [one, other] : rules.named_links) {
    require_node(outline, one);
    require_node(outline, other);
    linked.insert({normalized(one), normalized(other)});
  }
  std::vector<std::string> left_out = outline.constant_nodes;
  std::erase_if(left_out,
                [&](const std::string& node) { return linked.contains(normalized(node)); });
  if (linked.empty() || left_out.empty()) return;
  throw InputError(
      fmt::format("`topology` must link every node, and leaves out: {:.400}", joined(left_out)));
}

void require_disk(const Outline& outline, std::string_view name) {
  std::set<std::string> disks(outline.disks.begin(), outline.disks.end());
  disks.insert(outline.nodes.begin(), outline.nodes.end());
  if (std::ranges::count(disks, normalized(name), normalized) > 0) return;
  throw InputError(fmt::format("there is no disk `{:.80}`. Disks: {:.400}", name, joined(disks)));
}

void require_known_names(const Outline& outline, const Settings& setting) {
  detail::Rules rules;
  detail::apply_controls(rules, setting);
  require_links(outline, rules);
  for (const DamageOptions& options : rules.damage.allowed) {
    for (const std::string& disk : options.disks) require_disk(outline, disk);
  }
  for (const Outcome& scripted : rules.script) {
    const detail::FaultStep step = detail::parse_fault_step(scripted);
    for (const std::string& phrase : {step.left.phrase, step.right.phrase}) {
      if (phrase == detail::everyone_else) continue;
      for (const std::string& item : detail::items_in(phrase)) require_nodes_or_role(outline, item);
    }
  }
}

}  // namespace

void Outline::check(std::string_view key, std::string_view value) const {
  for (const auto* list : {&parameters, &controls}) {
    const auto found = std::ranges::find(*list, key, &ParameterInfo::name);
    if (found == list->end()) continue;
    found->check(value);
    if (const auto refusal = refusals.find(key); refusal != refusals.end()) {
      throw InputError(refusal->second);
    }
    return require_known_names(*this, {{std::string(key), std::string(value)}});
  }
  const auto names = [](const auto& list) {
    return joined(list | std::views::transform(&ParameterInfo::name));
  };
  throw InputError(fmt::format("there is no parameter `{:.80}`. The scenario has: {}. All have: {}",
                               key, parameters.empty() ? "none" : names(parameters),
                               names(controls)));
}

void detail::Outliner::list(std::vector<std::string> Outline::* names, std::string_view name) {
  if (listed_.emplace(&(found.*names), name).second) (found.*names).emplace_back(name);
}

void detail::Outliner::add_world(const Setup& setup, const Settings& settings, Source& source) {
  const StepReader untraced;
  Simulation sim(settings, source, untraced);
  sim.outliner = this;
  sim.build(setup);
  found.refusals.merge(std::exchange(limits, {}).judge(sim.rules, settings));
  if (found.controls.empty()) {
    found.controls = describe_controls(sim.rules);
    found.constant_nodes = found.nodes;
  }
  std::erase_if(found.constant_nodes,
                [&](const std::string& node) { return sim.nodes.find(node) == nullptr; });
}

}  // namespace derail

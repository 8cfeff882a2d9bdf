#include <derail/laws/machines/internal/causes.hpp>
#include <derail/sim/engine/text.hpp>

#include <algorithm>
#include <tuple>

namespace derail::laws::machines {
namespace {

bool explains(const Finding& simpler, const Finding& other) {
  if (!std::ranges::includes(other.traits, simpler.traits)) return false;
  const bool linked =
      other.echoes.contains(simpler.symptom) || simpler.echoes.contains(other.symptom);
  if (std::ranges::all_of(simpler.traits, &Trait::is_setting)) {
    return linked && other.traits == simpler.traits;
  }
  return linked || simpler.symptom.difference == other.symptom.difference;
}

}  // namespace

std::string label_of(const Symptom& symptom, const Traits& traits) {
  std::vector<std::string_view> names;
  for (const Trait& trait : traits) names.emplace_back(trait.name);
  return symptom.op + ": " + symptom.difference + (names.empty() ? "" : ", with ") +
         joined(names, " and ");
}

std::vector<std::vector<const Finding*>> group_by_cause(const std::vector<Finding>& findings) {
  std::vector<const Finding*> sorted;
  sorted.reserve(findings.size());
  for (const Finding& finding : findings) sorted.push_back(&finding);
  std::ranges::sort(sorted, {}, [](const Finding* finding) {
    return std::tuple(finding->traits.size(), finding->example.difference.line,
                      finding->example.cause);
  });
  std::vector<std::vector<const Finding*>> groups;
  for (const Finding* finding : sorted) {
    const auto group = std::ranges::find_if(
        groups, [&](const auto& members) { return explains(*members.front(), *finding); });
    (group == groups.end() ? groups.emplace_back() : *group).push_back(finding);
  }
  return groups;
}

}  // namespace derail::laws::machines

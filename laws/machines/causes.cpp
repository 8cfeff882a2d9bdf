#include <derail/laws/machines/internal/causes.hpp>

#include <algorithm>
#include <iterator>
#include <tuple>

// A fault that is filed under another's cause goes unnoticed, while a fault with two causes only
// costs the reader a moment. So findings are put together only on evidence.
namespace derail::laws::machines {
namespace {

using Role = Trait::Role;

Traits with_role(const Finding& finding, Role role) {
  Traits chosen;
  std::ranges::copy_if(finding.traits, std::inserter(chosen, chosen.end()),
                       [&](const Trait& trait) { return trait.role == role; });
  return chosen;
}

// Tells whether both miss the same error, or both give the same error where it is not due.
bool share_an_error(const Symptom& one, const Symptom& other) {
  const auto is_error = [](const std::string& name) { return !name.empty() && name != "ok"; };
  return (is_error(one.due) && one.due == other.due) ||
         (is_error(one.given) && one.given == other.given);
}

bool explains(const Finding& simpler, const Finding& other) {
  const bool needs_more = std::ranges::includes(other.traits, simpler.traits);
  const bool needs_the_same = have_the_same_needs(simpler, other);
  const bool leads_to_other = simpler.echoes.contains(other.symptom);
  const bool leads_to_simpler = other.echoes.contains(simpler.symptom);
  if (!with_role(simpler, Role::trigger).empty()) {
    return (needs_the_same || needs_more) &&
           (leads_to_other || leads_to_simpler || share_an_error(simpler.symptom, other.symptom) ||
            simpler.symptom.difference == other.symptom.difference);
  }
  // A fault with no trigger shows in the state of many a case that failed for another reason.
  if (!needs_the_same) return false;
  // Every case leads to its own symptom, so that is no evidence where both have the same one.
  return simpler.symptom == other.symptom ? needs_more : leads_to_other && leads_to_simpler;
}

// The least finding names its group. A wrong answer says more than a wrong record of it, and a
// missing or needless error says more than one error in place of another.
auto complexity(const Finding* finding) {
  const Symptom& symptom = finding->symptom;
  const bool two_errors = !symptom.due.empty() && symptom.due != "ok" && symptom.given != "ok";
  const auto count = [&](Role role) {
    return std::ranges::count(finding->traits, role, &Trait::role);
  };
  return std::tuple(count(Role::trigger), count(Role::setting), count(Role::means),
                    symptom.op.starts_with("inspect"), two_errors, finding->example.difference.line,
                    finding->example.cause);
}

}  // namespace

std::string label_of(const Symptom& symptom, const Traits& traits) {
  std::string label = symptom.op + ": " + symptom.difference;
  std::size_t named = 0;
  for (const Trait& trait : traits) {
    ++named;
    const char* const separator = named == traits.size() ? " and " : ", ";
    label += named == 1 ? ", with " : separator;
    label += trait.name;
  }
  return label;
}

bool have_the_same_needs(const Finding& one, const Finding& other) {
  return with_role(one, Role::trigger) == with_role(other, Role::trigger) &&
         with_role(one, Role::setting) == with_role(other, Role::setting);
}

std::vector<std::vector<const Finding*>> group_by_cause(const std::vector<Finding>& findings) {
  std::vector<const Finding*> sorted;
  sorted.reserve(findings.size());
  for (const Finding& finding : findings) sorted.push_back(&finding);
  std::ranges::sort(sorted, {}, complexity);
  std::vector<std::vector<const Finding*>> groups;
  for (const Finding* finding : sorted) {
    const auto group = std::ranges::find_if(groups, [&](const auto& members) {
      return std::ranges::any_of(members, [&](const Finding* member) {
        return have_the_same_needs(*members.front(), *member) && explains(*member, *finding);
      });
    });
    (group == groups.end() ? groups.emplace_back() : *group).push_back(finding);
  }
  return groups;
}

}  // namespace derail::laws::machines

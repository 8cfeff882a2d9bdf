#pragma once

#include <derail/laws/machines/check.hpp>
#include <derail/laws/machines/internal/symptom.hpp>
#include <derail/laws/machines/internal/traits.hpp>

#include <set>
#include <string>
#include <vector>

namespace derail::laws::machines {

/// A finding is the smallest case seen with one symptom and one set of traits.
struct Finding {
  Symptom symptom;
  Traits traits;
  /// Holds the other symptoms that show when the state that this case leaves is looked at.
  std::set<Symptom> echoes;
  Counterexample example;
};

/// Returns words such as "poll: too few events, with max_queue".
std::string label_of(const Symptom& symptom, const Traits& traits);

/// Puts together the findings that seem to come from one fault. Each group starts with its
/// simplest finding, and the groups are in the order of those. The order of `findings` is of no
/// account.
std::vector<std::vector<const Finding*>> group_by_cause(const std::vector<Finding>& findings);

}  // namespace derail::laws::machines

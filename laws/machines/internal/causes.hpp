#pragma once

#include <derail/laws/machines/check.hpp>
#include <derail/laws/machines/internal/shrinker.hpp>
#include <derail/laws/machines/internal/symptom.hpp>
#include <derail/laws/machines/internal/traits.hpp>

#include <optional>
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
  /// Holds the case if it was too long to be shrunk during the search.
  std::optional<Mismatch> unfinished;
};

/// Returns words such as "poll: too few events, with max_queue".
std::string label_of(const Symptom& symptom, const Traits& traits);

/// Tells whether the two have the same traits, leaving aside those that are only means.
bool have_the_same_needs(const Finding& one, const Finding& other);

/// Puts together the findings that seem to come from one fault. Each group starts with its
/// simplest finding, and the groups are in the order of those. The order of `findings` is of no
/// account.
std::vector<std::vector<const Finding*>> group_by_cause(const std::vector<Finding>& findings);

}  // namespace derail::laws::machines

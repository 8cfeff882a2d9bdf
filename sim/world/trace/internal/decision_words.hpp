#pragma once

#include <derail/sim/world/decisions/internal/kinds.hpp>
#include <derail/sim/world/trace/trace.hpp>

namespace derail::detail {

/// Parameters and noise hold for a whole run, and shape no one step.
inline bool is_about_the_world(const KindInfo& info) {
  return info.category == Category::parameter || info.category == Category::noise;
}

/// Fills in the node and the words of a decision that `step` carries. The words say only what the
/// step's own text does not. A kind with no wording of its own reads as it does in a case.
void put_in_words(StepDecision& told, const Step& step);

}  // namespace derail::detail

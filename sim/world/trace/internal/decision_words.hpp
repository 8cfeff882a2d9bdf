#pragma once

#include <derail/sim/world/trace/trace.hpp>

// What a decision is to the reader of a trace.
namespace derail::detail {

/// Parameters and noise hold for a whole run, and shape no one step.
bool is_about_the_world(const Decision& decision);

/// Tells whether a decision makes something go wrong or out of turn, as a choice does not.
bool is_a_disturbance(const Decision& decision);

bool holds_up_a_message(const Decision& decision);

/// Fills in the node and the words of a decision that `step` carries. The words say only what the
/// step's own text does not. A kind with no wording of its own reads as it does in a case.
void put_in_words(StepDecision& told, const Step& step);

}  // namespace derail::detail

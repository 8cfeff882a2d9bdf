#pragma once

#include <derail/laws/machines/internal/machine.hpp>

#include <vector>

// The ways of shrinking that only the broker's cases have.
namespace derail::laws::machines {

/// Gives subscriptions the ids that they get once the `dropped` requests are gone.
void renumber_subscriptions(Transcript& original, std::vector<bool>& dropped);

/// The case without whatever made its subscriptions read the journal, and so with their live ids.
std::vector<Requests> with_live_subscriptions(const Transcript& original);

/// The case with two steps of the clock made as one.
std::vector<Requests> with_merged_advances(const Transcript& original);

}  // namespace derail::laws::machines

#pragma once

#include <derail/laws/machines/internal/machine.hpp>

#include <array>
#include <string_view>
#include <vector>

// The ways of shrinking that only the broker's cases have.
namespace derail::laws::machines {

/// Shrinking moves what is wrong with an event into the first of these fields if it can, and a
/// second flaw into the second.
inline constexpr std::array<std::string_view, 2> plainest_fields = {"source", "datacontenttype"};

/// Gives subscriptions the ids that they get once the `dropped` requests are gone.
void renumber_subscriptions(Transcript& original, std::vector<bool>& dropped);

/// The case without whatever made its subscriptions read the journal, and so with their live ids.
std::vector<Requests> with_live_subscriptions(const Transcript& original);

/// The case with two steps of the clock made as one.
std::vector<Requests> with_merged_advances(const Transcript& original);

/// Returns the case with one flaw, id or cursor put in its plainest form. Whatever stays odd after
/// that is needed for the failure.
std::vector<Requests> with_plainer_texts(const Transcript& original);

}  // namespace derail::laws::machines

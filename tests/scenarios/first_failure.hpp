#pragma once

#include "sim/disk/runs.hpp"

#include <string>

namespace derail::scenarios {

/// The first failure among a few seeds of a scenario around `parts`, as "LAW: CAUSE: ...", or "".
template <class Parts>
std::string first_failure(void (*scenario)(World&, const Parts&),
                          const std::type_identity_t<Parts>& parts, const Settings& settings,
                          std::uint64_t seeds) {
  return testing::first_failure([&](World& world) { scenario(world, parts); }, seeds, "", settings);
}

}  // namespace derail::scenarios

#pragma once

#include "sim/disk/runs.hpp"

#include <string>

namespace derail::scenarios {

/// The first failure among a few seeds of a scenario around `parts`, as "LAW: CAUSE: ...", or "".
template <class Parts>
std::string first_failure(void (*scenario)(World&, const Parts&),
                          const std::type_identity_t<Parts>& parts, const Settings& settings,
                          std::uint64_t seeds) {
  const Setup setup = [&](World& world) { scenario(world, parts); };
  for (std::uint64_t seed = 0; seed < seeds; ++seed) {
    const RunResult run = run_seed(setup, settings, find_strategy(), seed);
    if (run.failure) return testing::failure_text(run);
  }
  return "";
}

}  // namespace derail::scenarios

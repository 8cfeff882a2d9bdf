#pragma once

#include <derail/sim/source/simulate.hpp>

#include <cstdint>
#include <span>
#include <string_view>

namespace derail {

/// Seeds stay below this, so that every JSON reader keeps them exact.
inline constexpr std::uint64_t seed_limit = std::uint64_t{1} << 53;

/// A way to turn a seed into the plan of a run.
struct Strategy {
  std::string_view name;
  std::string_view summary;
  Plan (*plan)(std::uint64_t seed);
};

/// Lists the strategies, with the default first.
std::span<const Strategy> strategies();

/// Gives the default for an empty name. Throws InputError, naming the strategies there are.
const Strategy& find_strategy(std::string_view name = "");

/// Makes one run of a search. Throws InputError for a bad setting.
RunResult run_seed(const Setup& setup, const Settings& settings, const Strategy& strategy,
                   std::uint64_t seed, const Observers& observers = {});

}  // namespace derail

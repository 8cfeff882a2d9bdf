#pragma once

#include <derail/sim/case/target.hpp>
#include <derail/sim/isolation/process_laws.hpp>

#include <cstdint>
#include <functional>
#include <optional>

namespace derail {

struct Sighting {
  std::uint64_t seed = 0;
  Failure failure;
};

struct HuntBounds {
  std::uint64_t first_seed = 0;
  std::uint64_t seeds = seed_limit;
  Duration cpu_time = Duration::max();
  Limits limits;
  /// It is called in the child process, after each run.
  std::function<void(const RunResult&)> on_run;
};

struct Hunted {
  std::optional<Sighting> sighting;
  std::uint64_t runs = 0;
  Duration cpu_time{};  ///< Of the runs alone, and not of starting their process.
};

/// Runs seeds in order, in a child process, until one fails or a bound is reached.
Hunted hunt(const Target& target, const HuntBounds& bounds);

}  // namespace derail

#pragma once

#include <derail/sim/cli/command.hpp>
#include <derail/sim/isolation/process_laws.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

// How much of the machine the code under test may use.
namespace derail::cli {

/// The options that `run` and `replay` share.
struct LimitArguments {
  std::optional<Duration> hang;
  std::optional<Size> memory;

  void add_to(std::vector<Option>& options);
  /// Throws InputError for a limit that no run could keep.
  [[nodiscard]] Limits limits() const;
};

/// Gives the fewest cores that the process's affinity, Slurm and its control groups allow, and at
/// least one. It looks for /proc and /sys below `root`.
std::uint64_t usable_cores(const std::string& root = "/");

}  // namespace derail::cli

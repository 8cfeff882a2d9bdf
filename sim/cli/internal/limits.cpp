#include <derail/sim/cli/internal/limits.hpp>
#include <derail/sim/engine/input_error.hpp>
#include <derail/sim/engine/text.hpp>

#include <fmt/format.h>
#include <sched.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <filesystem>
#include <fstream>

namespace derail::cli {
namespace {

// Version 2 of control groups keeps the quota and its period in one file, and version 1 in two.
// Without a quota, one says "max" and the other -1, and this gives 0.
std::int64_t cores_in_quota(const std::filesystem::path& group) {
  std::int64_t quota = 0, period = 0;
  std::ifstream(group / "cpu.max") >> quota >> period;
  std::ifstream(group / "cpu.cfs_quota_us") >> quota;
  std::ifstream(group / "cpu.cfs_period_us") >> period;
  return quota > 0 && period > 0 ? (quota - 1) / period + 1 : 0;
}

}  // namespace

void LimitArguments::add_to(std::vector<Option>& options) {
  const Limits usual;
  options.push_back({"--hang-limit", "TIME",
                     fmt::format("How long one step may take [{}]", to_string(usual.hang)), &hang});
  options.push_back({"--memory-limit", "SIZE",
                     fmt::format("How much memory one run may take; a number alone is in MiB [{}G]",
                                 usual.memory >> 30),
                     &memory});
}

Limits LimitArguments::limits() const {
  const Limits usual;
  const Limits given{hang.value_or(usual.hang), memory ? memory->bytes : usual.memory};
  if (given.hang <= 0s) throw InputError("--hang-limit must be longer than 0");
  if (given.memory < 1 << 20) throw InputError("--memory-limit must be at least 1M");
  return given;
}

std::uint64_t usable_cores(const std::string& root) {
  // One cpu_set_t holds 1,024 CPUs, and the kernel refuses a mask that is smaller than its own.
  std::array<cpu_set_t, 64> mask{};
  sched_getaffinity(0, sizeof mask, mask.data());
  std::int64_t cores = std::max(CPU_COUNT_S(sizeof mask, mask.data()), 1);
  const auto lower_to = [&](std::int64_t limit) {
    if (limit > 0) cores = std::min(cores, limit);
  };
  if (const char* const booked = std::getenv("SLURM_CPUS_PER_TASK")) {
    lower_to(parse_integer(booked).value_or(0));
  }
  // Each line is ID:CONTROLLERS:PATH, and every group along that path may have a quota.
  const std::filesystem::path top(root);
  std::ifstream groups(top / "proc/self/cgroup");
  for (std::string id, controllers, path; std::getline(groups, id, ':') &&
                                          std::getline(groups, controllers, ':') &&
                                          std::getline(groups, path);) {
    std::filesystem::path group = top / "sys/fs/cgroup" / controllers;
    lower_to(cores_in_quota(group));
    for (const std::string_view name : split(path, "/")) lower_to(cores_in_quota(group /= name));
  }
  return cores;
}

}  // namespace derail::cli

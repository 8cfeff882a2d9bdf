#pragma once

#include <derail/sim/world/laws/law.hpp>

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

namespace derail::detail {

struct Simulation;

/// Turns the lines that Antithesis's SDKs write into the laws and probes of one run.
class Assertions {
 public:
  /// A run's programs may have this many different probes.
  static constexpr std::size_t most_probes = 5000;

  explicit Assertions(Simulation& sim) : sim_(sim) {}

  /// Must be called as code of the node that wrote the line. Gives false if that is not JSON, or is
  /// an assertion that lacks a part. The SDKs' other lines have no effect.
  bool take(std::string_view line);

 private:
  struct KnownProbe {
    Probe probe;
    std::uint64_t hits = 0;
  };

  /// Gives null past the limit, which ends the run.
  KnownProbe* declare(const std::string& message);

  Simulation& sim_;
  std::map<std::string, KnownProbe> probes_;
};

}  // namespace derail::detail

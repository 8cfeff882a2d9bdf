#pragma once

#include <derail/model/gate/gate.hpp>
#include <derail/model/result.hpp>

#include <compare>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>

namespace derail::gate {

/// Names an epoch by its generation and the event that declared it. Both numbers start at 1.
struct EpochAddress {
  std::uint64_t generation = 1;
  StationId station{};
  std::uint64_t counter = 1;

  bool operator==(const EpochAddress&) const = default;
};

/// The offered address is of an older generation than the adopted one, or a rival in the same.
struct EpochConflict {
  EpochAddress adopted;
  EpochAddress offered;

  bool operator==(const EpochConflict&) const = default;
};

struct EpochProgress {
  std::optional<EpochAddress> adopted;

  /// Takes a first or higher generation, ignores a repeat, and otherwise fails unchanged.
  [[nodiscard]] Result<void, EpochConflict> adopt(EpochAddress address);

  bool operator==(const EpochProgress&) const = default;

  /// Orders by generation. Different addresses of one generation are unordered.
  std::partial_ordering operator<=>(const EpochProgress& other) const;
};

/// Returns text such as "generation 2 of 3#1", for an epoch that station 3's first event declared.
std::string to_string(const EpochAddress& address);
std::string to_string(const EpochProgress& progress);

template <>
inline constexpr bool prints_by_to_string<EpochAddress> = true;
template <>
inline constexpr bool prints_by_to_string<EpochProgress> = true;

/// Releases the events of the adopted epoch and holds those of later ones. Its progress moves by
/// `Ideal::adopt_epoch` alone, so it is not a ReleaseDrivenGate.
struct EpochGate {
  using Dep = EpochAddress;
  using Progress = EpochProgress;

  static bool deliverable(const Progress& progress, StationId /*sender*/, const Dep& address) {
    return progress.adopted == address;
  }
  static bool stale(const Progress& progress, StationId /*sender*/, const Dep& address) {
    return progress.adopted && *progress.adopted != address &&
           address.generation <= progress.adopted->generation;
  }
  static void advance(Progress& /*progress*/, StationId /*sender*/, const Dep& /*address*/) {}
};

/// This gate has one counter, which is the adopted generation.
template <>
struct Wakeups<EpochGate> {
  static void awaited(const EpochProgress& progress, StationId /*sender*/,
                      const EpochAddress& address, Marks& marks) {
    if (progress.adopted != address) {
      marks.push_back({0, address.generation});
    } else if (address.generation < std::numeric_limits<std::uint64_t>::max()) {
      marks.push_back({0, address.generation + 1});
    }
  }
  static void reached(const EpochProgress& /*progress*/, StationId /*sender*/,
                      const EpochAddress& address, Marks& marks) {
    marks.push_back({0, address.generation});
  }
};

}  // namespace derail::gate

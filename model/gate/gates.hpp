#pragma once

#include <derail/model/gate/gate.hpp>
#include <derail/model/gate/version_vector.hpp>

#include <cstdint>

// The gates whose progress is a version vector.
namespace derail::gate {

/// Releases each sender's events in the order of their numbers, which start at 1.
struct Fifo {
  using Dep = std::uint64_t;
  using Progress = VersionVector;
  static constexpr bool release_driven = true;

  static bool deliverable(const Progress& progress, StationId sender, Dep number) {
    return number != 0 && number - 1 == progress[sender];
  }
  static bool stale(const Progress& progress, StationId sender, Dep number) {
    return number <= progress[sender];
  }
  static void advance(Progress& progress, StationId sender, Dep number) {
    progress.raise(sender, number);
  }
};

/// Releases an event after all that its sender knew when making it.
struct Causal {
  using Dep = VersionVector;
  using Progress = VersionVector;
  static constexpr bool release_driven = true;

  static bool deliverable(const Progress& progress, StationId sender, const Dep& dep) {
    return Fifo::deliverable(progress, sender, dep[sender]) && !dep.leads(progress, sender);
  }
  static bool stale(const Progress& progress, StationId sender, const Dep& dep) {
    return Fifo::stale(progress, sender, dep[sender]);
  }
  static void advance(Progress& progress, StationId /*sender*/, const Dep& dep) {
    progress.merge(dep);
  }
};

/// Releases an event once events of `dep` different stations have been released. It cannot tell
/// a duplicate, and releases every copy.
struct Quorum {
  using Dep = std::uint64_t;
  using Progress = VersionVector;
  static constexpr bool release_driven = true;

  static bool deliverable(const Progress& progress, StationId /*sender*/, Dep stations) {
    return progress.size() >= stations;
  }
  static bool stale(const Progress& /*progress*/, StationId /*sender*/, Dep /*stations*/) {
    return false;
  }
  static void advance(Progress& progress, StationId sender, Dep /*stations*/) {
    progress.raise(sender, 1);
  }
};

/// This gate has one counter for each station.
template <>
struct Wakeups<Fifo> {
  static void awaited(const VersionVector& progress, StationId sender, std::uint64_t number,
                      Marks& marks) {
    const bool next = Fifo::deliverable(progress, sender, number);
    marks.push_back({static_cast<std::uint64_t>(sender), next ? number : number - 1});
  }
  static void reached(const VersionVector& progress, StationId sender, std::uint64_t /*number*/,
                      Marks& marks) {
    marks.push_back({static_cast<std::uint64_t>(sender), progress[sender]});
  }
};

/// This gate has the counters of Fifo. An event that is its sender's next also watches one other
/// station that it waits for.
template <>
struct Wakeups<Causal> {
  static void awaited(const VersionVector& progress, StationId sender, const VersionVector& dep,
                      Marks& marks) {
    Wakeups<Fifo>::awaited(progress, sender, dep[sender], marks);
    if (!Fifo::deliverable(progress, sender, dep[sender])) return;
    if (const auto unmet = dep.first_lead(progress, sender)) {
      marks.push_back({static_cast<std::uint64_t>(unmet->station), unmet->count});
    }
  }
  static void reached(const VersionVector& progress, StationId sender, const VersionVector& dep,
                      Marks& marks) {
    // The event was deliverable, so its other counts had been reached before.
    Wakeups<Fifo>::reached(progress, sender, dep[sender], marks);
  }
};

/// This gate has one counter, which is the number of stations heard.
template <>
struct Wakeups<Quorum> {
  static void awaited(const VersionVector& progress, StationId /*sender*/, std::uint64_t stations,
                      Marks& marks) {
    if (progress.size() < stations) marks.push_back({0, stations});
  }
  static void reached(const VersionVector& progress, StationId /*sender*/,
                      std::uint64_t /*stations*/, Marks& marks) {
    marks.push_back({0, progress.size()});
  }
};

}  // namespace derail::gate

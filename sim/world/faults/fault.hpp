#pragma once

#include <array>
#include <cstddef>
#include <string_view>

namespace derail {

enum class Fault {
  loss,
  duplicate,
  delay,
  reorder,
  partition,
  clog,
  crash,
  pause,
  clock,
  store,
  disk,
  rare,
  split,
  reset,
  overlap,
  damage,
};

struct FaultInfo {
  Fault fault;
  std::string_view name;
  /// Its rate is a mean count for a run, not a chance at each message, call or visit.
  bool timed;
  std::string_view summary;
};

inline constexpr std::array all_faults{
    FaultInfo{Fault::loss, "loss", false, "a message is dropped"},
    FaultInfo{Fault::duplicate, "duplicate", false, "a message arrives twice"},
    FaultInfo{Fault::delay, "delay", false, "a message, write or call takes far longer than usual"},
    FaultInfo{Fault::reorder, "reorder", false, "an event changes place among those of its tick"},
    FaultInfo{Fault::partition, "partition", true, "links are cut"},
    FaultInfo{Fault::clog, "clog", true, "a link holds its messages back"},
    FaultInfo{Fault::crash, "crash", true, "a node crashes, and restarts later"},
    FaultInfo{Fault::pause, "pause", true, "a node stops, and resumes later"},
    FaultInfo{Fault::clock, "clock", true, "a node's clock is skewed, drifts or jumps"},
    FaultInfo{Fault::store, "store", false, "a store call fails, whether or not it took effect"},
    FaultInfo{Fault::disk, "disk", false, "a disk call fails"},
    FaultInfo{Fault::rare, "rare", false, "a branch behind Node::rarely is taken"},
    FaultInfo{Fault::split, "split", false, "a write to a connection arrives in two pieces"},
    FaultInfo{Fault::reset, "reset", false, "a connection is reset at a write"},
    FaultInfo{Fault::overlap, "overlap", false, "a store's transaction stays open, or rolls back"},
    FaultInfo{Fault::damage, "damage", true, "synced data is damaged, where that is allowed"},
};

/// One value for each kind of fault.
template <class T>
struct PerFault {
  std::array<T, all_faults.size()> values{};

  constexpr T& operator[](Fault fault) { return values[static_cast<std::size_t>(fault)]; }
  constexpr const T& operator[](Fault fault) const {
    return values[static_cast<std::size_t>(fault)];
  }
  bool operator==(const PerFault&) const = default;
};

}  // namespace derail

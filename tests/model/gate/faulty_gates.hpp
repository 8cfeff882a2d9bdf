#pragma once

#include <derail/model/gate/gates.hpp>

// Each breaks one law.
namespace derail::gate::faulty {

/// Remembers only a sender's latest number, so older duplicates go back to waiting.
struct ForgetsStale : Fifo {
  static bool stale(const Progress& progress, StationId sender, Dep number) {
    return number == progress[sender];
  }
};

struct DeliversRepeats : Fifo {
  static bool deliverable(const Progress& progress, StationId sender, Dep number) {
    return Fifo::deliverable(progress, sender, number) ||
           (number != 0 && number == progress[sender]);
  }
};

struct OnlyAtBottom : Quorum {
  static bool deliverable(const Progress& progress, StationId /*sender*/, Dep /*dep*/) {
    return progress.empty();
  }
};

/// Takes the dep in place of merging it.
struct Overwrites : Causal {
  static void advance(Progress& progress, StationId /*sender*/, const Dep& dep) { progress = dep; }
};

}  // namespace derail::gate::faulty

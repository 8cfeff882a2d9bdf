// Faulty gates.

#include <derail/scenarios/broadcast/broadcast.hpp>

namespace derail::scenarios {
namespace {

using gate::StationId;
using Order = laws::DeliveryOrder;

struct ShortMemory : gate::Fifo {
  static bool stale(const Progress& progress, StationId sender, Dep number) {
    return number <= progress[sender] && progress[sender] - number < 3;
  }
};

DERAIL_BUG(broadcast, stale_forgotten, world,
           "a FIFO gate remembers only a sender's last three events as stale") {
  broadcast(world, through_gate<ShortMemory>({Order::Fifo}));
}

struct AtOrBeforeNext : gate::Fifo {
  static bool deliverable(const Progress& progress, StationId sender, Dep number) {
    return number <= progress[sender] + 1;
  }
};

DERAIL_BUG(broadcast, stale_and_deliverable, world,
           "a FIFO gate finds any event up to the next deliverable") {
  broadcast(world, through_gate<AtOrBeforeNext>({Order::Fifo}));
}

struct ExactlyCaughtUp : gate::Quorum {
  static bool deliverable(const Progress& progress, StationId /*sender*/, Dep stations) {
    return progress.size() == stations;
  }
};

DERAIL_BUG(broadcast, deliverable_revoked, world,
           "a quorum gate wants exactly as many stations as asked for, and no more") {
  broadcast(world, through_gate<ExactlyCaughtUp>({Order::Any, false}));
}

struct CopiesDep : gate::Causal {
  static void advance(Progress& progress, StationId /*sender*/, const Dep& dep) { progress = dep; }
};

DERAIL_BUG(broadcast, progress_lowered, world,
           "a causal gate assigns an event's vector instead of merging it") {
  broadcast(world, through_gate<CopiesDep>({Order::Causal}));
}

struct StopsAtSender : gate::Causal {
  static bool deliverable(const Progress& progress, StationId sender, const Dep& dep) {
    const auto unmet = dep.first_lead(progress, sender);
    return gate::Fifo::deliverable(progress, sender, dep[sender]) &&
           (!unmet || unmet->station > sender);
  }
};

DERAIL_BUG(broadcast, later_stations_ignored, world,
           "a causal gate stops reading a vector at the sender's own entry") {
  broadcast(world, through_gate<StopsAtSender>({Order::Causal}));
}

struct NeverStale : AtOrBeforeNext {
  static bool stale(const Progress& /*progress*/, StationId /*sender*/, Dep /*number*/) {
    return false;
  }
};

DERAIL_BUG(broadcast, never_stale, world, "a FIFO gate keeps the laws, but lets duplicates in") {
  broadcast(world, through_gate<NeverStale>({Order::Fifo}));
}

struct NarrowsNumber : gate::Fifo {
  static bool deliverable(const Progress& progress, StationId sender, Dep number) {
    return gate::Fifo::deliverable(progress, sender, number) && !stale(progress, sender, number);
  }
  static bool stale(const Progress& progress, StationId sender, Dep number) {
    return static_cast<std::uint32_t>(number) <= progress[sender];
  }
};

// After electric-sql/electric/pull/4761.
DERAIL_BUG(
    broadcast, number_in_32_bits, world,
    "a FIFO gate compares the low 32 bits of an event's number with all 64 of its progress") {
  broadcast(world, through_gate<NarrowsNumber>({Order::Fifo}));
}

}  // namespace
}  // namespace derail::scenarios

// Faulty backlogs and stations around a sound gate.

#include <derail/scenarios/broadcast/broadcast.hpp>

namespace derail::scenarios {
namespace {

using Order = laws::DeliveryOrder;

template <class G, class Payload>
struct ScansOncePerInsert : gate::Ideal<G, Payload> {
  using Base = gate::Ideal<G, Payload>;
  using Base::Base;

  auto try_insert(typename Base::Event event, std::size_t capacity) {
    releases_left = 2;
    return Base::try_insert(std::move(event), capacity);
  }
  auto pop_ready() { return releases_left-- > 0 ? Base::pop_ready() : std::nullopt; }

  std::int64_t releases_left = 2;
};

// After automerge/automerge-classic/pull/454.
DERAIL_BUG(broadcast, scan_once, world,
           "an insert frees only the events that waited for it, not those that waited for them") {
  broadcast(world, through_gate<gate::Causal, ScansOncePerInsert>({Order::Causal}));
}

template <class G, class Payload>
struct IgnoresPhysicalTime : gate::Ideal<G, Payload> {
  using Base = gate::Ideal<G, Payload>;
  using Base::Base;

  auto try_insert(typename Base::Event event, std::size_t capacity) {
    event.stamp.physical = 0;
    return Base::try_insert(std::move(event), capacity);
  }
  auto pop_ready() {
    auto released = Base::pop_ready();
    if (released) released->stamp = released->payload->stamp;
    return released;
  }
};

DERAIL_BUG(broadcast, logical_order, world,
           "the backlog orders stamps by their logical part, and not their physical") {
  broadcast(world, through_gate<gate::Causal, IgnoresPhysicalTime>({Order::Causal}));
}

template <class G, class Payload>
struct SavesProgressOnly : gate::Ideal<G, Payload> {
  using Base = gate::Ideal<G, Payload>;
  using Base::Base;

  [[nodiscard]] std::vector<typename Base::Event> held() const {
    auto events = Base::held();
    std::erase_if(events, [this](const auto& event) { return !this->is_deliverable(event); });
    return events;
  }
};

// After automerge/automerge/issues/595.
DERAIL_BUG(broadcast, snapshot_omits_waiting, world,
           "a checkpoint leaves out the events that are still waiting") {
  broadcast(world, through_gate<gate::Causal, SavesProgressOnly>({Order::Causal}));
}

struct JudgesBatchByItsFirst : Station {
  using Station::Station;

  void take(Postings postings) override {
    if (offer(*postings.front()) != Backlog::Answer::stale) return Station::take(postings);
    for (const Posting* posting : postings) mark_taken(*posting);
  }
};

// After apache/pulsar/issues/6273.
DERAIL_BUG(broadcast, batch_dropped_as_stale, world,
           "a whole retransmission counts as a duplicate when its first event is one") {
  BroadcastParts parts = through_shipped_gate(world);
  parts.add_station = BroadcastParts::add<JudgesBatchByItsFirst>;
  broadcast(world, parts);
}

}  // namespace
}  // namespace derail::scenarios

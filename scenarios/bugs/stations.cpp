// Faulty backlogs, stations and stores around a sound gate.

#include <derail/scenarios/broadcast/broadcast.hpp>

#include <algorithm>
#include <utility>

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

template <class Faulty>
void broadcast_with(World& world) {
  BroadcastParts parts = through_shipped_gate(world);
  if constexpr (std::derived_from<Faulty, Station>) {
    parts.station_with<Faulty>();
  } else if constexpr (std::derived_from<Faulty, Resender>) {
    parts.resend_with<Faulty>();
  } else {
    parts.file_with<Faulty>();
  }
  broadcast(world, parts);
}

struct JudgesBatchByItsFirst : Station {
  using Station::Station;

  void take(Postings postings) override {
    if (offer(*postings.front()) != Backlog::Answer::stale) return Station::take(postings);
    for (const Posting* posting : postings) intake_.add(posting->id);
  }
};

// After apache/pulsar/issues/6273.
DERAIL_BUG(broadcast, batch_dropped_as_stale, world,
           "a whole retransmission counts as a duplicate when its first event is one") {
  broadcast_with<JudgesBatchByItsFirst>(world);
}

// Needless work.

struct ReadsHeadOnlyWhileFull : Station {
  using Station::Station;

  void take(Postings postings) override {
    Station::take(backlog_->size() < context_.capacity ? postings : postings.first(1));
  }
};

DERAIL_BUG(broadcast, full_reads_head_only, world,
           "a full station looks only at the first event of a retransmission") {
  broadcast_with<ReadsHeadOnlyWhileFull>(world);
}

struct TrustsLatestAck : Resender {
  using Resender::Resender;

  void acknowledged(const broadcasting::Ack& ack, Address from) override {
    peers_[from.index()].acked.through = ack.through;
    Resender::acknowledged(ack, from);
  }
};

DERAIL_BUG(broadcast, late_ack_rewinds, world,
           "an acknowledgement that was overtaken moves the resend cursor back") {
  broadcast_with<TrustsLatestAck>(world);
}

struct RestoresNoIntake : Station {
  using Station::Station;

  void restore(const SavedState& saved) override {
    Station::restore(saved);
    intake_ = Intake(producer_.knowledge());
  }
};

DERAIL_BUG(broadcast, intake_from_deliveries, world,
           "a restart works out the intake from what was delivered, and leaves out what is held") {
  broadcast_with<RestoresNoIntake>(world);
}

// Saving.

DERAIL_BUG(broadcast, overtaken_save_lands, world,
           "the store knows a retry only of its last save, so an older one that lands late wins") {
  BroadcastParts parts = through_shipped_gate(world);
  parts.guard = [](const SavedState& state, SaveId save) {
    return save.life == state.life && save.number != state.saves;
  };
  broadcast(world, parts);
}

struct TrimsSnapshot : Station {
  using Station::Station;

  void write(Save save) override {
    while (!try_write(save)) {
      save.entries.pop_back();
      save.held = std::min(save.held, save.entries.size());
    }
  }
};

DERAIL_BUG(broadcast, large_snapshot_trimmed, world,
           "a snapshot that is too large is cut to fit, although its events are acknowledged") {
  broadcast_with<TrimsSnapshot>(world);
}

struct TakesDamageForTear : OutboxFile {
  using OutboxFile::OutboxFile;

  std::optional<std::vector<Posting>> load(std::size_t count) override {
    auto sound = read(count);
    return sound ? std::move(*sound) : OutboxFile::load(count);
  }
};

// After nats-io/nats-server/issues/7549.
DERAIL_BUG(broadcast, damaged_outbox_cut, world,
           "a damaged record counts as a torn append, and the outbox is cut there in silence") {
  broadcast_with<TakesDamageForTear>(world);
}

}  // namespace
}  // namespace derail::scenarios

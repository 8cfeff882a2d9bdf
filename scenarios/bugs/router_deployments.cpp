// Faulty hosts, observers and stores around a sound router.

#include <derail/scenarios/failover/failover.hpp>
#include <derail/scenarios/failover/host.hpp>

#include <algorithm>
#include <limits>
#include <utility>

namespace derail::scenarios {
namespace {

using namespace routing;
using router::Position;

template <std::derived_from<Host> Faulty>
void failover_with(World& world) {
  FailoverParts parts;
  parts.host_with<Faulty>();
  failover(world, parts);
}

template <std::derived_from<Observer> Faulty>
void failover_with(World& world, FailoverParts parts = {}) {
  parts.observe_with<Faulty>();
  failover(world, parts);
}

// What the router's contract leaves to its caller.

struct NeverFinishesLastBatch : Host {
  using Host::Host;

  void resume(const Contents& contents) override {
    Host::resume(contents);
    open_.reset();
  }
};

DERAIL_BUG(failover, tail_not_replayed, world,
           "a new owner does not finish the batch that its predecessor began") {
  failover_with<NeverFinishesLastBatch>(world);
}

struct TakesBackwardForDuplicate : Host {
  using Host::Host;

  void refuse(const Offer& offer, const Dispatched& head) override {
    if (head || !std::holds_alternative<router::SequenceBackward>(head.error())) {
      return Host::refuse(offer, head);
    }
    const BatchId id = offer.batch->id;
    self_.send(deployment_.options.sources[id.source], Applied{id});
  }
};

DERAIL_BUG(failover, backward_acknowledged, world,
           "a batch behind the cursor is acknowledged as a duplicate, so its whole tick is lost") {
  failover_with<TakesBackwardForDuplicate>(world);
}

struct FeedsOnAfterRefusal : Host {
  using Host::Host;

  void refuse(const Offer& offer, const Dispatched& head) override {
    for (std::size_t next = 1; !head && next < offer.batch->items.size(); ++next) {
      static_cast<void>(dispatch(offer, next));
    }
    Host::refuse(offer, head);
  }
};

DERAIL_BUG(failover, refused_compute_goes_on, world,
           "the rest of a compute is dispatched although its head was refused") {
  failover_with<FeedsOnAfterRefusal>(world);
}

struct TrustsRedelivery : Host {
  using Host::Host;

  [[nodiscard]] bool collides(const Dispatched& head) const override {
    return !head && Host::collides(head);
  }
};

DERAIL_BUG(failover, identical_head_trusted, world,
           "a colliding compute goes on when its head is the same as the other's") {
  failover_with<TrustsRedelivery>(world);
}

struct AnchorsAtFurthestObserver : Host {
  using Host::Host;

  void resume(const Contents& contents) override {
    Host::resume(contents);
    const auto furthest = std::max_element(contents.applied.begin() + 1, contents.applied.end());
    if (open_ && *furthest >= Position{open_->offer.tick, 0}) {
      open_->next = (*furthest)->sequence + 1;
    }
  }
};

DERAIL_BUG(failover, anchors_past_pin, world,
           "a new owner starts after the furthest observer, past an event that another lacks") {
  failover_with<AnchorsAtFurthestObserver>(world);
}

struct KeepsNoPosition : Observer {
  using Observer::Observer;

  [[nodiscard]] std::optional<Position> last_applied() const override {
    return is_journal() ? Observer::last_applied() : std::nullopt;
  }
};

DERAIL_BUG(failover, position_not_kept, world,
           "projections keep no position, so they apply retries again") {
  const Guard fence_alone = [](const Contents& contents, const Write& write) {
    const Answer answer = fence_and_position(contents, write);
    return answer == Answer::already_done && write.observer != journal ? Answer::done : answer;
  };
  failover_with<KeepsNoPosition>(world, {.guard = fence_alone});
}

struct NeverParks : Host {
  using Host::Host;

  [[nodiscard]] bool should_park(const router::Error& /*error*/, int /*failures*/) const override {
    return false;
  }
};

DERAIL_BUG(failover, poison_blocks_stream, world, "an undecodable event is retried for ever") {
  failover_with<NeverParks>(world);
}

// After JasperFx/marten/issues/3789.
DERAIL_BUG(failover, no_fence, world, "ownership is checked at promotion, and never by a write") {
  failover(world, {.guard = [](const Contents& contents, const Write& write) {
             Write unfenced = write;
             if (write.kind != Write::Kind::claim) unfenced.lease = contents.lease;
             return fence_and_position(contents, unfenced);
           }});
}

// Resuming.

struct SavesTickOnly : Observer {
  using Observer::Observer;

  void resume_after(std::optional<Position> saved) override {
    if (saved) saved->sequence = std::numeric_limits<std::uint64_t>::max();
    Observer::resume_after(saved);
  }
};

// After debezium/debezium/pull/4357.
DERAIL_BUG(failover, resume_skips_tick, world,
           "a resumed projection skips every event of the tick at which it stopped") {
  failover_with<SavesTickOnly>(world);
}

struct SkipsUntilAnchor : Observer {
  using Observer::Observer;

  void resume_after(std::optional<Position> saved) override {
    anchor = is_journal() ? std::nullopt : saved;
    Observer::resume_after(is_journal() ? saved : std::nullopt);
  }
  router::Status on_event(const router::Event& event, const router::Context& context) override {
    if (!anchor) return Observer::on_event(event, context);
    if (event.position == anchor) anchor.reset();
    return {};
  }

  std::optional<Position> anchor;
};

// After debezium/debezium/pull/3620.
DERAIL_BUG(failover, anchor_never_met, world,
           "a resumed projection discards events until it meets its saved position exactly") {
  failover_with<SkipsUntilAnchor>(world);
}

struct RestoresLastSourceOnly : Host {
  using Host::Host;

  void resume(const Contents& contents) override {
    Contents restored = contents;
    std::ranges::fill(restored.admitted, std::nullopt);
    if (contents.last) {
      const BatchId last = contents.last->batch->id;
      restored.admitted[last.source] = last.number;
    }
    Host::resume(restored);
  }
};

// After akka/akka-projection/pull/908.
DERAIL_BUG(failover, last_source_only, world,
           "a new owner knows how far only the source of the last batch had got") {
  failover_with<RestoresLastSourceOnly>(world);
}

// Handing over.

struct ChecksTermOnly : Host {
  using Host::Host;

  std::optional<Contents> claim(Lease wanted) override {
    if (store_->write({.kind = Write::Kind::claim, .lease = wanted}) == Answer::fenced) return {};
    Contents contents = load();
    if (contents.lease.term != wanted.term) return {};
    contents.lease = wanted;
    return contents;
  }
};

DERAIL_BUG(failover, rival_claim_taken_as_own, world,
           "after a claim that failed, finding its term in the store counts as having won it") {
  failover_with<ChecksTermOnly>(world);
}

struct LoadsBeforeClaiming : Host {
  using Host::Host;

  std::optional<Contents> claim(Lease wanted) override {
    Contents contents = load();
    if (store_->write({.kind = Write::Kind::claim, .lease = wanted}) != Answer::done) return {};
    contents.lease = wanted;
    return contents;
  }
};

DERAIL_BUG(failover, load_before_fence, world,
           "a new owner reads the store before it has fenced the old one") {
  failover_with<LoadsBeforeClaiming>(world);
}

struct ResumesOldTerm : Host {
  using Host::Host;

  void start() override {
    if (self_.restarts() == 0) return Host::start();
    const Contents contents = load();
    const bool was_owner = contents.lease.term != Term{} && contents.lease.owner == index_;
    if (was_owner && router_->promote_to_active()) resume(contents);
  }
};

DERAIL_BUG(failover, term_reused_after_restart, world,
           "a restarted owner goes on in its old term, so its own late writes are not fenced") {
  failover_with<ResumesOldTerm>(world);
}

struct KeepsPinnedRouter : Host {
  using Host::Host;

  [[nodiscard]] bool is_router_spoilt() const override { return false; }
};

DERAIL_BUG(failover, stale_pin_kept, world,
           "a router that was deposed in mid-batch is promoted again with its old pin") {
  failover_with<KeepsPinnedRouter>(world);
}

struct OffersTwinOfPin : Host {
  using Host::Host;

  [[nodiscard]] bool looks_like_pin(const Offer& /*offer*/) const override { return false; }
};

DERAIL_BUG(failover, twin_takes_pin, world,
           "a colliding compute whose head equals the pinned event goes through as its retry") {
  failover_with<OffersTwinOfPin>(world);
}

struct RemembersOrderToPark : Observer {
  using Observer::Observer;

  router::Status on_event(const router::Event& event, const router::Context& context) override {
    Errand errand = Errand::of(context);
    errand.park = parking = parking || errand.park;
    router::Status status = Observer::on_event(event, &std::as_const(errand));
    if (status) parking = false;
    return status;
  }

  bool parking = false;
};

DERAIL_BUG(failover, parking_outlives_term, world,
           "an order to park that is cut short by a failover falls on an event of a later term") {
  failover_with<RemembersOrderToPark>(world);
}

}  // namespace
}  // namespace derail::scenarios

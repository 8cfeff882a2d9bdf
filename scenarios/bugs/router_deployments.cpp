// Faulty hosts and observers around a sound router.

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
    reply(Applied{offer.batch->id});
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
      static_cast<void>(dispatch(offer, next, false));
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

  Dispatched dispatch(const Offer& offer, std::size_t sequence, bool park) override {
    const Dispatched result = Host::dispatch(offer, sequence, park);
    return result && *result == 0 ? 1 : result;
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

  void stall(const router::Error& error) override {
    Host::stall(error);
    if (open_) open_->park = false;
  }
};

DERAIL_BUG(failover, poison_blocks_stream, world, "an undecodable event is retried for ever") {
  failover_with<NeverParks>(world);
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

  void step_down() override {
    open_.reset();
    Host::step_down();
  }
};

DERAIL_BUG(failover, stale_pin_kept, world,
           "a router that was deposed in mid-batch is promoted again with its old pin") {
  failover_with<KeepsPinnedRouter>(world);
}

struct OffersTwinOfPin : Host {
  using Host::handle;
  using Host::Host;

  void handle(const Offer& offer) override {
    const BatchId id = offer.batch->id;
    if (!open_ || open_->offer.batch->id == id || admitted_[id.source] >= id.number) {
      return Host::handle(offer);
    }
    if (const Dispatched head = dispatch(offer, 0, false); collides(head)) refuse(offer, head);
  }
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

// Needless work.

struct RefusesRepeats : Host {
  using Host::handle;
  using Host::Host;

  void handle(const Offer& offer) override {
    if (!open_ || open_->offer.batch->id != offer.batch->id) return Host::handle(offer);
    refuse(offer, fail(router::PositionConflict{{offer.tick, 0}}));
  }
};

// After akka/akka-persistence-r2dbc/pull/257.
DERAIL_BUG(failover, repeat_refused, world,
           "a repeat of the batch that is under way is refused as a collision") {
  failover_with<RefusesRepeats>(world);
}

struct TakesAnyErrorForFence : Host {
  using Host::Host;

  void stall(const router::Error& error) override {
    const bool is_storage = std::holds_alternative<router::Storage>(error);
    Host::stall(is_storage && error != batch_too_large() ? fenced_out() : error);
  }
};

DERAIL_BUG(failover, failed_write_deposes, world,
           "an owner takes any write that fails for the fence, and steps down") {
  failover_with<TakesAnyErrorForFence>(world);
}

struct ObeysLateOrder : Host {
  using Host::handle;
  using Host::Host;

  void handle(const Ruling& ruling) override {
    const bool is_order = ruling.approved && deployment_.options.policy == "manual";
    if (is_order && !is_owner_ && ruling.term == lease_.term) return take_over();
    Host::handle(ruling);
  }
};

DERAIL_BUG(failover, late_order_obeyed, world,
           "a standby obeys an order to take over, although the owner has been heard since") {
  failover_with<ObeysLateOrder>(world);
}

struct ForgetsPositionOnError : Observer {
  using Observer::Observer;

  router::Status on_event(const router::Event& event, const router::Context& context) override {
    router::Status status = Observer::on_event(event, context);
    if (!status && !is_journal()) applied_ = Position{};
    return status;
  }
};

DERAIL_BUG(failover, error_resets_position, world,
           "a projection that fails on an event sets its position in memory back to the start") {
  failover_with<ForgetsPositionOnError>(world);
}

// Size.

struct NarrowsTick : Observer {
  using Observer::Observer;

  void resume_after(std::optional<Position> saved) override {
    if (saved) saved->tick = static_cast<std::uint32_t>(saved->tick);
    Observer::resume_after(saved);
  }
};

// After electric-sql/electric/pull/4761.
DERAIL_BUG(
    failover, tick_in_32_bits, world,
    "a resumed observer compares the low 32 bits of its saved tick with all 64 of an event's") {
  failover_with<NarrowsTick>(world);
}

struct RetriesLargeBatch : Host {
  using Host::Host;

  void stall(const router::Error& error) override {
    Host::stall(error == batch_too_large() ? router::Storage{"write failed"} : error);
  }
};

DERAIL_BUG(failover, large_batch_retried, world,
           "a batch that is too large for the store is retried for ever") {
  failover_with<RetriesLargeBatch>(world);
}

}  // namespace
}  // namespace derail::scenarios

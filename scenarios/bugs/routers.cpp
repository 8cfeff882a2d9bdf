// Faulty routers in a sound deployment.

#include <derail/scenarios/failover/failover.hpp>

namespace derail::scenarios {
namespace {

using namespace router;
using Dispatched = Result<std::size_t, Error>;

template <class Faulty>
void failover_with(World& world) {
  failover(world,
           {.make_router = [] { return std::make_shared<Faulty>(routing::shipped_router()); }});
}

struct JudgesBySequence : RouterWrapper {
  using RouterWrapper::RouterWrapper;

  Dispatched dispatch(const Event& event, const Context& context) override {
    if (state() == State::active && event.position.sequence == last_sequence) return 0;
    Dispatched result = RouterWrapper::dispatch(event, context);
    if (result) last_sequence = event.position.sequence;
    return result;
  }

  std::optional<std::uint64_t> last_sequence;
};

DERAIL_BUG(failover, duplicate_by_sequence, world,
           "an event with the last one's sequence counts as a duplicate, whatever its tick") {
  failover_with<JudgesBySequence>(world);
}

struct IgnoresIdentity : RouterWrapper {
  using RouterWrapper::RouterWrapper;

  Dispatched dispatch(const Event& event, const Context& context) override {
    const Dispatched result = RouterWrapper::dispatch(event, context);
    return !result && std::holds_alternative<PositionConflict>(result.error()) ? 0 : result;
  }
};

DERAIL_BUG(failover, no_identity_check, world,
           "another event at the cursor's position passes as a redelivery") {
  failover_with<IgnoresIdentity>(world);
}

/// Can start afresh with the same projections, which is how a wrapper forgets.
class Forgetful : public RouterWrapper {
 public:
  using RouterWrapper::RouterWrapper;

  void register_projection(std::shared_ptr<Projection> projection) override {
    projections_.push_back(projection);
    RouterWrapper::register_projection(std::move(projection));
  }

 protected:
  void forget(State state) {
    const std::shared_ptr<Router> fresh = routing::shipped_router();
    static_cast<void>(fresh->transition_to(state));
    for (const auto& projection : projections_) fresh->register_projection(projection);
    RouterWrapper::operator=(RouterWrapper(fresh));
  }

 private:
  std::vector<std::shared_ptr<Projection>> projections_;
};

struct HasNoPin : Forgetful {
  using Forgetful::Forgetful;

  Dispatched dispatch(const Event& event, const Context& context) override {
    if (failed && event.position >= failed->position && event != failed) forget(state());
    Dispatched result = Forgetful::dispatch(event, context);
    if (result) {
      failed.reset();
    } else if (std::holds_alternative<Storage>(result.error())) {
      failed = event;
    }
    return result;
  }

  std::optional<Event> failed;
};

DERAIL_BUG(failover, no_pin, world, "an event whose write failed can be skipped or replaced") {
  failover_with<HasNoPin>(world);
}

struct DemotesWhileDraining : Forgetful {
  using Forgetful::Forgetful;

  Status transition_to(State target) override {
    if (state() == State::draining && target == State::passive) forget(State::passive);
    return Forgetful::transition_to(target);
  }
};

DERAIL_BUG(failover, drained_revives, world,
           "a draining router can be demoted, and so promoted again") {
  failover_with<DemotesWhileDraining>(world);
}

struct MovesOnAfterError : Forgetful {
  using Forgetful::Forgetful;

  Dispatched dispatch(const Event& event, const Context& context) override {
    Dispatched result = Forgetful::dispatch(event, context);
    if (result || !std::holds_alternative<MissingRow>(result.error())) return result;
    forget(state());
    return 1;
  }
};

// After kurrent-io/KurrentDB/pull/1203.
DERAIL_BUG(failover, error_ends_fan_out, world,
           "one projection's missing row ends the fan-out, and the stream moves on") {
  failover_with<MovesOnAfterError>(world);
}

}  // namespace
}  // namespace derail::scenarios

#include <derail/scenarios/failover/observer.hpp>

namespace derail::scenarios::routing {

router::Error fenced_out() { return router::Storage{"fenced"}; }
router::Error batch_too_large() { return router::Storage{"the batch is too large"}; }

std::shared_ptr<Observer> usual_observer(Node& self, const Deployment& deployment,
                                         FencedStore& store, std::uint32_t index) {
  return std::make_shared<Observer>(self, deployment, store, index);
}

std::vector<router::TypeCode> Observer::observes() const { return deployment_.interests[index_]; }

router::Status Observer::on_event(const router::Event& event, const router::Context& context) {
  router::Status status = project(event, Errand::of(context));
  if (status) applied_ = event.position;
  return status;
}

router::Status Observer::on_state_change(router::State /*target*/) {
  if (is_journal() || !self_.rarely("projection vetoes")) return {};
  deployment_.probes.vetoed.reach();
  return fail(router::Storage{"not ready"});
}

router::Status Observer::project(const router::Event& event, const Errand& errand) {
  const router::Position at = event.position;
  if (is_journal())
    return at.sequence == 0 ? save(Write::Kind::admit, at, errand) : router::Status();
  if (errand.park) return save(Write::Kind::park, at, errand);
  if (!is_decodable(event.payload)) return fail(router::DecodeFailed{"no payload"});
  if (self_.rarely("projection fails")) return fail(router::MissingRow{});
  if (const auto& effect = deployment_.parts.effect) {
    if (router::Status done = effect(self_, index_, event); !done) return done;
  }
  return save(Write::Kind::apply, at, errand);
}

router::Status Observer::save(Write::Kind kind, router::Position at, const Errand& errand) {
  const std::optional<Answer> answer = store_.write({kind, errand.lease, index_, at, errand.batch});
  if (!answer) return fail(router::Storage{"write failed"});
  if (answer == Answer::too_large) return fail(batch_too_large());
  if (answer != Answer::fenced) return {};
  deployment_.probes.fenced_write.reach();
  return fail(fenced_out());
}

}  // namespace derail::scenarios::routing

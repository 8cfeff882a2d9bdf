#include <derail/scenarios/failover/host.hpp>

#include <algorithm>

namespace derail::scenarios::routing {
namespace {

using router::Health;
using router::State;

constexpr Duration first_retry = 2ms;
constexpr int most_doublings = 5;
constexpr int key_shares_needed = 2;

template <class... Kinds>
bool is(const router::Error& error) {
  return (std::holds_alternative<Kinds>(error) || ...);
}

}  // namespace

Address add_usual_host(World& world, std::string_view name, const Deployment* deployment,
                       std::uint32_t index) {
  return world.add_node<Host>(name, deployment, index);
}

Host::Host(Node& self, const Deployment* deployment, std::uint32_t index)
    : self_(self),
      deployment_(*deployment),
      index_(index),
      port_(self, *deployment, index),
      store_(port_.connect()),
      lease_{deployment->options.earlier_term} {
  for (std::uint32_t observer = 0; observer < deployment_.interests.size(); ++observer) {
    observers_.push_back(deployment_.parts.make_observer(self, deployment_, *store_, observer));
  }
  build_router();
  self.spawn("host", [this] { run(); });
}

void Host::run() {
  follow(lease_);
  start();
  while (true) {
    const Time now = self_.now();
    const Time due = open_ ? std::min(open_->retry_at, review_at_) : review_at_;
    if (open_ && now >= open_->retry_at) {
      feed();
    } else if (now >= review_at_) {
      review();
    } else if (const auto mail = port_.receive(due - now)) {
      std::visit([this](const auto& message) { handle(message); }, *mail);
    }
  }
}

void Host::build_router() {
  router_ = port_.make_router();
  for (const auto& observer : observers_) router_->register_projection(observer);
  finished_.reset();
}

// Feeding the router.

void Host::handle(const Offer& offer) {
  const BatchId id = offer.batch->id;
  if (open_ && open_->offer.batch->id == id) return;
  if (is_owner_ && admitted_[id.source] >= id.number) {
    deployment_.probes.resent_batch.reach();
    reply(Applied{id});
  } else if (is_owner_ && offer.batch->items.size() >= too_large_) {
    reply(TooLarge{id});
  } else if (is_owner_ && !open_) {
    open_ = {offer};
  } else if (!open_ || offer.event(0) != open_->offer.event(open_->next)) {
    // The router is not active, or is pinned: it says which. It never sees a head that equals the
    // pin, which it would take for the retry.
    deployment_.probes.offer_while_pinned.reach_if(open_.has_value());
    if (const Dispatched head = dispatch(offer, 0, false); collides(head)) {
      refuse(offer, head);
    } else if (!is_owner_) {
      reply(NotHere{id, lease_.owner});
    }
  }
}

void Host::feed() {
  const Offer offer = open_->offer;
  const std::size_t size = offer.batch->items.size();
  deployment_.probes.pinned_retry.reach_if(open_->failures > 0);
  while (open_->next < size) {
    const Dispatched result = dispatch(offer, open_->next, open_->park);
    if (open_->is_new && open_->next == 0 && collides(result)) {
      open_.reset();
      return refuse(offer, result);
    }
    if (!result) return stall(result.error());
    deployment_.probes.parked.reach_if(open_->park);
    // The journal counts as one, and another has had to apply the event.
    deployment_.probes.finished_by_successor.reach_if(!open_->is_new && *result > 1);
    open_->failures = 0;
    open_->park = false;
    ++open_->next;
    // The router must turn away any other event of the batch than the next.
    if (self_.rarely("stray event")) {
      const std::size_t stray = self_.choose("stray event", size);
      if (stray != open_->next) static_cast<void>(dispatch(offer, stray, false));
    }
  }
  open_.reset();
  finished_ = offer.tick;
  const BatchId id = offer.batch->id;
  admitted_[id.source] = id.number;
  reply(Applied{id});
}

Host::Dispatched Host::dispatch(const Offer& offer, std::size_t sequence, bool park) {
  if (open_ && open_->offer.batch->id != offer.batch->id) {
    self_.note([&] {
      return fmt::format("gives its router an event of {}, while that is pinned on one of {}",
                         offer.batch->id.describe(), open_->offer.batch->id.describe());
    });
  }
  const Errand errand{lease_, offer.batch, park};
  return router_->dispatch(offer.event(sequence), &errand);
}

// The journal observes every type, so a head that nobody applied was taken for a redelivery.
bool Host::collides(const Dispatched& head) {
  using namespace router;
  return head ? *head == 0 : is<PositionConflict, SequenceBackward, SequenceGap>(head.error());
}

void Host::refuse(const Offer& offer, const Dispatched& head) {
  self_.note([&] {
    return fmt::format(
        "refuses {}: {}", offer.batch->id.describe(),
        head ? "its router took the first event for a repeat" : to_string(head.error()));
  });
  deployment_.probes.collision.reach_if(offer.tick == finished_);
  deployment_.probes.identical_head.reach_if(head.has_value());
  last_fresh_ = std::max({last_fresh_, offer.tick, finished_.value_or(0)}) + 1;
  const BatchId id = offer.batch->id;
  reply(Refused{id, offer.tick, last_fresh_});
}

void Host::stall(const router::Error& error) {
  self_.note([&] {
    return fmt::format("fails on {}: {}",
                       to_string(router::Position{open_->offer.tick, open_->next}),
                       to_string(error));
  });
  if (error == fenced_out()) return step_down();
  if (error == batch_too_large()) return reject_open_batch();
  open_->retry_at = self_.now() + first_retry * (1 << std::min(open_->failures, most_doublings));
  ++open_->failures;
  if (is<router::DecodeFailed>(error) && open_->failures >= deployment_.options.tries) {
    open_->park = true;
  }
}

// The journal is first, so no observer has any of the batch. But a router never drops its pin, so
// the host takes over again with a new one.
void Host::reject_open_batch() {
  deployment_.probes.too_large.reach();
  too_large_ = open_->offer.batch->items.size();
  reply(TooLarge{open_->offer.batch->id});
  step_down();
  take_over();
}

// Changing owners.

void Host::start() {
  if (index_ == 0 && self_.restarts() == 0) take_over();
}

void Host::handle(const Heartbeat& beat) {
  if (beat.lease.term >= lease_.term) follow(beat.lease);
}

void Host::follow(Lease lease) {
  if (lease.term > lease_.term && router_->state() != State::passive) step_down();
  lease_ = lease;
  silence_ = {.since = self_.clock()};
  // Standbys speak up one after another, so that they seldom race.
  const Duration patience = deployment_.options.patience;
  review_at_ = self_.now() + patience + patience * index_ / 32;
}

void Host::review() {
  const std::optional<Lease> stored = store_->lease();
  if (stored && stored->term > lease_.term) return follow(*stored);
  const Duration patience = deployment_.options.patience;
  review_at_ = self_.now() + (is_owner_ ? 4 * patience : patience / 2);
  if (is_owner_) return;
  silence_.store = stored ? Health::healthy : Health::failing;
  silence_.line_to_operator = silence_.alarmed ? Health::failing : Health::unknown;
  silence_.alarmed = true;
  self_.send(deployment_.operator_node, Alarm{lease_.term});
  weigh_promotion();
}

void Host::handle(const Ruling& ruling) {
  if (!silence_.alarmed || ruling.term != lease_.term) return;
  silence_.line_to_operator = Health::healthy;
  if (ruling.approved) ++silence_.approvals;
  weigh_promotion();
}

void Host::weigh_promotion() {
  // One and a half patiences stand for the policy's hour. The clock may have jumped either way.
  silence_.since = std::min(silence_.since, self_.clock());
  const Duration minute = deployment_.options.patience / 40;
  const router::Outage outage{std::chrono::minutes((self_.clock() - silence_.since) / minute),
                              {silence_.store, silence_.line_to_operator},
                              silence_.approvals >= key_shares_needed};
  const std::string& policy = deployment_.options.policy;
  const auto advice = router_->evaluate_auto_promote(policy, outage);
  const Probes& probes = deployment_.probes;
  if (advice == router::Promotion::promote) {
    (policy == "threshold_hsm" ? probes.by_threshold : probes.by_outage).reach();
    take_over();
  } else if ((!advice || policy == "manual") && silence_.approvals > 0) {
    probes.by_operator.reach();
    take_over();
  }
}

// The router is asked first, so that one which is draining, or is vetoed, fences nobody.
void Host::take_over() {
  follow(lease_);
  if (!router_->promote_to_active()) return;
  if (const std::optional<Contents> contents = claim({next(lease_.term), index_})) {
    deployment_.probes.promoted_again.reach_if(finished_.has_value());
    resume(*contents);
  } else {
    deployment_.probes.lost_claim.reach();
    step_down();
  }
}

// Only a read can tell what came of a claim that failed. Even then the lease may be that of this
// host's earlier life, whose late writes its term would let through, so it claims the next one.
std::optional<Contents> Host::claim(Lease wanted) {
  for (;; wanted.term = next(wanted.term)) {
    const auto answer = store_->write({.kind = Write::Kind::claim, .lease = wanted});
    if (answer == Answer::fenced) return {};
    Contents contents = load();
    if (contents.lease != wanted) return {};
    if (answer) return contents;
  }
}

Contents Host::load() {
  while (true) {
    if (std::optional<Contents> contents = store_->load()) return std::move(*contents);
    self_.sleep(deployment_.options.patience / 8);
  }
}

// The last batch is fed again from its head. That finishes it, and gives a new router a cursor.
void Host::resume(const Contents& contents) {
  lease_ = contents.lease;
  is_owner_ = true;
  self_.landmark("takes over in term {}", static_cast<std::uint64_t>(lease_.term));
  admitted_ = contents.admitted;
  for (std::size_t i = 0; i < observers_.size(); ++i) {
    observers_[i]->resume_after(contents.applied[i]);
  }
  if (contents.last && contents.last->tick != finished_) open_ = {*contents.last, false};

  const auto beat = [this] {
    for (const Address host : deployment_.hosts) {
      if (host != self_.address()) self_.send(host, Heartbeat{lease_});
    }
  };
  beat();
  heartbeats_ = self_.every("heartbeat", deployment_.options.patience * 2 / 5, beat);
}

void Host::release() {
  if (is_owner_) {
    self_.landmark("gives up term {}", static_cast<std::uint64_t>(lease_.term));
    self_.cancel(heartbeats_);
  }
  is_owner_ = false;
  open_.reset();
}

// A router that holds a pin is discarded, since a successor will have gone past it.
void Host::step_down() {
  const bool is_pinned = open_.has_value();
  deployment_.probes.deposed_while_pinned.reach_if(is_pinned);
  release();
  const router::Status demoted = router_->demote_to_passive();
  const bool draining = !demoted && is<router::NotActive>(demoted.error());
  if (is_pinned || (!demoted && !draining)) build_router();
}

// A drained router never serves again, so its process ends once a peer has had time to take over.
void Host::handle(const Drain& /*order*/) {
  if (!router_->begin_draining()) return;
  self_.landmark("drains");
  deployment_.probes.drained.reach_if(is_owner_);
  release();
  self_.after("maintenance", 3 * deployment_.options.patience, [this] { self_.restart(1ms); });
}

}  // namespace derail::scenarios::routing

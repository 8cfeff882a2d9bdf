#include <derail/scenarios/failover/internal/ledger.hpp>

#include <algorithm>

namespace derail::scenarios::routing {
namespace {

namespace cause = laws::cause;

/// What is looked up is nearly always the last.
template <class Map>
typename Map::const_iterator find_recent(const Map& map, typename Map::key_type key) {
  return !map.empty() && map.rbegin()->first == key ? std::prev(map.end()) : map.find(key);
}

}  // namespace

Ledger::Ledger(const Laws& laws, const Shape& shape)
    : laws_(laws),
      interests_(shape.interests),
      host_watch_(laws.hosts, shape.hosts, shape.interests.size(), shape.patience),
      offer_watch_(laws.offers, shape.hosts, shape.initial.admitted.size(), shape.largest_batch),
      contents_(shape.initial),
      earlier_term_(shape.initial.lease.term),
      sources_(shape.initial.admitted.size()) {
  host_names_.reserve(shape.hosts);
  for (std::size_t host = 1; host <= shape.hosts; ++host) {
    host_names_.push_back("r" + std::to_string(host));
  }
  deliveries_.reserve(interests_.size());
  for (std::size_t observer = 0; observer < interests_.size(); ++observer) {
    deliveries_.emplace_back("p" + std::to_string(observer));
  }
}

void Ledger::emitted(const Batch& batch) {
  sources_[batch.id.source].awaited = batch.id;
  offer_watch_.emitted(batch);
}

void Ledger::replied(std::uint32_t host, const FeederPort::Reply& reply) {
  if (const auto* const applied = std::get_if<Applied>(&reply)) {
    offer_watch_.received(*applied);
  } else if (const auto* const refused = std::get_if<Refused>(&reply)) {
    offer_watch_.received(*refused, host);
  } else if (const auto* const not_here = std::get_if<NotHere>(&reply)) {
    const bool serves = host_watch_.serves(host, lease());
    offer_watch_.received(*not_here, host,
                          serves ? std::optional(host_watch_.won_at(host)) : std::nullopt);
  } else {
    offer_watch_.rejected(std::get<TooLarge>(reply).batch);
  }
}

void Ledger::given_up(BatchId batch) {
  sources_[batch.source].awaited.reset();
  offer_watch_.rejected(batch);
}

void Ledger::router_is(std::uint32_t host, router::State state) {
  host_watch_.router_is(host, state, lease());
  offer_watch_.changed_role(host);
}

void Ledger::acknowledged(BatchId batch) {
  auto& [awaited, ticks] = sources_[batch.source];
  awaited.reset();
  const auto admitted = find_recent(ticks, batch.number);
  if (admitted == ticks.end()) {
    laws_.acknowledged.check(broken("batch lost", batch.describe() + " is applied or refused",
                                    "it was acknowledged, and the store never took it")
                                 .citing(offer_watch_.offered_at(batch.source), "it is offered"));
  } else if (admitted->second == batches_.rbegin()->first) {
    laws_.acknowledged.check(check_observers_caught_up());
  }
}

void Ledger::accepted(router::Position at, const Batch& batch) {
  // A head that passed as a redelivery does no harm unless the rest of its batch follows.
  if (at.sequence == 0 && admitted_at(at.tick, batch.id) == nullptr) return;
  laws_.whole_computes.check(check_not_merged(at, batch.id));
  laws_.whole_computes.check(
      computes_.accepted(at, {laws::ComputeId{at.tick}, batch.items.size()}));
}

void Ledger::took_effect(const Write& write) {
  const auto term = static_cast<std::uint64_t>(write.lease.term);
  laws_.single_writer.check(writers_.wrote(host_names_[write.lease.owner], term));
  laws_.once_in_order.observe(term, write.observer, write.position.tick, write.position.sequence);
  switch (write.kind) {
    case Write::Kind::claim: claimed_at_ = this_step(); break;
    case Write::Kind::admit: admit(write); break;
    default: apply(write);
  }
  contents_.enact(write);
}

void Ledger::admit(const Write& write) {
  const Batch& batch = *write.batch;
  const Tick tick = write.position.tick;
  auto& ticks = sources_[batch.id.source].ticks;
  const std::size_t known = ticks.size();
  const auto earlier = ticks.try_emplace(ticks.end(), batch.id.number, tick);
  if (ticks.size() == known) {
    laws_.once_in_order.check(
        broken(cause::repeated,
               fmt::format("{} only at tick {}", batch.id.describe(), earlier->second),
               fmt::format("it was admitted again, at tick {}", tick))
            .citing(admission_step(earlier->second), "it is first admitted"));
  }
  if (const auto& last = contents_.admitted[batch.id.source]; last > batch.id.number) {
    laws_.once_in_order.check(
        broken(cause::out_of_order,
               fmt::format("only batches after {} are admitted",
                           BatchId{batch.id.source, *last}.describe()),
               batch.id.describe() + " was admitted")
            .citing(admission_step(ticks.at(*last)), "the later batch is admitted"));
  }
  if (const Verdict whole = check_observers_caught_up(); !whole.holds()) {
    laws_.whole_computes.check(
        broken(cause::tail_lost, whole.violation().expected,
               fmt::format("tick {} began first", tick))
            .citing(batches_.rbegin()->second.step, "the unfinished batch is admitted"));
  }
  laws_.once_in_order.check(deliveries_[journal].deliver(write.position));
  batches_.try_emplace(batches_.end(), tick, Admission{write.batch, this_step()});
  offer_watch_.admitted(batch.id, tick);
  for (std::size_t sequence = 0; sequence < batch.items.size(); ++sequence) {
    for (std::size_t observer = journal + 1; observer < deliveries_.size(); ++observer) {
      if (!observes(observer, batch.items[sequence])) continue;
      laws_.once_in_order.check(deliveries_[observer].owe(router::Position{tick, sequence}));
    }
  }
}

void Ledger::apply(const Write& write) {
  const auto [tick, sequence] = write.position;
  const Batch* const batch = admitted_at(tick, write.batch->id);
  if (batch == nullptr) {
    return laws_.whole_computes.check(check_not_merged(write.position, write.batch->id));
  }
  const std::vector<Item>& items = batch->items;
  if (sequence >= items.size() || !observes(write.observer, items[sequence])) {
    return laws_.once_in_order.fail(cause::invented,
                                    fmt::format("p{} gets only what it observes", write.observer),
                                    "it got " + to_string(write.position));
  }
  if (write.kind == Write::Kind::park && is_decodable(items[sequence].payload)) {
    laws_.parking.fail("sound event parked",
                       fmt::format("p{} applies {}", write.observer, to_string(write.position)),
                       "it was parked");
  }
  laws_.once_in_order.check(deliveries_[write.observer].deliver(write.position));
}

void Ledger::found_stored(std::size_t place, const Write& write) {
  if (place == stored_.size()) {
    stored_.push_back({write, this_step()});
    return took_effect(write);
  }
  const auto& [first, step] = stored_.at(place);
  if (first.kind != write.kind || first.lease != write.lease || first.observer != write.observer ||
      first.position != write.position) {
    laws_.durable.check(broken(cause::write_lost, "the store holds " + first.describe(),
                               "it holds " + write.describe() + " in its place")
                            .citing(step, "the first is stored"));
  }
}

void Ledger::found_at_least(std::size_t expected, std::size_t found) const {
  if (found >= expected) return;
  const auto& [write, step] = stored_[found];
  laws_.durable.check(
      broken(cause::write_lost, "the store holds " + write.describe(), "a read does not find it")
          .citing(step, "it is stored"));
}

void Ledger::lease_read(Lease before, Lease read) const {
  Verdict verdict;
  if (read.term < before.term) {
    verdict = broken(cause::write_lost,
                     fmt::format("a read gives {}, or a later owner", before.describe()),
                     "it gives " + read.describe())
                  .citing(claimed_at_, "the latest term is claimed");
  }
  laws_.durable.check(verdict);
}

void Ledger::contents_read(const Contents& before, const Contents& read) const {
  lease_read(before.lease, read.lease);
  for (std::size_t observer = 0; observer < before.applied.size(); ++observer) {
    const auto& position = read.applied[observer];
    if (position >= before.applied[observer]) continue;
    laws_.durable.check(
        broken(cause::cursor_back,
               fmt::format("a read finds p{} at {} or later", observer,
                           to_string(*before.applied[observer])),
               position ? "it finds it at " + to_string(*position) : "it finds no position")
            .citing(admission_step(before.applied[observer]->tick),
                    "the batch of that position is admitted"));
  }
  for (std::uint32_t source = 0; source < before.admitted.size(); ++source) {
    if (read.admitted[source] >= before.admitted[source]) continue;
    const BatchId batch{source, *before.admitted[source]};
    laws_.durable.check(
        broken(cause::write_lost,
               fmt::format("a read finds that {} was admitted", batch.describe()),
               "it finds no batch of that source so late")
            .citing(admission_step(sources_[source].ticks.at(batch.number)), "it is admitted"));
  }
}

Verdict Ledger::check_owner_is_active(bool owner_is_running) const {
  if (lease().term == earlier_term_) {
    return broken("no active router", "a host claims a term", "none has");
  }
  const router::State state = host_watch_.state(lease().owner);
  if (owner_is_running && state == router::State::active) return {};
  return broken("no active router", lease().describe() + " is Active, or has a successor",
                fmt::format("it is {}", owner_is_running ? to_string(state) : "down"))
      .citing(claimed_at_, "that term is claimed");
}

Verdict Ledger::check_all_applied() const {
  if (Verdict caught_up = check_observers_caught_up(); !caught_up.holds()) return caught_up;
  if (Verdict whole = computes_.check_complete(); !whole.holds()) return whole;
  for (const auto& [batch, ticks] : sources_) {
    if (!batch) continue;
    return broken("batch never acknowledged", batch->describe() + " is acknowledged",
                  ticks.contains(batch->number) ? "it was admitted" : "it was never admitted")
        .citing(offer_watch_.offered_at(batch->source), "it is first offered at its last tick");
  }
  return {};
}

const Batch* Ledger::admitted_at(Tick tick, BatchId batch) const {
  const auto found = find_recent(batches_, tick);
  return found != batches_.end() && found->second.batch->id == batch ? found->second.batch.get()
                                                                     : nullptr;
}

StepRef Ledger::admission_step(Tick tick) const {
  const auto found = batches_.find(tick);
  return found != batches_.end() ? found->second.step : StepRef();
}

Verdict Ledger::check_not_merged(router::Position at, BatchId batch) const {
  if (admitted_at(at.tick, batch) != nullptr) return {};
  const auto other = batches_.find(at.tick);
  return broken(cause::computes_merged,
                fmt::format("tick {} holds {}", at.tick,
                            other == batches_.end() ? "nothing, as no batch was admitted there"
                                                    : "only " + other->second.batch->id.describe()),
                fmt::format("{} came from {}", to_string(at), batch.describe()))
      .citing(admission_step(at.tick), "the tick's own batch is admitted");
}

bool Ledger::observes(std::size_t observer, const Item& item) const {
  return std::ranges::count(interests_[observer], item.type) > 0;
}

Verdict Ledger::check_observers_caught_up() const {
  for (const laws::OrderedDelivery& delivery : deliveries_) {
    if (Verdict verdict = delivery.check_caught_up(); !verdict.holds()) return verdict;
  }
  return {};
}

}  // namespace derail::scenarios::routing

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

Ledger::Ledger(const Laws& laws, const Interests& interests, std::size_t hosts, std::size_t sources)
    : laws_(laws), interests_(interests), hosts_(hosts), sources_(sources) {
  for (std::size_t host = 0; host < hosts; ++host)
    hosts_[host].name = "r" + std::to_string(host + 1);
  deliveries_.reserve(interests.size());
  for (std::size_t observer = 0; observer < interests.size(); ++observer) {
    deliveries_.emplace_back("p" + std::to_string(observer));
  }
}

void Ledger::acknowledged(BatchId batch) {
  auto& [awaited, ticks] = sources_[batch.source];
  awaited.reset();
  const auto admitted = find_recent(ticks, batch.number);
  if (admitted == ticks.end()) {
    laws_.acknowledged.fail("batch lost", batch.describe() + " is applied or refused",
                            "it was acknowledged, and the store never took it");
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
  const Verdict alone = writers_.wrote(hosts_[write.lease.owner].name, term);
  if (!alone.holds()) {
    laws_.single_writer.fail(alone.violation().cause, alone.violation().expected,
                             "the store took " + write.describe());
  }
  laws_.once_in_order.observe(term, write.observer, write.position.tick, write.position.sequence);
  switch (write.kind) {
    case Write::Kind::claim: lease_ = write.lease; break;
    case Write::Kind::admit: admit(write); break;
    default: apply(write);
  }
}

void Ledger::admit(const Write& write) {
  const Batch& batch = *write.batch;
  const Tick tick = write.position.tick;
  auto& ticks = sources_[batch.id.source].ticks;
  const std::size_t known = ticks.size();
  const auto earlier = ticks.try_emplace(ticks.end(), batch.id.number, tick);
  if (ticks.size() == known) {
    laws_.once_in_order.fail(
        cause::repeated, fmt::format("{} only at tick {}", batch.id.describe(), earlier->second),
        fmt::format("it was admitted again, at tick {}", tick));
  }
  if (const Verdict whole = check_observers_caught_up(); !whole.holds()) {
    laws_.whole_computes.fail(cause::tail_lost, whole.violation().expected,
                              fmt::format("tick {} began first", tick));
  }
  laws_.once_in_order.check(deliveries_[journal].deliver(write.position));
  batches_.try_emplace(batches_.end(), tick, write.batch);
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
    stored_.push_back(write);
    return took_effect(write);
  }
  const Write& first = stored_.at(place);
  if (first.kind != write.kind || first.lease != write.lease || first.observer != write.observer ||
      first.position != write.position) {
    laws_.durable.fail(cause::write_lost, first.describe(), write.describe() + " in its place");
  }
}

void Ledger::found_at_least(std::size_t expected, std::size_t found) const {
  if (found < expected) laws_.durable.fail(cause::write_lost, stored_[found].describe(), "nothing");
}

Verdict Ledger::check_owner_is_active(bool owner_is_running) const {
  if (lease_.term == Term{}) return broken("no active router", "an owner", "none has claimed");
  const router::State state = hosts_[lease_.owner].state;
  if (owner_is_running && state == router::State::active) return {};
  return broken("no active router", lease_.describe() + " is Active, or has a successor",
                fmt::format("it is {}", owner_is_running ? to_string(state) : "down"));
}

Verdict Ledger::check_all_applied() const {
  if (Verdict caught_up = check_observers_caught_up(); !caught_up.holds()) return caught_up;
  if (Verdict whole = computes_.check_complete(); !whole.holds()) return whole;
  for (const auto& [batch, ticks] : sources_) {
    if (!batch) continue;
    return broken("batch never acknowledged", batch->describe() + " is acknowledged",
                  ticks.contains(batch->number) ? "it was admitted" : "it was never admitted");
  }
  return {};
}

const Batch* Ledger::admitted_at(Tick tick, BatchId batch) const {
  const auto found = find_recent(batches_, tick);
  return found != batches_.end() && found->second->id == batch ? found->second.get() : nullptr;
}

Verdict Ledger::check_not_merged(router::Position at, BatchId batch) const {
  if (admitted_at(at.tick, batch) != nullptr) return {};
  const auto other = batches_.find(at.tick);
  return broken(cause::computes_merged,
                fmt::format("tick {} holds {}", at.tick,
                            other == batches_.end() ? "nothing, as no batch was admitted there"
                                                    : "only " + other->second->id.describe()),
                fmt::format("{} came from {}", to_string(at), batch.describe()));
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

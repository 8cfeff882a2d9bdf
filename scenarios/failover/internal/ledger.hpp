#pragma once

#include <derail/laws/cursor/checkers.hpp>
#include <derail/laws/router/checkers.hpp>
#include <derail/scenarios/failover/deployment.hpp>

#include <map>

namespace derail::scenarios::routing {

/// Judges a deployment by what its feeders emit, its routers accept and its store takes.
class Ledger {
 public:
  struct Laws {
    Law once_in_order, whole_computes, single_writer, acknowledged, parking, durable;
  };

  Ledger(const Laws& laws, const Interests& interests, std::size_t hosts, std::size_t sources);

  /// A source that restarts no longer waits for its last batch.
  void feeder_started(std::uint32_t source) { awaited_[source].reset(); }
  void emitted(BatchId batch) { awaited_[batch.source] = batch; }
  void acknowledged(BatchId batch);

  void router_is(std::uint32_t host, router::State state) { states_[host] = state; }
  /// A router gave no error for this event of `batch`.
  void accepted(router::Position at, const Batch& batch);

  void took_effect(const Write& write);

  // A commit that failed can show later, so a store on disk reports each write wherever it is
  // found, by its place among all writes.
  void found_stored(std::size_t place, const Write& write);
  [[nodiscard]] std::size_t writes_stored() const { return stored_.size(); }
  /// A read that began when `expected` writes had been stored found `found`.
  void found_at_least(std::size_t expected, std::size_t found) const;

  [[nodiscard]] Lease lease() const { return lease_; }

  // For a settled run.
  Verdict check_owner_is_active(bool owner_is_running) const;
  Verdict check_all_applied() const;

 private:
  void admit(const Write& write);
  void apply(const Write& write);
  /// Null unless the store took that batch under that tick.
  [[nodiscard]] const Batch* admitted_at(Tick tick, BatchId batch) const;
  Verdict check_not_merged(router::Position at, BatchId batch) const;
  [[nodiscard]] bool observes(std::size_t observer, const Item& item) const;
  Verdict check_observers_caught_up() const;

  Laws laws_;
  Interests interests_;
  std::vector<laws::OrderedDelivery> deliveries_;
  laws::WholeComputes computes_;
  laws::SingleWriter writers_;
  Lease lease_;
  std::vector<router::State> states_;
  std::vector<std::optional<BatchId>> awaited_;
  std::map<BatchId, Tick> ticks_;
  std::map<Tick, std::shared_ptr<const Batch>> batches_;
  std::vector<Write> stored_;
};

}  // namespace derail::scenarios::routing

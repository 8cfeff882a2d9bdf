#pragma once

#include <derail/laws/cursor/checkers.hpp>
#include <derail/laws/router/checkers.hpp>
#include <derail/scenarios/failover/deployment.hpp>

#include <boost/container/flat_map.hpp>

namespace derail::scenarios::routing {

/// Judges a deployment by what its feeders emit, its routers accept and its store takes.
class Ledger {
 public:
  struct Laws {
    Law once_in_order, whole_computes, single_writer, acknowledged, parking, durable;
  };

  Ledger(const Laws& laws, const Interests& interests, std::size_t hosts, std::size_t sources);

  /// A source that restarts no longer waits for its last batch.
  void feeder_started(std::uint32_t source) { sources_[source].awaited.reset(); }
  void emitted(BatchId batch) { sources_[batch.source].awaited = batch; }
  void acknowledged(BatchId batch);

  void router_is(std::uint32_t host, router::State state) { hosts_[host].state = state; }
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
  struct HostRecord {
    std::string name;
    router::State state{};
  };
  struct SourceRecord {
    std::optional<BatchId> awaited;
    /// Where each of its batches was admitted, by number.
    boost::container::flat_map<std::uint32_t, Tick> ticks;
  };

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
  std::vector<HostRecord> hosts_;
  std::vector<SourceRecord> sources_;
  boost::container::flat_map<Tick, std::shared_ptr<const Batch>> batches_;
  std::vector<Write> stored_;
};

}  // namespace derail::scenarios::routing

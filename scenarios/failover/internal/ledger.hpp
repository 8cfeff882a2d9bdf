#pragma once

#include <derail/laws/cursor/checkers.hpp>
#include <derail/laws/router/checkers.hpp>
#include <derail/scenarios/failover/deployment.hpp>
#include <derail/scenarios/failover/internal/host_watch.hpp>
#include <derail/scenarios/failover/internal/offer_watch.hpp>

#include <boost/container/flat_map.hpp>

namespace derail::scenarios::routing {

/// Judges a deployment by what its feeders emit, its routers accept and its store takes.
class Ledger {
 public:
  struct Laws {
    Law once_in_order, whole_computes, single_writer, acknowledged, parking, durable;
    HostWatch::Laws hosts;
    OfferWatch::Laws offers;
  };
  struct Shape {
    Interests interests;
    std::size_t hosts;
    /// What the store holds as the run begins.
    Contents initial;
    Duration patience;
    std::size_t largest_batch;
  };

  Ledger(const Laws& laws, const Shape& shape);

  // These two judge needless work.
  HostWatch& hosts() { return host_watch_; }
  OfferWatch& offers() { return offer_watch_; }

  /// A source that restarts no longer waits for its last batch.
  void feeder_started(std::uint32_t source) { sources_[source].awaited.reset(); }
  void emitted(const Batch& batch);
  void replied(std::uint32_t host, const FeederPort::Reply& reply);
  void given_up(BatchId batch);
  void acknowledged(BatchId batch);

  void router_is(std::uint32_t host, router::State state);
  /// A router gave no error for this event of `batch`.
  void accepted(router::Position at, const Batch& batch);

  void took_effect(const Write& write);

  // These three are explained in StorePort.
  void found_stored(std::size_t place, const Write& write);
  [[nodiscard]] std::size_t writes_stored() const { return stored_.size(); }
  void found_at_least(std::size_t expected, std::size_t found) const;

  /// All that has taken effect.
  [[nodiscard]] const Contents& contents() const { return contents_; }
  [[nodiscard]] Lease lease() const { return contents_.lease; }
  // A host's read gave `read`, and began when the store held `before`.
  void lease_read(Lease before, Lease read) const;
  void contents_read(const Contents& before, const Contents& read) const;

  // For a settled run.
  Verdict check_owner_is_active(bool owner_is_running) const;
  Verdict check_all_applied() const;

 private:
  struct Admission {
    std::shared_ptr<const Batch> batch;
    StepRef step;
  };
  struct StoredWrite {
    Write write;
    StepRef step;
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
  /// The step is empty if the store took no batch under that tick.
  [[nodiscard]] StepRef admission_step(Tick tick) const;
  Verdict check_not_merged(router::Position at, BatchId batch) const;
  [[nodiscard]] bool observes(std::size_t observer, const Item& item) const;
  Verdict check_observers_caught_up() const;

  Laws laws_;
  Interests interests_;
  std::vector<laws::OrderedDelivery> deliveries_;
  laws::WholeComputes computes_;
  laws::SingleWriter writers_;
  HostWatch host_watch_;
  OfferWatch offer_watch_;
  Contents contents_;
  Term earlier_term_;
  StepRef claimed_at_;
  std::vector<std::string> host_names_;
  std::vector<SourceRecord> sources_;
  boost::container::flat_map<Tick, Admission> batches_;
  std::vector<StoredWrite> stored_;
};

}  // namespace derail::scenarios::routing

#pragma once

#include <derail/model/router/router.hpp>
#include <derail/scenarios/failover/store.hpp>
#include <derail/sim/world/nodes/kept.hpp>
#include <derail/sim/world/nodes/node.hpp>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <variant>

// How each role reaches the rest of a deployment. The laws watch what passes through a port, so a
// role needs to know nothing of them.
namespace derail::scenarios::routing {

class Ledger;
struct Deployment;

/// Each life of a host makes one.
class HostPort {
 public:
  using Message = std::variant<Offer, Heartbeat, Ruling, Drain>;

  HostPort(Node& self, const Deployment& deployment, std::uint32_t host);

  /// A new router from the deployment's parts, in place of any earlier one.
  [[nodiscard]] std::unique_ptr<router::Router> make_router() const;
  [[nodiscard]] std::unique_ptr<FencedStore> connect() const;
  /// Blocks, and gives nothing if `timeout` passes first.
  [[nodiscard]] std::optional<Message> receive(Duration timeout) const;

 private:
  Node& self_;
  const Deployment& deployment_;
  std::uint32_t host_;
};

/// Each life of a feeder makes one. It has one batch under way at a time.
class FeederPort {
 public:
  using Reply = std::variant<Applied, Refused, NotHere, TooLarge>;

  FeederPort(Node& self, const Deployment& deployment, std::uint32_t source);

  void begin(const Batch& batch) const;
  void offer(std::size_t host, const Offer& offer) const;
  /// Blocks, and gives nothing if `timeout` passes first. The reply may be to an earlier offer.
  [[nodiscard]] std::optional<Received<Reply>> receive(Duration timeout) const;
  /// The feeder tells its caller that the batch is applied, or that it never will be.
  void end(const Batch& batch, bool applied) const;

 private:
  Node& self_;
  const Deployment& deployment_;
};

/// A store reports its writes by `took_effect`, or else by the other three.
class StorePort {
 public:
  explicit StorePort(Kept<Ledger> ledger) : ledger_(ledger) {}

  void took_effect(const Write& write) const;

  /// A commit that failed can show later, so a store on disk reports each write wherever it is
  /// found, by its place among the writes of this run.
  void found_stored(std::size_t place, const Write& write) const;
  [[nodiscard]] std::size_t writes_stored() const;
  /// A read that began when `expected` writes had been stored found `found`.
  void found_at_least(std::size_t expected, std::size_t found) const;

 private:
  Kept<Ledger> ledger_;
};

}  // namespace derail::scenarios::routing

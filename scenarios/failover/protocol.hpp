#pragma once

#include <derail/model/router/event.hpp>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

// What the nodes of the failover scenario say to each other.
namespace derail::scenarios::routing {

using Tick = std::uint64_t;

/// Counts promotions, from 1. The store takes writes of the latest term only.
enum class Term : std::uint64_t {};

inline Term next(Term term) { return Term{static_cast<std::uint64_t>(term) + 1}; }

/// Names a batch under whichever tick it is offered. A source's numbers rise.
struct BatchId {
  std::uint32_t source = 0;
  std::uint32_t number = 0;

  auto operator<=>(const BatchId&) const = default;
  /// "c1:0"
  [[nodiscard]] std::string describe() const;
};

/// An event that has no position yet.
struct Item {
  router::TypeCode type{};
  router::Payload payload;
};

/// Whether observers can read a payload. One that is empty fails them all, for good.
inline bool is_decodable(const router::Payload& payload) { return !payload.bytes().empty(); }

/// The events of one compute: at least one.
struct Batch {
  BatchId id;
  std::vector<Item> items;
};

/// A batch under a tick, from a feeder to a host.
struct Offer {
  Tick tick = 0;
  std::shared_ptr<const Batch> batch;

  [[nodiscard]] router::Event event(std::size_t sequence) const;
  [[nodiscard]] std::string describe() const;
};

/// Every observer has all that it observes of the batch.
struct Applied {
  BatchId batch;

  [[nodiscard]] std::string describe() const { return batch.describe(); }
};

/// The batch cannot have this tick, and is to come again under a fresh one.
struct Refused {
  BatchId batch;
  Tick tick = 0;
  Tick fresh = 0;

  [[nodiscard]] std::string describe() const;
};

/// The host's router is not active. It names the last owner that it knows of.
struct NotHere {
  BatchId batch;
  std::uint32_t owner = 0;

  [[nodiscard]] std::string describe() const;
};

/// The store will never take the batch, and no observer has any of it.
struct TooLarge {
  BatchId batch;

  [[nodiscard]] std::string describe() const { return batch.describe(); }
};

/// Which host owns the store, counting from 0.
struct Lease {
  Term term{};
  std::uint32_t owner = 0;

  bool operator==(const Lease&) const = default;
  [[nodiscard]] std::string describe() const;
};

struct Heartbeat {
  Lease lease;

  [[nodiscard]] std::string describe() const { return lease.describe(); }
};

/// From a standby to the operator: the owner of this term is silent.
struct Alarm {
  Term term{};

  [[nodiscard]] std::string describe() const;
};

/// The operator's answer. An approval is an order to promote, or one share of the key.
struct Ruling {
  Term term{};
  bool approved = false;

  [[nodiscard]] std::string describe() const;
};

struct Drain {};

}  // namespace derail::scenarios::routing

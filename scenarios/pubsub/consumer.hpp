#pragma once

#include <derail/model/broker/broker.hpp>
#include <derail/model/broker/filter.hpp>
#include <derail/sim/world/nodes/node.hpp>
#include <derail/sim/world/stores/store.hpp>

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

// Consumers that the broker's node remembers, so that their clients need to remember nothing.
namespace derail::scenarios::brokering {

/// Says where a consumer starts, or where a seek puts it.
struct Start {
  enum class Policy {
    beginning,  ///< It gets all that is retained.
    now,        ///< It gets what is published from the moment that this takes effect.
    cursor,     ///< It gets what follows `after`, which may not have been published yet.
  };

  Policy policy = Policy::beginning;
  broker::Cursor after;

  [[nodiscard]] std::string describe() const;
};

struct ConsumerConfig {
  std::string name;
  /// It must name a type.
  broker::Filter filter;
  Start start;
  /// An event that is still unacknowledged after this long is sent again.
  Duration ack_wait = std::chrono::milliseconds(100);
  /// No new event is sent while this many are unacknowledged.
  std::size_t max_pending = 64;
};

/// Says how far a consumer has come.
struct Position {
  /// The number of the seek that is in force. The start counts as seek 0.
  int seek = 0;
  /// All through this cursor is acknowledged, expired or not owed.
  broker::Cursor floor;
  /// Events through this cursor were pruned before they could be sent.
  broker::Cursor expired_through;
};

/// Holds what is saved of a consumer.
struct ConsumerState {
  Position position;
  /// The acknowledged events above the floor, in order.
  std::vector<broker::Cursor> acknowledged;

  [[nodiscard]] std::string describe() const;
};

/// Keeps one consumer's state across restarts. Calls block. A save that fails may have landed, but
/// it never lands after a later save, nor after the next life of the node has loaded.
class ConsumerStore {
 public:
  virtual ~ConsumerStore() = default;

  /// Gives no state if none was ever saved. It must succeed before anything is saved.
  [[nodiscard]] virtual StoreResult<std::optional<ConsumerState>> load() = 0;
  [[nodiscard]] virtual bool save(const ConsumerState& state) = 0;
};

struct Pulled {
  Position position;
  std::vector<broker::Delivery> events;
};

/// One consumer, in one life of the broker's node. Calls block, and come one at a time. Each gives
/// nothing if a call of the store or the broker failed, and may then have had its effect or not.
/// The start or seek that an answer shows must already be saved.
class Consumer {
 public:
  virtual ~Consumer() = default;

  /// Gives the events that are due again, or else the next new ones.
  [[nodiscard]] virtual std::optional<Pulled> pull(std::size_t max_events) = 0;

  /// Saves that these events are done with, and the floor, unless another seek is now in force.
  /// They may have been sent in an earlier life, and in any order.
  [[nodiscard]] virtual std::optional<Position> acknowledge(
      int seek, std::span<const broker::Cursor> events) = 0;

  /// Starts afresh from `start`, unless a seek with this number or a higher one is in force.
  [[nodiscard]] virtual std::optional<Position> seek(int number, Start start) = 0;
};

/// Holds what a consumer is given. All of it outlives the consumer.
struct ConsumerEnvironment {
  Node& self;
  broker::Broker& broker;
  ConsumerStore& store;
};

/// Makes the shipped consumer. It does not block: the first call loads the state, or creates it.
std::unique_ptr<Consumer> open_consumer(const ConsumerConfig& config,
                                        const ConsumerEnvironment& environment);

/// Makes a consumer: `open_consumer`, or a function that makes your own.
using ConsumerFactory =
    std::function<std::unique_ptr<Consumer>(const ConsumerConfig&, const ConsumerEnvironment&)>;

}  // namespace derail::scenarios::brokering

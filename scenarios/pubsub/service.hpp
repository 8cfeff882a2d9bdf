#pragma once

#include <derail/model/broker/open.hpp>
#include <derail/scenarios/pubsub/server.hpp>
#include <derail/sim/world/world.hpp>

#include <functional>
#include <initializer_list>
#include <string_view>

namespace derail::scenarios {

/// A broker's node, as it and its clients know it. It lasts as long as the world.
struct BrokerService;

enum class Pruning { drawn, never };

struct BrokerOptions {
  brokering::ServerRole serve = brokering::serve_broker;
  /// Some runs on disk damage what the journal has synced. The journal then has a witness.
  bool damage = false;
  /// Some runs limit the size of a file or a write, so that an event can be too large.
  bool size_limit = false;
  /// If this is set, some runs start with a long journal, and this makes the events of its backlog.
  std::function<broker::Event(int number)> backlog_event;
};

/// Adds a durable broker's node, with its parameters, laws and probes. A world can have one.
const BrokerService& add_broker(World& world, std::string_view name,
                                const broker::BrokerFactory& open, bool on_disk,
                                std::initializer_list<broker::CatalogEntry> types,
                                Pruning pruning = Pruning::drawn, BrokerOptions options = {});

/// Says what the journal holds as the run starts.
struct BrokerHistory {
  /// Its first record follows this cursor.
  broker::Cursor start;
  /// It starts with so many segments, each with one event that nobody wants.
  int segments = 0;
  /// So many events of `backlog_event` follow them.
  int backlog = 0;

  [[nodiscard]] int events() const { return segments + backlog; }
};

const BrokerHistory& history_of(const BrokerService& service);

/// The name of the subscriber with the lowest cursor. There must be one.
std::string_view slowest_subscriber(const BrokerService& service);

}  // namespace derail::scenarios

#pragma once

#include <derail/model/broker/validation.hpp>
#include <derail/scenarios/pubsub/client_roles.hpp>
#include <derail/scenarios/pubsub/service.hpp>

#include <functional>
#include <string>
#include <vector>

// Clients of a broker, each held against the laws whatever code plays its role.
namespace derail::scenarios {

using broker::valid_envelope;

/// Publishes from a task, one event at a time. Make one at each start of the node.
class Publisher {
 public:
  Publisher(Node& self, const BrokerService& service,
            brokering::PublisherRole role = brokering::publish_until_answered);

  /// Blocks, trying again until the event is accepted (true) or rejected for good. No other event
  /// of this node may have its `number`. A retry that the broker has forgotten is stored again.
  bool publish(int number, const broker::Event& event);

 private:
  void await(std::optional<broker::Event> event);

  Node& self_;
  const BrokerService& service_;
  brokering::PublisherRole role_;
};

/// The effect of an event. It may block, and it may see an event again.
using EventHandler = std::function<void(Node&, const broker::Delivery&)>;

struct SubscriberOptions {
  /// It must name a type.
  broker::Filter filter;
  std::size_t batch = 8;
  /// Its first fetch comes up to this long after the run starts.
  Duration joins_within{};
  /// Called at each start, before any event.
  std::function<void(Node&)> on_start = [](Node&) {};
  EventHandler handle;
  brokering::SubscriberRole role = brokering::run_subscriber;
};

/// Adds a node that handles the events which match, and saves its cursor in a store of its own.
Address add_subscriber(World& world, const std::string& name, const BrokerService& service,
                       SubscriberOptions options);

struct ConsumerOptions {
  /// The client's node gets the consumer's name.
  brokering::ConsumerConfig config;
  std::size_t batch = 8;
  /// The first pull, which creates the consumer, comes up to this long after the run starts.
  Duration joins_within{};
  EventHandler handle;
  brokering::ConsumerFactory open = brokering::open_consumer;
  brokering::WorkerRole role = brokering::run_worker;
};

/// Adds consumers that the broker's node remembers, each with a store and a node for its client.
/// Call it once, even with none, so that its probes are always known.
void add_consumers(World& world, const BrokerService& service,
                   std::vector<ConsumerOptions> consumers);

}  // namespace derail::scenarios

#pragma once

#include <derail/model/broker/validation.hpp>
#include <derail/scenarios/pubsub/service.hpp>

#include <functional>

namespace derail::scenarios {

using broker::valid_envelope;

/// Publishes from a task, one event at a time. Make one at each start of the node.
class Publisher {
 public:
  Publisher(Node& self, const BrokerService& service);

  /// Blocks, trying again until the event is accepted (true) or rejected for good. No other event
  /// of this node may have its `number`. A retry that the broker has forgotten is stored again.
  bool publish(int number, const broker::Event& event);

 private:
  void await(std::optional<broker::Event> event);

  Node& self_;
  const BrokerService& service_;
};

struct SubscriberOptions {
  /// It must name a type.
  broker::Filter filter;
  std::size_t batch = 8;
  /// Its first fetch comes up to this long after the run starts.
  Duration joins_within{};
  /// Called at each start, before any event.
  std::function<void(Node&)> on_start = [](Node&) {};
  /// The effect of an event. It may block, and after a restart it may see an event again.
  std::function<void(Node&, const broker::Delivery&)> handle;
};

/// Adds a node that handles the events which match, and saves its cursor in a store of its own.
Address add_subscriber(World& world, const std::string& name, const BrokerService& service,
                       SubscriberOptions options);

}  // namespace derail::scenarios

#pragma once

#include <derail/scenarios/pubsub/protocol.hpp>

#include <functional>

namespace derail::scenarios::brokering {

/// Holds what the broker's node gives its server, for one life.
class BrokerHost {
 public:
  /// So many requests may be served at once.
  const int tasks;
  /// The operation "prune" comes at most once for each such span.
  const Duration prune_gap;

  /// Opens the broker, once. It blocks, and ends this life of the node if it fails. Name a
  /// subscriber's node as the `consumer` of its subscriptions.
  virtual broker::Broker& open() = 0;

  /// Gives the consumer of that client, which must have one. The broker must be open.
  virtual Consumer& consumer_of(Address client) = 0;

 protected:
  BrokerHost(int its_tasks, Duration its_prune_gap) : tasks(its_tasks), prune_gap(its_prune_gap) {}
  ~BrokerHost() = default;
};

/// Puts a broker on the network, by answering the messages of protocol.hpp.
[[noreturn]] void serve_broker(Node& self, BrokerHost& host);

/// The first task of the broker's node: `serve_broker`, or your own. The host lasts until it ends.
using ServerRole = std::function<void(Node&, BrokerHost&)>;

}  // namespace derail::scenarios::brokering

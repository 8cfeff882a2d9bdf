#pragma once

#include <derail/scenarios/pubsub/internal/checked_broker.hpp>
#include <derail/scenarios/pubsub/internal/protocol.hpp>

#include <boost/container/flat_map.hpp>

#include <optional>
#include <string>

namespace derail::scenarios::brokering {

/// Puts a broker on the network. Any request may be lost or repeated, and clients try again.
class BrokerServer {
 public:
  /// The node's first task.
  [[noreturn]] static void run(Node& self, const BrokerService* service);

 private:
  struct Prune {};
  class Inbox;

  /// A subscriber's subscription, and its fetch if that has had no answer yet.
  struct Session {
    broker::Subscription subscription;
    std::optional<Fetch> waiting;
  };

  BrokerServer(Node& self, const BrokerService& service, broker::Files& files)
      : self_(self), broker_(self, service, files) {}

  void handle(const Publish& request, Address from);
  void handle(const Fetch& request, Address from);
  void handle(Prune /*request*/, Address /*from*/) { broker_.prune(); }
  void answer(Session& session, Address to);
  void report(const broker::Error& error, const Fetch& request, Address to);

  Node& self_;
  CheckedBroker broker_;
  boost::container::flat_map<Address, Session> sessions_;
};

}  // namespace derail::scenarios::brokering

#pragma once

#include <derail/scenarios/pubsub/checked_broker.hpp>

#include <map>
#include <optional>
#include <string>

namespace derail::scenarios {

/// Puts a broker on the network. Any request may be lost or repeated, and clients try again.
class BrokerServer {
 public:
  struct Publish {
    int number;
    broker::Event event;

    [[nodiscard]] std::string describe() const;
  };

  struct Receipt {
    enum class Answer { accepted, rejected, try_again };

    int number;
    Answer answer;

    [[nodiscard]] std::string describe() const;
  };

  /// Asks for what follows a cursor. It is answered once there is something to say.
  struct Fetch {
    broker::Cursor after;
    std::size_t max_events;
    const broker::Filter* filter;

    [[nodiscard]] std::string describe() const;
  };

  struct Fetched {
    broker::Cursor after;
    broker::Batch batch;
    /// All up to the batch's cursor has been pruned.
    bool expired = false;

    [[nodiscard]] std::string describe() const;
  };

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
  std::map<Address, Session> sessions_;
};

}  // namespace derail::scenarios

#include <derail/scenarios/pubsub/clients.hpp>
#include <derail/scenarios/pubsub/internal/broker_service.hpp>
#include <derail/scenarios/pubsub/internal/protocol.hpp>

namespace derail::scenarios {
namespace {

using namespace brokering;

constexpr Duration first_patience = 100ms;
constexpr Duration longest_patience = 10s;

/// Sends a request, ever less often, until a reply comes that `answers` it.
template <class Reply, class Request>
Reply ask_broker(Node& self, Address server, const Request& request, auto answers) {
  for (Duration patience = first_patience;; patience = std::min(2 * patience, longest_patience)) {
    self.send(server, request);
    const Time deadline = self.now() + patience;
    while (auto reply = self.receive<Reply>(std::max(deadline - self.now(), 0ns))) {
      if (answers(reply->message)) return std::move(reply->message);
    }
  }
}

class BrokerSubscriber {
 public:
  BrokerSubscriber(const BrokerService& service, std::size_t reader, Store<broker::Cursor> saved,
                   SubscriberOptions options)
      : service_(service), reader_(reader), saved_(saved), options_(std::move(options)) {}

  [[noreturn]] void run(Node& self) const {
    options_.on_start(self);
    if (self.restarts() == 0) self.sleep(self.choose("join", 0ms, options_.joins_within));
    for (broker::Cursor cursor = resume(self);;) {
      const auto fetched = ask_broker<Fetched>(
          self, service_.address, Fetch{cursor, options_.batch, &options_.filter},
          [&](const Fetched& reply) { return reply.after == cursor; });
      take(self, fetched);
      cursor = fetched.batch.cursor;
      save(cursor);
    }
  }

 private:
  [[nodiscard]] BrokerLedger::Reader& reader() const { return service_.ledger->readers()[reader_]; }

  broker::Cursor resume(Node& self) const {
    const auto cursor = saved_.read("load", [](broker::Cursor stored) { return stored; });
    if (!cursor) self.restart(10ms);
    service_.laws.cursors.check(reader().delivery.resume_after(cursor->value));
    service_.probes.redelivering.reach_if(*cursor < std::exchange(reader().cursor, *cursor));
    return *cursor;
  }

  void take(Node& self, const Fetched& fetched) const {
    if (fetched.expired) {
      reader().delivery.excuse_through(fetched.batch.cursor.value);
      service_.probes.expired.reach();
    } else {
      service_.probes.passed_over.reach_if(fetched.batch.events.empty());
    }
    for (const broker::Delivery& delivery : fetched.batch.events) {
      options_.handle(self, delivery);
      self.note("handles the event at {}", delivery.cursor.value);
      service_.laws.delivery.check(reader().delivery.deliver(delivery.cursor.value));
      reader().cursor = delivery.cursor;
    }
  }

  // A failed save only means more to redeliver, and one that lands late cannot lower the cursor.
  void save(broker::Cursor cursor) const {
    service_.laws.cursors.check(reader().delivery.check_cursor(cursor.value));
    const auto raise = [](broker::Cursor& stored, broker::Cursor to) {
      stored = std::max(stored, to);
    };
    static_cast<void>(saved_.write("save", raise, cursor));
  }

  const BrokerService& service_;
  std::size_t reader_;
  Store<broker::Cursor> saved_;
  SubscriberOptions options_;
};

}  // namespace

Publisher::Publisher(Node& self, const BrokerService& service) : self_(self), service_(service) {
  await(std::nullopt);
}

void Publisher::await(std::optional<broker::Event> event) {
  (*service_.unanswered)[self_.address()] = std::move(event);
}

bool Publisher::publish(int number, const broker::Event& event) {
  await(event);
  const auto receipt = ask_broker<Receipt>(
      self_, service_.address, Publish{number, event}, [&](const Receipt& reply) {
        return reply.number == number && reply.answer != Receipt::Answer::try_again;
      });
  await(std::nullopt);
  return receipt.answer == Receipt::Answer::accepted;
}

Address add_subscriber(World& world, const std::string& name, const BrokerService& service,
                       SubscriberOptions options) {
  const std::size_t reader = service.ledger->add_reader(name, options.filter);
  // A fetch points to the filter, which must therefore outlive a crash.
  const auto subscriber = std::make_shared<const BrokerSubscriber>(
      service, reader, world.store<broker::Cursor>(name + "-cursor"), std::move(options));
  return world.add_node(name, [subscriber](Node& self) { subscriber->run(self); });
}

}  // namespace derail::scenarios

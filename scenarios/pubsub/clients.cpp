#include <derail/scenarios/pubsub/clients.hpp>
#include <derail/scenarios/pubsub/internal/broker_service.hpp>

#include <algorithm>
#include <memory>
#include <utility>

namespace derail::scenarios {
namespace {

void wait_to_join(Node& self, Duration within) {
  if (self.restarts() == 0) self.sleep(self.choose("join", 0ms, within));
}

/// One life of a subscriber's store and application, which hold all that it does against the laws.
class CheckedSubscriber final : public brokering::SubscriberHost {
 public:
  CheckedSubscriber(Node& self, const BrokerService& service, std::size_t reader,
                    Store<broker::Cursor> saved, const SubscriberOptions& options)
      : SubscriberHost(service.address, options.filter, options.batch),
        self_(self),
        service_(service),
        laws_(service.laws),
        reader_(reader),
        saved_(saved),
        handle_(options.handle) {}

  std::optional<broker::Cursor> load() override {
    const auto cursor = saved_.read("load", [](broker::Cursor stored) { return stored; });
    if (!cursor) return std::nullopt;
    if (self_.restarts() > 0) self_.landmark("resumes after {}", cursor->value);
    laws_.cursors.check(reader().saved.resumed_from(cursor->value));
    laws_.cursors.check(reader().delivery.resume_after(cursor->value));
    service_.probes.redelivering.reach_if(*cursor < std::exchange(reader().cursor, *cursor));
    return *cursor;
  }

  bool save(broker::Cursor cursor, Write write) override {
    service_.probes.passed_over.reach_if(!std::exchange(has_news_, false));
    reader().cursor = std::max(reader().cursor, cursor);
    laws_.cursors.check(reader().delivery.check_cursor(cursor.value));
    laws_.cursors.check(reader().saved.moved_to(cursor.value));
    laws_.cursors.check(reader().saved.stored(saved_.peek().value));
    if (!saved_.write("save", write, cursor)) return false;
    reader().saved.confirmed(cursor.value);
    laws_.cursors.check(reader().saved.stored(saved_.peek().value));
    return true;
  }

  void handle(const broker::Delivery& delivery) override {
    handle_(self_, delivery);
    self_.note("handles the event at {}", delivery.cursor.value);
    laws_.delivery.check(reader().delivery.deliver(delivery.cursor.value));
    laws_.redelivery.check(reader().saved.delivered(delivery.cursor.value));
    laws_.contents.check(service_.ledger->appeared(delivery));
    laws_.delivery.check(check_matches(filter, delivery.event));
    reader().cursor = delivery.cursor;
    has_news_ = true;
  }

  void report_expiry(broker::Cursor through) override {
    self_.landmark("skips the expired events through {}", through.value);
    laws_.expiry.check(service_.ledger->check_expiry(self_.name(), reader().cursor.value, through));
    reader().delivery.excuse_through(through.value);
    reader().cursor = through;
    has_news_ = true;
    service_.probes.expired.reach();
  }

 private:
  [[nodiscard]] BrokerLedger::Reader& reader() const { return service_.ledger->readers()[reader_]; }

  Node& self_;
  const BrokerService& service_;
  const BrokerService::Laws& laws_;
  std::size_t reader_;
  Store<broker::Cursor> saved_;
  const EventHandler& handle_;
  /// The application has had an event or an expiry since the last save.
  bool has_news_ = false;
};

void run_checked_worker(Node& self, const BrokerService& service, std::size_t consumer,
                        const ConsumerOptions& options) {
  const auto handle = [&](const broker::Delivery& delivery) {
    options.handle(self, delivery);
    self.note("handles the event at {}", delivery.cursor.value);
    service.laws.contents.check(service.ledger->appeared(delivery));
    service.ledger->consumers()[consumer].handled.insert(delivery.cursor);
  };
  wait_to_join(self, options.joins_within);
  options.role(self, {service.address, options.batch, handle});
}

}  // namespace

Publisher::Publisher(Node& self, const BrokerService& service, brokering::PublisherRole role)
    : self_(self), service_(service), role_(std::move(role)) {
  await(std::nullopt);
}

void Publisher::await(std::optional<broker::Event> event) {
  (*service_.unanswered)[self_.address()] = std::move(event);
}

bool Publisher::publish(int number, const broker::Event& event) {
  await(event);
  const bool is_accepted = role_(self_, service_.address, {number, event});
  await(std::nullopt);
  service_.laws.contents.check(service_.ledger->check_receipt(event, is_accepted));
  return is_accepted;
}

Address add_subscriber(World& world, const std::string& name, const BrokerService& service,
                       SubscriberOptions options) {
  const std::size_t reader = service.ledger->add_reader(name, options.filter);
  const auto saved = world.store<broker::Cursor>(name + "-cursor");
  // A fetch points to the filter, which must therefore outlive a crash.
  const auto kept = std::make_shared<const SubscriberOptions>(std::move(options));
  return world.add_node(name, [&service, reader, saved, kept](Node& self) {
    kept->on_start(self);
    wait_to_join(self, kept->joins_within);
    CheckedSubscriber host(self, service, reader, saved, *kept);
    kept->role(self, host);
  });
}

void add_consumers(World& world, const BrokerService& service,
                   std::vector<ConsumerOptions> consumers) {
  const ConsumerSite::Probes probes{
      .recovered = world.sometimes("a consumer is recovered after a restart"),
      .from_now = world.sometimes("a consumer starts from now"),
      .sought = world.sometimes("a consumer seeks"),
      .redelivered = world.sometimes("an unacknowledged event is sent again"),
      .out_of_order = world.sometimes("an acknowledgement comes out of order"),
      .unrecorded = world.sometimes("an acknowledgement outlives the record of its delivery"),
      .overtaken = world.sometimes("a seek overtakes an acknowledgement"),
      .expired = world.sometimes("a consumer is moved past expired events")};
  for (ConsumerOptions& options : consumers) {
    const auto kept = std::make_shared<const ConsumerOptions>(std::move(options));
    const brokering::ConsumerConfig& config = kept->config;
    const std::size_t place = service.ledger->add_consumer(config);
    const Address client = world.add_node(config.name, [&service, place, kept](Node& self) {
      run_checked_worker(self, service, place, *kept);
    });
    service.consumers->push_back({.client = client,
                                  .place = place,
                                  .config = config,
                                  .open = kept->open,
                                  .store = world.store<ConsumerRecord>(config.name + "-state"),
                                  .probes = probes});
  }
}

}  // namespace derail::scenarios

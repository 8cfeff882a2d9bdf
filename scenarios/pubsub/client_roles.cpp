#include <derail/scenarios/pubsub/client_roles.hpp>

#include <algorithm>
#include <array>
#include <cstdint>

namespace derail::scenarios::brokering {
namespace {

constexpr int most_seeks = 2;
/// A seek to a cursor lands within this distance of the last event handled, on either side.
constexpr std::uint64_t seek_reach = 6;

// A save that lands late cannot lower the cursor.
void raise_stored_cursor(broker::Cursor& stored, broker::Cursor to) {
  stored = std::max(stored, to);
}

Start choose_seek(Node& self, broker::Cursor latest) {
  constexpr std::array policies{Start::Policy::beginning, Start::Policy::now,
                                Start::Policy::cursor};
  const Start::Policy policy = policies[self.choose("seek to", policies.size())];
  if (policy != Start::Policy::cursor) return {policy};
  const std::uint64_t lowest = latest.value - std::min(latest.value, seek_reach);
  return {policy, {lowest + self.choose("seek after", 2 * seek_reach)}};
}

void send_acknowledgements(Node& self, Address server, Acknowledge& done) {
  if (done.events.empty()) return;
  ask_broker<Acknowledged>(self, server, done,
                           [&](const Acknowledged& reply) { return reply.request == done; });
  done.events.clear();
}

void work_on(Node& self, const WorkerHost& host, Pulled pulled, broker::Cursor& latest) {
  std::vector<broker::Delivery>& events = pulled.events;
  bool one_by_one = false;
  if (events.size() > 1) {
    const std::size_t first = self.choose("handle first", events.size());
    std::ranges::rotate(events, events.begin() + static_cast<std::ptrdiff_t>(first));
    one_by_one = self.choose("acknowledge one by one", 2) == 1;
  }
  Acknowledge done{pulled.position.seek};
  for (const broker::Delivery& delivery : events) {
    if (self.rarely("leave an event for later")) continue;
    host.handle(delivery);
    latest = delivery.cursor;
    done.events.push_back(delivery.cursor);
    if (one_by_one) send_acknowledgements(self, host.server, done);
  }
  send_acknowledgements(self, host.server, done);
}

}  // namespace

bool publish_until_answered(Node& self, Address server, const Publish& request) {
  const auto receipt = ask_broker<Receipt>(self, server, request, [&](const Receipt& reply) {
    return reply.number == request.number && reply.answer != Receipt::Answer::try_again;
  });
  return receipt.answer == Receipt::Answer::accepted;
}

void run_subscriber(Node& self, SubscriberHost& host) {
  const std::optional<broker::Cursor> saved = host.load();
  if (!saved) self.restart(10ms);
  for (broker::Cursor cursor = *saved;;) {
    const auto fetched =
        ask_broker<Fetched>(self, host.server, Fetch{cursor, host.batch, &host.filter},
                            [&](const Fetched& reply) { return reply.after == cursor; });
    if (fetched.expired) host.report_expiry(fetched.batch.cursor);
    for (const broker::Delivery& delivery : fetched.batch.events) host.handle(delivery);
    cursor = fetched.batch.cursor;
    // A failed save only means more to redeliver.
    host.save(cursor, raise_stored_cursor);
  }
}

void run_worker(Node& self, const WorkerHost& host) {
  broker::Cursor latest;
  self.spawn("seeks", [&] {
    for (const int id : self.operations("seek", most_seeks)) {
      const Seek seek{id + 1, choose_seek(self, latest)};
      ask_broker<Sought>(self, host.server, seek,
                         [&](const Sought& reply) { return reply.number == seek.number; });
    }
  });
  for (int number = 0;; ++number) {
    auto reply = ask_broker<Events>(self, host.server, Pull{number, host.batch},
                                    [&](const Events& events) { return events.number == number; });
    work_on(self, host, std::move(reply.pulled), latest);
  }
}

}  // namespace derail::scenarios::brokering

#include <derail/scenarios/pubsub/internal/checked_consumer.hpp>

#include <fmt/format.h>

namespace derail::scenarios {

CheckedConsumer::CheckedConsumer(Node& self, const BrokerService& service, const ConsumerSite& site,
                                 broker::Broker& broker)
    : self_(self), service_(service), laws_(service.laws), site_(site), store_(self, site.store) {
  ask_for_start(0, site.config.start);
  consumer_ = site.open(site.config, {self, broker, *this});
}

std::optional<brokering::Pulled> CheckedConsumer::pull(std::size_t max_events) {
  const Request request = begin_request();
  const Time asked = self_.now();
  auto pulled = consumer_->pull(max_events);
  if (!pulled) {
    check_refusal(request, "a pull");
    return pulled;
  }
  check_position(pulled->position);
  laws_.delivery.check(check_batch_size(pulled->events.size(), max_events));
  for (const broker::Delivery& delivery : pulled->events) check_sent(delivery, asked);
  if (pending_.size() > site_.config.max_pending) {
    laws_.delivery.fail("too many pending",
                        fmt::format("{} has at most {} unacknowledged events", site_.config.name,
                                    site_.config.max_pending),
                        fmt::format("it has {}", pending_.size()));
  }
  return pulled;
}

void CheckedConsumer::check_sent(const broker::Delivery& delivery, Time asked) {
  const brokering::ConsumerConfig& config = site_.config;
  const std::uint64_t cursor = delivery.cursor.value;
  self_.note("sends {} the event at {}", config.name, cursor);
  const bool is_repeat = account().delivery.was_delivered(cursor);
  laws_.contents.check(service_.ledger->appeared(delivery));
  laws_.delivery.check(check_matches(config.filter, delivery.event));
  (is_repeat ? laws_.redelivery : laws_.delivery).check(account().delivery.deliver(cursor));
  laws_.redelivery.check(account().floor.delivered(cursor));
  const auto [sent, is_new] = pending_.try_emplace(delivery.cursor, asked);
  if (!is_new && self_.now() - sent->second < config.ack_wait) {
    laws_.redelivery.fail(
        "sent again too soon",
        fmt::format("{} has {} to acknowledge the event at {}", config.name,
                    describe(config.ack_wait), cursor),
        fmt::format("it is sent again after {}", describe(self_.now() - sent->second)));
  }
  sent->second = asked;
  site_.probes.redelivered.reach_if(is_repeat);
}

std::optional<brokering::Position> CheckedConsumer::acknowledge(
    int seek, std::span<const broker::Cursor> events) {
  const Request request = begin_request();
  bool is_unrecorded = false;
  for (const broker::Cursor event : events) {
    if (!account().handled.contains(event)) {
      laws_.delivery.fail(
          "acknowledged before handled",
          fmt::format("{} handles the event at {} first", site_.config.name, event.value),
          "it acknowledges that event unhandled");
    }
    if (account().seek != seek) continue;
    account().delivery.acknowledging(event.value);
    is_unrecorded |= pending_.erase(event) == 0 && !has_shown_floor_;
  }
  const auto position = consumer_->acknowledge(seek, events);
  if (!position) {
    check_refusal(request, "an acknowledgement");
    return position;
  }
  check_position(*position);
  if (position->seek != seek) {
    site_.probes.overtaken.reach();
    return position;
  }
  for (const broker::Cursor event : events) account().delivery.confirmed(event.value);
  account().floor.confirmed(position->floor.value);
  site_.probes.unrecorded.reach_if(is_unrecorded);
  site_.probes.out_of_order.reach_if(!events.empty() && !pending_.empty() &&
                                     pending_.begin()->first < events.back());
  return position;
}

std::optional<brokering::Position> CheckedConsumer::seek(int number, brokering::Start start) {
  const Request request = begin_request();
  ask_for_start(number, start);
  const auto position = consumer_->seek(number, start);
  if (!position) {
    check_refusal(request, "a seek");
    return position;
  }
  if (position->seek < number) {
    laws_.cursors.fail("seek ignored", fmt::format("{} follows seek {}", site_.config.name, number),
                       fmt::format("it is still under seek {}", position->seek));
  }
  check_position(*position);
  return position;
}

StoreResult<std::optional<brokering::ConsumerState>> CheckedConsumer::load() {
  auto loaded = store_.load();
  if (!loaded) service_.ledger->consumer_causes().cause_occurred();
  site_.probes.recovered.reach_if(loaded && *loaded);
  return loaded;
}

bool CheckedConsumer::save(const brokering::ConsumerState& state) {
  const bool is_saved = store_.save(state);
  if (!is_saved) service_.ledger->consumer_causes().cause_occurred();
  return is_saved;
}

BrokerLedger::Consumer& CheckedConsumer::account() const {
  return service_.ledger->consumers()[site_.place];
}

CheckedConsumer::Request CheckedConsumer::begin_request() {
  return service_.ledger->consumer_causes().begin_request();
}

// Only the first request counts: "now" may be any moment from then until an answer shows it.
void CheckedConsumer::ask_for_start(int number, brokering::Start start) {
  account().starts.try_emplace(number, start, account().delivery.last_owed());
}

void CheckedConsumer::check_refusal(Request request, const char* what) const {
  laws_.errors.check(
      service_.ledger->consumer_causes().refused(request, what, "refusal", "a refusal"));
}

void CheckedConsumer::check_position(const brokering::Position& position) {
  BrokerLedger::Consumer& consumer = account();
  if (consumer.seek != position.seek) follow_seek(position);
  const laws::Mark confirmed = consumer.floor.last_confirmed().value_or(0);
  // A subscription from 0 is owed only what is retained, and any restart may make another.
  if (confirmed == 0) consumer.delivery.excuse_through(service_.ledger->pruned_through().value);
  if (position.expired_through > consumer.expired_through) {
    laws_.expiry.check(
        service_.ledger->check_expiry(site_.config.name, confirmed, position.expired_through));
    consumer.expired_through = position.expired_through;
    consumer.delivery.excuse_through(position.expired_through.value);
    site_.probes.expired.reach();
  }
  const std::uint64_t floor = position.floor.value;
  laws_.cursors.check(std::exchange(has_shown_floor_, true) ? consumer.floor.moved_to(floor)
                                                            : consumer.floor.resumed_from(floor));
  laws_.cursors.check(consumer.delivery.check_cursor(floor));
}

void CheckedConsumer::follow_seek(const brokering::Position& position) {
  using Policy = brokering::Start::Policy;
  BrokerLedger::Consumer& consumer = account();
  const std::string& name = site_.config.name;
  const auto asked = consumer.starts.find(position.seek);
  if (position.seek < consumer.seek) {
    laws_.cursors.check(
        broken("seek undone", fmt::format("{} stays under seek {}", name, *consumer.seek),
               position.seek == 0 ? std::string("it is back at its first start")
                                  : fmt::format("it is back under seek {}", position.seek))
            .citing(consumer.sought_at, fmt::format("seek {} is confirmed", *consumer.seek)));
  }
  if (asked == consumer.starts.end()) {
    return laws_.cursors.fail("seek invented", name + " seeks only when it is asked to",
                              fmt::format("it is under seek {}", position.seek));
  }
  const brokering::Start start = asked->second.first;
  const std::optional<laws::Mark> last_before = asked->second.second;
  const std::string_view verb = position.seek == 0 ? "starts" : "goes on";
  self_.note([&] { return fmt::format("confirms that {} {} {}", name, verb, start.describe()); });
  consumer.seek = position.seek;
  consumer.sought_at = this_step();
  consumer.expired_through = {};
  consumer.floor.rewind_to(std::nullopt);
  has_shown_floor_ = false;
  pending_.clear();
  if (start.policy == Policy::beginning) {
    consumer.delivery.start_after(std::nullopt);
  } else if (start.policy == Policy::cursor) {
    consumer.delivery.start_after(start.after.value);
    consumer.floor.confirmed(start.after.value);
  } else {
    consumer.delivery.start_after(last_before);
    consumer.delivery.excuse_through(position.floor.value);
    service_.ledger->handed_out(position.floor);
    site_.probes.from_now.reach();
  }
  site_.probes.sought.reach_if(position.seek > 0);
}

}  // namespace derail::scenarios

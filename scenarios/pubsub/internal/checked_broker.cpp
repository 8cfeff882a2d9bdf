#include <derail/model/broker/validation.hpp>
#include <derail/scenarios/pubsub/internal/checked_broker.hpp>

#include <algorithm>
#include <stdexcept>
#include <utility>

namespace derail::scenarios {

using broker::ErrorKind;
using broker::Outcome;
using brokering::event_name;

static bool is_rejection(ErrorKind kind) {
  return kind == ErrorKind::validation_rejected || kind == ErrorKind::lifecycle_violation ||
         kind == ErrorKind::unregistered_event_type;
}

CheckedBroker::CheckedBroker(Node& self, const BrokerService& service, broker::Settings settings,
                             broker::Files& files, broker::Witness* witness)
    : self_(self), service_(service), storage_(self, service, files, witness) {
  service.ledger->restarted();
  if (witness != nullptr) settings.journal.witness = &storage_;
  const Call call(storage_, Call::Kind::other);
  auto opened = service.open(
      settings, {*service.catalog, storage_, audit_, [this] { return storage_.now(); }});
  if (!opened) {
    self.note([&] { return "cannot open: " + to_string(opened.error()); });
    check_has_cause(call, "opening", opened.error());
    // No call fails by chance once the world has healed, so another try would end as this one did.
    if (is_damaged() && service.storage.disk->peek().is_damage_reported() && self.healed()) {
      service.storage.disk->stop_loudly(to_string(opened.error()));
    }
    // Each try lists the whole journal, so a long one is tried less often.
    self.restart(10ms + 1ms * service.history.events());
  }
  broker_ = std::move(*opened);
  service.probes.torn_tail.reach_if(call.truncated);
}

Outcome<broker::Published> CheckedBroker::publish(const broker::Event& event) {
  const Call call(storage_, Call::Kind::publish);
  const BrokerLedger::Try attempt = service_.ledger->attempted(event);
  service_.probes.overlapped.reach_if(call.overlapped);
  storage_.now();
  auto published = broker_->publish(event);
  if (!published) {
    check_failed_publish(call, attempt, published.error());
  } else if (published->duplicate) {
    self_.note([&] {
      return fmt::format("answers that {} is a duplicate of the event at {}", event_name(event),
                         published->cursor.value);
    });
    service_.laws.duplicates.check(service_.ledger->called_duplicate(attempt, published->cursor));
    service_.probes.duplicate.reach();
  } else {
    check_accepted(call, attempt, published->cursor);
  }
  return published;
}

void CheckedBroker::check_accepted(const Call& call, const BrokerLedger::Try& attempt,
                                   broker::Cursor cursor) {
  const broker::Event& event = attempt.event;
  const BrokerService::Laws& laws = service_.laws;
  if (notes_accepted_) {
    self_.note([&] { return fmt::format("accepts {} at {}", event_name(event), cursor.value); });
  }
  if (is_unfit(event)) {
    laws.contents.fail("unfit event accepted", event_name(event) + " is rejected", "it is stored");
  }
  BrokerLedger& ledger = *service_.ledger;
  laws.duplicates.check(ledger.check_id_is_new(attempt, storage_.publishes_under_way() - 1));
  laws.duplicates.check(ledger.check_promises(attempt, cursor));
  laws.cursors.observe(cursor.value);
  storage_.now();
  laws.cursors.check(ledger.accepted(attempt, cursor, call.earliest));
  if (call.was_pruned) {
    ledger.pruning(cursor);
  } else {
    laws.cursors.check(ledger.owe(event, cursor));
  }
  if (call.segment == nullptr) return;
  call.segment->last = std::max(call.segment->last.value_or(cursor), cursor);
  if (call.overlapped) return;
  call.segment->written = call.earliest;
  call.segment->bytes += call.bytes;
}

bool CheckedBroker::is_unfit(const broker::Event& event) const {
  return service_.catalog->status_of(event.type()) != broker::Status::active ||
         (service_.settings.broker.mode == broker::Mode::enforcement &&
          broker::Violations(event.envelope()).any());
}

bool CheckedBroker::is_damaged() const {
  return service_.storage.disk && service_.storage.disk->peek().is_damaged();
}

void CheckedBroker::check_failed_publish(const Call& call, const BrokerLedger::Try& attempt,
                                         const broker::Error& error) {
  const broker::Event& event = attempt.event;
  self_.note([&] {
    return fmt::format("{} {}: {}", error.outcome_unknown ? "is unsure of" : "refuses",
                       event_name(event), to_string(error));
  });
  const BrokerService::Laws& laws = service_.laws;
  const BrokerService::Probes& probes = service_.probes;
  laws.duplicates.check(service_.ledger->check_promises(attempt, std::nullopt));
  laws.contents.check(service_.ledger->failed(attempt, error.outcome_unknown));
  if (error.kind == ErrorKind::journal_write_timeout) {
    storage_.now();
    const std::chrono::milliseconds limit = service_.settings.write_timeout;
    if (!broker::has_passed(limit, call.earliest, call.latest)) {
      laws.errors.fail("JournalWriteTimeout without cause",
                       fmt::format("a publish times out only after {}ms", limit.count()),
                       fmt::format("it does after {}ms", (call.latest - call.earliest).count()));
    }
    (storage_.causes().has_cause(call.request) ? probes.revocation_failed : probes.timed_out)
        .reach();
  } else if (is_rejection(error.kind) && is_unfit(event)) {
    service_.ledger->rejected(event);
    probes.rejected.reach();
  } else if (error.too_large) {
    if (!call.oversized) {
      laws.errors.fail("too large without cause",
                       event_name(event) + " is stored, unless it does not fit in a new file",
                       "it is rejected as too large");
    }
    service_.ledger->rejected(event);
    if (probes.too_large) probes.too_large->reach();
  } else {
    check_has_cause(call, "a publish", error);
    (error.outcome_unknown ? probes.undo_failed : probes.write_failed).reach();
  }
}

Outcome<broker::Subscription> CheckedBroker::subscribe(const broker::SubscribeRequest& request) {
  const std::optional<broker::Cursor> from = broker::parse_cursor(request.from_cursor);
  if (!from) throw std::invalid_argument(fmt::format("\"{}\" is no cursor", request.from_cursor));
  const Call call(storage_, Call::Kind::other);
  const broker::Cursor reached = std::min(*from, service_.ledger->highest());
  auto made = broker_->subscribe(
      {.type = request.type, .from_cursor = request.from_cursor, .subject_id = request.subject_id});
  if (!made) {
    check_failed_read(call, "subscribing", *from, made.error());
    return made;
  }
  const std::string_view reader =
      request.consumer ? std::string_view(*request.consumer) : "a consumer";
  self_.note("subscribes {} to what follows {}, from {}, with a queue of {}", reader, from->value,
             call.read ? "the journal" : "memory", service_.settings.broker.max_queue_len);
  if (from->value == 0 && request.consumer) service_.ledger->started_afresh(reader);
  subscriptions_.insert_or_assign(made->id,
                                  Subscribed{.filter = {request.type, request.subject_id},
                                             .reached = reached,
                                             .ahead = reached < *from ? from : std::nullopt,
                                             .live = !call.read});
  service_.probes.from_journal.reach_if(call.read);
  return made;
}

Outcome<broker::Batch> CheckedBroker::poll(std::string_view subscription, std::size_t max_events) {
  const auto known = subscriptions_.find(subscription);
  if (known == subscriptions_.end()) return broker_->poll(subscription, max_events);
  Subscribed& subscribed = known->second;
  const Call call(storage_, Call::Kind::other);
  auto batch = broker_->poll(subscription, max_events);
  if (batch) {
    check_batch(subscribed, *batch, max_events);
  } else {
    check_failed_read(call, "a poll", subscribed.reached, batch.error());
  }
  service_.probes.fell_back.reach_if(call.read && std::exchange(subscribed.live, false));
  return batch;
}

// Order and loss are judged where the events arrive, so that the whole path is covered.
void CheckedBroker::check_batch(Subscribed& subscribed, const broker::Batch& batch,
                                std::size_t max_events) {
  if (batch.events.empty() && batch.cursor == subscribed.ahead) return;
  BrokerLedger& ledger = *service_.ledger;
  const BrokerService::Laws& laws = service_.laws;
  laws.delivery.check(check_batch_size(batch.events.size(), max_events));
  bool has_doubted = false;
  for (const broker::Delivery& delivery : batch.events) {
    laws.contents.check(ledger.appeared(delivery));
    laws.delivery.check(check_matches(subscribed.filter, delivery.event));
    subscribed.reached = std::max(subscribed.reached, delivery.cursor);
    has_doubted |= !ledger.was_accepted(delivery.cursor);
  }
  if (batch.cursor < subscribed.reached) {
    laws.cursors.fail(laws::cause::cursor_back,
                      fmt::format("a batch ends at cursor {} or later", subscribed.reached.value),
                      fmt::format("it ends at {}", batch.cursor.value));
  }
  subscribed.reached = batch.cursor;
  ledger.handed_out(batch.cursor);
  service_.probes.surfaced.reach_if(has_doubted);
}

Outcome<void> CheckedBroker::cancel(std::string_view subscription) {
  const auto known = subscriptions_.find(subscription);
  if (known == subscriptions_.end()) return broker_->cancel(subscription);
  const Call call(storage_, Call::Kind::other);
  auto cancelled = broker_->cancel(subscription);
  if (!cancelled) check_has_cause(call, "cancelling", cancelled.error());
  subscriptions_.erase(known);
  return cancelled;
}

Outcome<std::size_t> CheckedBroker::prune() {
  const Call call(storage_, Call::Kind::prune);
  auto pruned = broker_->prune();
  if (!pruned) {
    service_.ledger->consumer_causes().cause_occurred();
    check_has_cause(call, "pruning", pruned.error());
  } else if (*pruned > 0) {
    self_.landmark("prunes through {}", service_.ledger->pruned_through().value);
    service_.probes.pruned.reach();
  }
  return pruned;
}

void CheckedBroker::check_failed_read(const Call& call, const char* what, broker::Cursor cursor,
                                      const broker::Error& error) {
  service_.ledger->consumer_causes().cause_occurred();
  if (error.kind != ErrorKind::cursor_expired) return check_has_cause(call, what, error);
  service_.laws.expiry.check(
      service_.ledger->check_expiry("a subscription", cursor.value, error.oldest));
  service_.ledger->handed_out(error.oldest);
}

// Only damage excuses `Corrupt`: a failed file call does not.
void CheckedBroker::check_has_cause(const Call& call, const char* what,
                                    const broker::Error& error) const {
  const bool is_io =
      error.kind == ErrorKind::journal_write || error.kind == ErrorKind::journal_read;
  const bool has_failed_call = is_io && storage_.causes().has_cause(call.request);
  if (is_damaged() && (is_io || error.kind == ErrorKind::corrupt)) {
    const Disk& disk = *service_.storage.disk;
    if (has_failed_call) return disk.report_error(to_string(error));
    if (service_.probes.damage_found) service_.probes.damage_found->reach();
    if (error.kind == ErrorKind::corrupt) disk.stop_loudly(to_string(error));
    return disk.report_damage(to_string(error));
  }
  if (is_io) {
    if (has_failed_call) return;
    return service_.laws.errors.check(
        storage_.causes().refused(call.request, what, to_string(error.kind), to_string(error)));
  }
  const bool is_corrupt = error.kind == ErrorKind::corrupt;
  service_.laws.errors.fail(
      fmt::format("{} without cause", to_string(error.kind)),
      fmt::format("{} {}", what, is_corrupt ? "finds no damage, as none was done" : "succeeds"),
      "the broker answers with " + to_string(error));
}

}  // namespace derail::scenarios

#include <derail/model/broker/validation.hpp>
#include <derail/scenarios/pubsub/internal/checked_broker.hpp>

namespace derail::scenarios {

using broker::ErrorKind;
using broker::Outcome;

static bool is_rejection(ErrorKind kind) {
  return kind == ErrorKind::validation_rejected || kind == ErrorKind::lifecycle_violation ||
         kind == ErrorKind::unregistered_event_type;
}

CheckedBroker::CheckedBroker(Node& self, const BrokerService& service, broker::Files& files)
    : self_(self), service_(service), files_(files, service) {
  service.ledger->restarted();
  auto opened =
      service.open(service.settings, {*service.catalog, files_, audit_, [this] { return now(); }});
  if (!opened) {
    self.note([&] { return "cannot open: " + to_string(opened.error()); });
    check_files_failed("opening", opened.error());
    self.restart(10ms);
  }
  broker_ = std::move(*opened);
  service.probes.torn_tail.reach_if(files_.use.truncated);
}

broker::Instant CheckedBroker::now() {
  const broker::Instant reading(
      std::chrono::floor<std::chrono::milliseconds>(self_.clock().time_since_epoch()));
  service_.ledger->saw_time(reading);
  files_.use.earliest = std::min(files_.use.earliest, reading);
  files_.use.latest = std::max(files_.use.latest, reading);
  return reading;
}

Outcome<broker::Published> CheckedBroker::publish(const broker::Event& event) {
  files_.use = {};
  service_.ledger->attempted(event);
  const broker::Instant started = now();
  auto published = broker_->publish(event);
  BrokerLedger& ledger = *service_.ledger;
  if (!published) {
    check_failed_publish(event, published.error());
  } else if (published->duplicate) {
    service_.laws.duplicates.check(ledger.called_duplicate(published->cursor));
    service_.probes.duplicate.reach();
  } else {
    self_.note([&] {
      return fmt::format("accepts {} at {}", event_name(event), published->cursor.value);
    });
    if (is_unfit(event)) {
      service_.laws.contents.fail("unfit event accepted", event_name(event) + " is rejected",
                                  "it is stored");
    }
    service_.laws.duplicates.check(ledger.check_id_is_new());
    service_.laws.cursors.observe(published->cursor.value);
    service_.laws.cursors.check(ledger.accepted(published->cursor, std::min(started, now())));
    service_.segments->accepted(files_.last_written,
                                {published->cursor, files_.use.earliest, files_.use.bytes});
  }
  return published;
}

bool CheckedBroker::is_unfit(const broker::Event& event) const {
  return service_.catalog->status_of(event.type()) != broker::Status::active ||
         (service_.settings.broker.mode == broker::Mode::enforcement &&
          broker::Violations(event.envelope()).any());
}

void CheckedBroker::check_failed_publish(const broker::Event& event, const broker::Error& error) {
  self_.note([&] {
    return fmt::format("{} {}: {}", error.outcome_unknown ? "is unsure of" : "refuses",
                       event_name(event), to_string(error));
  });
  if (!error.outcome_unknown) service_.ledger->refused();
  const BrokerService::Probes& probes = service_.probes;
  if (error.kind == ErrorKind::journal_write_timeout) {
    (files_.use.failed ? probes.revocation_failed : probes.timed_out).reach();
  } else if (is_rejection(error.kind) && is_unfit(event)) {
    probes.rejected.reach();
  } else {
    check_files_failed("a publish", error);
    (error.outcome_unknown ? probes.undo_failed : probes.write_failed).reach();
  }
}

Outcome<broker::Subscription> CheckedBroker::subscribe(const std::string& reader,
                                                       const broker::Filter& filter,
                                                       broker::Cursor from) {
  files_.use = {};
  auto made = broker_->subscribe(
      {.type = *filter.type, .from_cursor = to_string(from), .subject_id = filter.subject_id});
  if (!made) {
    check_failed_read("subscribing", from, made.error());
    return made;
  }
  self_.note("subscribes {} from {} as {}", reader, from.value, made->id);
  if (from.value == 0) service_.ledger->started_afresh(reader);
  subscriptions_.insert_or_assign(made->id, Subscribed{filter, from, !files_.use.read});
  service_.probes.from_journal.reach_if(files_.use.read);
  return made;
}

Outcome<broker::Batch> CheckedBroker::poll(const std::string& subscription,
                                           std::size_t max_events) {
  files_.use = {};
  Subscribed& subscribed = subscriptions_.at(subscription);
  auto batch = broker_->poll(subscription, max_events);
  if (batch) {
    check_batch(subscribed, *batch, max_events);
    subscribed.cursor = batch->cursor;
  } else {
    check_failed_read("a poll", subscribed.cursor, batch.error());
  }
  service_.probes.fell_back.reach_if(files_.use.read && std::exchange(subscribed.live, false));
  return batch;
}

// Order and loss are judged where the events arrive, so that the whole path is covered.
void CheckedBroker::check_batch(const Subscribed& subscribed, const broker::Batch& batch,
                                std::size_t max_events) {
  BrokerLedger& ledger = *service_.ledger;
  const BrokerService::Laws& laws = service_.laws;
  if (batch.events.size() > max_events) {
    laws.delivery.fail("batch too long", fmt::format("at most {} events", max_events),
                       describe(batch.events.size()));
  }
  broker::Cursor reached = subscribed.cursor;
  bool has_doubted = false;
  for (const broker::Delivery& delivery : batch.events) {
    laws.contents.check(ledger.appeared(delivery));
    if (!subscribed.filter.matches(delivery.event)) {
      laws.delivery.fail("filter ignored", "only events that match", event_name(delivery.event));
    }
    reached = std::max(reached, delivery.cursor);
    has_doubted |= !ledger.was_accepted(delivery.cursor);
  }
  if (batch.cursor < reached) {
    laws.cursors.fail(laws::cause::cursor_back,
                      fmt::format("a batch's cursor of {} or more", reached.value),
                      to_string(batch.cursor));
  }
  ledger.handed_out(batch.cursor);
  service_.probes.surfaced.reach_if(has_doubted);
}

void CheckedBroker::cancel(const std::string& subscription) {
  files_.use = {};
  const auto cancelled = broker_->cancel(subscription);
  if (!cancelled) check_files_failed("cancelling", cancelled.error());
  subscriptions_.erase(subscription);
}

void CheckedBroker::prune() {
  const broker::JournalConfig& limits = service_.settings.journal;
  files_.use = {.prunes = limits.keep_age || limits.keep_bytes};
  const auto pruned = broker_->prune();
  if (!pruned) return check_files_failed("pruning", pruned.error());
  service_.probes.pruned.reach_if(*pruned > 0);
}

void CheckedBroker::check_failed_read(const char* call, broker::Cursor cursor,
                                      const broker::Error& error) {
  if (error.kind != ErrorKind::cursor_expired) return check_files_failed(call, error);
  service_.laws.expiry.check(service_.ledger->check_expiry(cursor, error.oldest));
  service_.ledger->handed_out(error.oldest);
}

// No fault damages what was synced, so even a failed file call does not excuse `Corrupt`.
void CheckedBroker::check_files_failed(const char* call, const broker::Error& error) const {
  const bool is_io =
      error.kind == ErrorKind::journal_write || error.kind == ErrorKind::journal_read;
  if (is_io && files_.use.failed) return;
  service_.laws.errors.fail(fmt::format("{} without cause", to_string(error.kind)),
                            fmt::format("{} succeeds, unless a file call fails", call),
                            to_string(error));
}

}  // namespace derail::scenarios

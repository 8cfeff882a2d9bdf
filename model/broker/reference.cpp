#include <derail/model/broker/internal/reference_text.hpp>
#include <derail/model/broker/reference.hpp>

#include <algorithm>

namespace derail::broker {
namespace {

using namespace std::chrono_literals;
using enum ErrorKind;

auto refuse(ErrorKind kind) { return fail(Error{.kind = kind}); }

auto expired(const std::string& type, Cursor oldest) {
  return fail(Error{.kind = cursor_expired, .type = type, .oldest = oldest});
}

auto no_such_subscription(std::string_view subscription) {
  return fail(Error{.kind = subscription_not_found, .subscription = std::string(subscription)});
}

bool wants(const SubscribeRequest& request, const Event& event) {
  return event.type() == request.type &&
         (!request.subject_id || event.subject_id() == request.subject_id);
}

Telemetry telemetry_of(const std::string& operation, const char* outcome, const Event& event) {
  using Nullable = std::optional<std::string>;
  const Envelope fields = event.envelope();
  return {.operation = "traverse.event." + operation,
          .outcome = outcome,
          .type = std::string(fields.type),
          .version = std::string(fields.version),
          .id = std::string(fields.id),
          .deduplication_id = Nullable(fields.deduplication_id),
          .ordering_scope = Nullable(fields.ordering_scope),
          .correlation_id = Nullable(fields.correlation_id),
          .causation_id = Nullable(fields.causation_id)};
}

/// Wider than an Instant, so that no age overflows.
__int128_t milliseconds_of(Instant instant) { return instant.time_since_epoch().count(); }

}  // namespace

template <class Row>
void ReferenceBroker::Table<Row>::add(Row row, std::size_t kept) {
  ++total;
  latest.push_back(std::move(row));
  if (latest.size() > kept) latest.pop_front();
}

template <class Row>
Rows<Row> ReferenceBroker::Table<Row>::rows(std::size_t last) const {
  const auto count = static_cast<std::ptrdiff_t>(std::min(latest.size(), last));
  return {total, {latest.end() - count, latest.end()}};
}

Outcome<void> ReferenceBroker::restart(const Settings& settings) {
  const Config& broker = settings.broker;
  if (broker.retention_window <= 0ms || broker.max_queue_len == 0 || broker.max_buffer_len == 0) {
    return refuse(invalid_retention_window);
  }
  const JournalConfig& journal = settings.journal;
  if (settings.durable &&
      (journal.segment_bytes == 0 || journal.segment_age <= 0s || journal.keep_bytes == 0U ||
       journal.keep_age.value_or(1s) <= 0s || settings.write_timeout <= 0ms)) {
    return refuse(invalid_config);
  }
  settings_ = settings;
  memory_ = Memory{};
  if (settings.durable) memory_.floor = last_sequence();
  return {};
}

Outcome<void> ReferenceBroker::register_type(const CatalogEntry& entry) {
  if (catalog_.contains(entry.type)) return refuse(lifecycle_violation);
  catalog_[entry.type] = entry;
  return {};
}

// Retention

void ReferenceBroker::expire(Log& log) const {
  while (!log.buffer_is_empty() &&
         milliseconds_of(clock_()) - milliseconds_of(log.all[log.expired].at) >
             settings_.broker.retention_window.count()) {
    ++log.expired;
  }
}

Cursor ReferenceBroker::oldest(const Log& log) const {
  if (log.buffer_is_empty()) return std::max(log.highest(), memory_.floor);
  return {log.first_buffered().value - 1};
}

Outcome<void> ReferenceBroker::seed_restart_floor(std::string_view cursor) {
  if (settings_.durable) return {};
  const auto floor = reference::read_cursor(cursor);
  if (!floor) return refuse(invalid_cursor);
  memory_.floor = std::max(memory_.floor, *floor);
  return {};
}

// Publishing

Outcome<Published> ReferenceBroker::publish(const Event& event) {
  return publish_at(event, std::nullopt);
}

Outcome<Published> ReferenceBroker::publish_with_cursor(const Event& event,
                                                        std::string_view cursor) {
  if (settings_.durable) return publish(event);
  const auto given = reference::read_cursor(cursor);
  if (!given) return refuse(invalid_cursor);
  return publish_at(event, given);
}

Outcome<Published> ReferenceBroker::publish_at(const Event& event, std::optional<Cursor> given) {
  const std::vector<Diagnostic> broken = reference::broken_rules(event.envelope());
  const auto turned_away = refusal_or_duplicate(event, broken);
  if (!turned_away && settings_.durable) {
    const Outcome<Cursor> sequence = write_event(event);
    if (!sequence) return fail(sequence.error());
    given = *sequence;
  }
  record_validation(event, broken);
  return turned_away ? *turned_away : append(event, given);
}

std::optional<Outcome<Published>> ReferenceBroker::refusal_or_duplicate(
    const Event& event, const std::vector<Diagnostic>& broken) {
  if (!broken.empty() && settings_.broker.mode == Mode::enforcement) {
    return fail(Error{.kind = validation_rejected, .code = broken.front().code});
  }
  const std::string type(event.type());
  if (!catalog_.contains(type)) return fail(Error{.kind = unregistered_event_type, .type = type});
  if (catalog_[type].status != Status::active) return refuse(lifecycle_violation);

  Log& log = memory_.logs[type];
  expire(log);
  const auto held = log.places.find(event.id());
  if (held == log.places.end() || held->second < log.expired || reference::blank(event.id())) {
    return std::nullopt;
  }
  return Published{.cursor = log.all[held->second].delivery.cursor, .duplicate = true};
}

Outcome<Published> ReferenceBroker::append(const Event& event, std::optional<Cursor> given) {
  Log& log = memory_.logs[std::string(event.type())];
  // An overflow wraps to 0, which is not above the highest.
  const Cursor cursor = given.value_or(Cursor{log.highest().value + 1});
  if (cursor <= log.highest()) return refuse(invalid_cursor);

  log.places[std::string(event.id())] = log.all.size();
  log.all.push_back({{cursor, event}, clock_()});
  if (log.all.size() - log.expired > settings_.broker.max_buffer_len) ++log.expired;
  ++memory_.publications;
  memory_.telemetry.add(telemetry_of("publish", "accepted", event), settings_.broker.record_rows);
  return Published{.cursor = cursor};
}

// Subscribing

Outcome<Subscription> ReferenceBroker::subscribe(const SubscribeRequest& request) {
  const std::string& type = request.type;
  if (request.consumer && reference::blank(*request.consumer)) return refuse(lifecycle_violation);
  if (!catalog_.contains(type)) return fail(Error{.kind = unregistered_event_type, .type = type});
  const auto from = reference::read_cursor(request.from_cursor);
  if (!from) return refuse(invalid_cursor);

  Log& log = memory_.logs[type];
  expire(log);
  if (Cursor{0} < *from && *from < oldest(log)) {
    if (settings_.durable) return subscribe_to_journal(request, *from);
    return expired(type, oldest(log));
  }
  if (settings_.durable && *from == Cursor{0} && only_the_journal_holds_some(type)) {
    return subscribe_to_journal(request, *from);
  }

  const auto first_above = std::ranges::upper_bound(
      log.all, *from, {}, [](const Publication& each) { return each.delivery.cursor; });
  const auto place = std::max<std::size_t>(first_above - log.all.begin(), log.expired);
  ++catalog_[type].consumer_count;
  const std::string id = "sub-" + std::to_string(++memory_.live_subscriptions);
  memory_.subscribers[id] = {.request = request, .cursor = *from, .place = place};
  return Subscription{id, *from};
}

Outcome<Subscription> ReferenceBroker::subscribe_to_journal(const SubscribeRequest& request,
                                                            Cursor from) {
  const Cursor position = from == Cursor{0} ? before_first_sequence() : from;
  if (position < before_first_sequence()) return expired(request.type, before_first_sequence());
  const std::string id = "durable-sub-" + std::to_string(++memory_.journal_subscriptions);
  memory_.subscribers[id] = {.request = request, .cursor = from, .journal_position = position};
  return Subscription{id, from};
}

Outcome<Batch> ReferenceBroker::poll(std::string_view subscription, std::size_t max_events) {
  const std::string id(subscription);
  if (!memory_.subscribers.contains(id)) return no_such_subscription(id);
  Subscriber& subscriber = memory_.subscribers[id];
  if (subscriber.journal_position) return poll_journal(subscriber, max_events);

  Log& log = memory_.logs[subscriber.request.type];
  const auto next_owed = [&]() -> const Delivery* {
    for (; subscriber.place < log.all.size(); ++subscriber.place) {
      const Delivery& next = log.all[subscriber.place].delivery;
      if (wants(subscriber.request, next.event)) return &next;
    }
    return nullptr;
  };
  expire(log);
  if (const Delivery* owed = next_owed(); owed != nullptr && owed->cursor <= oldest(log)) {
    if (!settings_.durable) return expired(subscriber.request.type, oldest(log));
    subscriber.journal_position = Cursor{owed->cursor.value - 1};
    return poll_journal(subscriber, max_events);
  }

  std::vector<Delivery> events;
  for (; events.size() < max_events; ++subscriber.place) {
    const Delivery* const next = next_owed();
    if (next == nullptr) break;
    events.push_back(*next);
    subscriber.cursor = next->cursor;
    record_delivery(*next, subscriber.request.consumer.value_or(id), id);
  }
  return Batch{subscriber.cursor, std::move(events)};
}

Outcome<Batch> ReferenceBroker::poll_journal(Subscriber& subscriber, std::size_t max_events) {
  if (max_events > 0 && *subscriber.journal_position < before_first_sequence()) {
    return expired(subscriber.request.type, before_first_sequence());
  }
  std::vector<Delivery> events;
  for (auto next = journal_.upper_bound(*subscriber.journal_position);
       next != journal_.end() && events.size() < max_events; ++next) {
    const auto& [sequence, event] = *next;
    subscriber.journal_position = subscriber.cursor = sequence;
    if (wants(subscriber.request, event)) events.push_back({sequence, event});
  }
  return Batch{subscriber.cursor, std::move(events)};
}

Outcome<void> ReferenceBroker::cancel(std::string_view subscription) {
  if (memory_.subscribers.erase(std::string(subscription)) == 0)
    return no_such_subscription(subscription);
  return {};
}

// The journal

std::chrono::sys_seconds ReferenceBroker::whole_seconds() const {
  return std::chrono::floor<std::chrono::seconds>(clock_());
}

Cursor ReferenceBroker::last_sequence() const {
  return segments_.empty() ? Cursor{0} : segments_.back().last;
}

Cursor ReferenceBroker::before_first_sequence() const {
  return segments_.empty() ? Cursor{0} : Cursor{segments_.front().first.value - 1};
}

Cursor ReferenceBroker::write_record() {
  const Cursor sequence{last_sequence().value + 1};
  const JournalConfig& limits = settings_.journal;
  if (!memory_.has_active_segment ||
      sequence.value - segments_.back().first.value >= limits.segment_bytes ||
      whole_seconds() - segments_.back().first_written >= limits.segment_age) {
    segments_.push_back({.first = sequence, .first_written = whole_seconds()});
    memory_.has_active_segment = true;
  }
  segments_.back().last = sequence;
  segments_.back().last_written = whole_seconds();
  return sequence;
}

Outcome<Cursor> ReferenceBroker::write_event(const Event& event) {
  if (faults_.write_fails) return refuse(journal_write);
  const std::string type(event.type());
  const Cursor sequence = write_record();
  if (faults_.write_is_late && !faults_.revocation_fails) {
    write_record();  // Its revocation, so that no reader ever sees it.
  } else {
    journal_.emplace(sequence, event);
    journaled_[type].insert(sequence);
  }
  if (!faults_.write_is_late) return sequence;

  const std::string id(event.id());
  audit_.add({"journal_write_timeout", id, type}, default_record_rows);
  if (faults_.revocation_fails) {
    audit_.add({"journal_revocation_failed", id, type}, default_record_rows);
  }
  return fail(Error{.kind = journal_write_timeout, .outcome_unknown = true});
}

bool ReferenceBroker::only_the_journal_holds_some(const std::string& type) {
  const Log& log = memory_.logs[type];
  const std::set<Cursor>& sequences = journaled_[type];
  return !sequences.empty() && (log.buffer_is_empty() || *sequences.begin() < log.first_buffered());
}

Outcome<std::size_t> ReferenceBroker::prune() {
  if (!settings_.durable) return 0;
  const JournalConfig& limits = settings_.journal;
  const std::size_t before = segments_.size();
  while (segments_.size() > 1 && limits.keep_age &&
         whole_seconds() - segments_.front().last_written > *limits.keep_age) {
    segments_.pop_front();
  }
  while (segments_.size() > 1 && limits.keep_bytes &&
         last_sequence().value - before_first_sequence().value > *limits.keep_bytes) {
    segments_.pop_front();
  }
  while (!journal_.empty() && journal_.begin()->first <= before_first_sequence()) {
    const auto& [sequence, event] = *journal_.begin();
    journaled_[std::string(event.type())].erase(sequence);
    journal_.erase(journal_.begin());
  }
  return before - segments_.size();
}

// Records

void ReferenceBroker::record_validation(const Event& event, const std::vector<Diagnostic>& broken) {
  const std::size_t kept = settings_.broker.record_rows;
  const char* outcome = "accepted";
  if (!broken.empty()) {
    const Evidence evidence{std::string(event.type()), std::string(event.envelope().version),
                            broken};
    outcome = "reported";
    memory_.evidence.add(evidence, kept);
    if (settings_.broker.mode == Mode::enforcement) {
      outcome = "rejected";
      memory_.quarantine.add(evidence, kept);
    }
  }
  memory_.telemetry.add(telemetry_of("validation", outcome, event), kept);
}

void ReferenceBroker::record_delivery(const Delivery& delivery, const std::string& consumer,
                                      const std::string& subscription) {
  const std::size_t kept = settings_.broker.record_rows;
  Telemetry row = telemetry_of("delivery", "delivered", delivery.event);
  row.consumer = consumer;
  row.cursor = delivery.cursor;
  memory_.lineage.add({row.type, row.version, row.id, std::string(delivery.event.envelope().owner),
                       consumer, subscription, delivery.cursor},
                      kept);
  memory_.telemetry.add(std::move(row), kept);
}

Records ReferenceBroker::records(std::size_t last) const {
  return {.metrics = {.publications = memory_.publications,
                      .deliveries = memory_.lineage.total,
                      .validation_failures = memory_.evidence.total,
                      .quarantines = memory_.quarantine.total},
          .evidence = memory_.evidence.rows(last),
          .quarantine = memory_.quarantine.rows(last),
          .lineage = memory_.lineage.rows(last),
          .telemetry = memory_.telemetry.rows(last)};
}

std::vector<CatalogEntry> ReferenceBroker::catalog() const {
  std::vector<CatalogEntry> entries;
  entries.reserve(catalog_.size());
  for (const auto& [type, entry] : catalog_) entries.push_back(entry);
  return entries;
}

Rows<AuditEntry> ReferenceBroker::audit(std::size_t last) const { return audit_.rows(last); }

}  // namespace derail::broker

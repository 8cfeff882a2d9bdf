#include <derail/model/broker/internal/reference_text.hpp>
#include <derail/model/broker/reference.hpp>

#include <algorithm>
#include <set>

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

template <class Row>
Rows<Row> last_rows(const std::vector<Row>& rows, std::size_t last, std::size_t kept) {
  const auto count = static_cast<std::ptrdiff_t>(std::min({rows.size(), last, kept}));
  return {rows.size(), {rows.end() - count, rows.end()}};
}

/// Wider than an Instant, so that no age overflows.
__int128_t milliseconds_of(Instant instant) { return instant.time_since_epoch().count(); }

}  // namespace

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

void ReferenceBroker::expire(const std::string& type) {
  std::deque<Buffered>& buffer = memory_.buffers[type];
  while (!buffer.empty() && milliseconds_of(clock_()) - milliseconds_of(buffer.front().published) >
                                settings_.broker.retention_window.count()) {
    buffer.pop_front();
  }
}

Cursor ReferenceBroker::oldest(const std::string& type) {
  const std::deque<Buffered>& buffer = memory_.buffers[type];
  if (buffer.empty()) return std::max(memory_.highest[type], memory_.floor);
  return {buffer.front().delivery.cursor.value - 1};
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
  return settings_.durable ? publish_durably(event) : publish_in_memory(event, std::nullopt);
}

Outcome<Published> ReferenceBroker::publish_with_cursor(const Event& event,
                                                        std::string_view cursor) {
  if (settings_.durable) return publish_durably(event);
  const auto given = reference::read_cursor(cursor);
  if (!given) return refuse(invalid_cursor);
  return publish_in_memory(event, given);
}

void ReferenceBroker::record_validation(const Event& event) {
  const Envelope fields = event.envelope();
  const Evidence evidence{std::string(fields.type), std::string(fields.version),
                          reference::broken_rules(fields)};
  const char* outcome = "accepted";
  if (!evidence.diagnostics.empty()) {
    outcome = "reported";
    memory_.evidence.push_back(evidence);
    if (settings_.broker.mode == Mode::enforcement) {
      outcome = "rejected";
      memory_.quarantine.push_back(evidence);
    }
  }
  memory_.telemetry.push_back(telemetry_of("validation", outcome, event));
}

std::optional<Outcome<Published>> ReferenceBroker::refusal_or_duplicate(const Event& event) {
  const std::vector<Diagnostic> broken = reference::broken_rules(event.envelope());
  if (!broken.empty() && settings_.broker.mode == Mode::enforcement) {
    return fail(Error{.kind = validation_rejected, .code = broken.front().code});
  }
  const std::string type(event.type());
  if (!catalog_.contains(type)) return fail(Error{.kind = unregistered_event_type, .type = type});
  if (catalog_[type].status != Status::active) return refuse(lifecycle_violation);

  expire(type);
  for (const Buffered& held : memory_.buffers[type]) {
    if (held.delivery.event.id() == event.id() && !reference::blank(event.id())) {
      return Published{.cursor = held.delivery.cursor, .duplicate = true};
    }
  }
  return std::nullopt;
}

Outcome<Published> ReferenceBroker::publish_in_memory(const Event& event,
                                                      std::optional<Cursor> given) {
  record_validation(event);
  if (const auto outcome = refusal_or_duplicate(event)) return *outcome;

  const std::string type(event.type());
  // An overflow wraps to 0, which is not above the highest.
  const Cursor cursor = given.value_or(Cursor{memory_.highest[type].value + 1});
  if (cursor <= memory_.highest[type]) return refuse(invalid_cursor);
  memory_.highest[type] = cursor;

  std::deque<Buffered>& buffer = memory_.buffers[type];
  buffer.push_back({{cursor, event}, clock_()});
  if (buffer.size() > settings_.broker.max_buffer_len) buffer.pop_front();
  for (auto& [id, subscriber] : memory_.subscribers) {
    if (!subscriber.journal_position && wants(subscriber.request, event)) {
      subscriber.owed.push_back({cursor, event});
    }
  }
  ++memory_.publications;
  memory_.telemetry.push_back(telemetry_of("publish", "accepted", event));
  return Published{.cursor = cursor};
}

Outcome<Published> ReferenceBroker::publish_durably(const Event& event) {
  if (const auto outcome = refusal_or_duplicate(event)) {
    record_validation(event);
    return *outcome;
  }
  if (faults_.write_fails) return refuse(journal_write);
  const Cursor sequence = write_record(event, std::nullopt);
  if (!faults_.write_is_late) return publish_in_memory(event, sequence);

  const std::string id(event.id());
  const std::string type(event.type());
  audit_.push_back({"journal_write_timeout", id, type});
  if (faults_.revocation_fails) {
    audit_.push_back({"journal_revocation_failed", id, type});
  } else {
    write_record(std::nullopt, sequence);
  }
  return fail(Error{.kind = journal_write_timeout, .outcome_unknown = true});
}

// Subscribing

Outcome<Subscription> ReferenceBroker::subscribe(const SubscribeRequest& request) {
  const std::string& type = request.type;
  if (request.consumer && reference::blank(*request.consumer)) return refuse(lifecycle_violation);
  if (!catalog_.contains(type)) return fail(Error{.kind = unregistered_event_type, .type = type});
  const auto from = reference::read_cursor(request.from_cursor);
  if (!from) return refuse(invalid_cursor);

  expire(type);
  if (Cursor{0} < *from && *from < oldest(type)) {
    if (settings_.durable) return subscribe_to_journal(request, *from);
    return expired(type, oldest(type));
  }
  if (settings_.durable && *from == Cursor{0} && only_the_journal_holds_some(type)) {
    return subscribe_to_journal(request, *from);
  }

  Subscriber subscriber{.request = request, .cursor = *from};
  for (const Buffered& held : memory_.buffers[type]) {
    if (held.delivery.cursor > *from && wants(request, held.delivery.event)) {
      subscriber.owed.push_back(held.delivery);
    }
  }
  ++catalog_[type].consumer_count;
  const std::string id = "sub-" + std::to_string(++memory_.live_subscriptions);
  memory_.subscribers[id] = subscriber;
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

  const std::string& type = subscriber.request.type;
  expire(type);
  if (!subscriber.owed.empty() && subscriber.owed.front().cursor <= oldest(type)) {
    if (!settings_.durable) return expired(type, oldest(type));
    subscriber.journal_position = Cursor{subscriber.owed.front().cursor.value - 1};
    return poll_journal(subscriber, max_events);
  }

  const std::string consumer = subscriber.request.consumer.value_or(id);
  std::vector<Delivery> events;
  while (events.size() < max_events && !subscriber.owed.empty()) {
    const Delivery next = subscriber.owed.front();
    subscriber.owed.pop_front();
    subscriber.cursor = next.cursor;
    events.push_back(next);

    Telemetry row = telemetry_of("delivery", "delivered", next.event);
    row.consumer = consumer;
    row.cursor = next.cursor;
    memory_.telemetry.push_back(row);
    memory_.lineage.push_back({type, row.version, row.id, std::string(next.event.envelope().owner),
                               consumer, id, next.cursor});
  }
  return Batch{subscriber.cursor, events};
}

Outcome<Batch> ReferenceBroker::poll_journal(Subscriber& subscriber, std::size_t max_events) {
  if (max_events > 0 && *subscriber.journal_position < before_first_sequence()) {
    return expired(subscriber.request.type, before_first_sequence());
  }
  std::vector<Delivery> events;
  for (const Delivery& next : unrevoked_events()) {
    if (next.cursor <= *subscriber.journal_position || events.size() == max_events) continue;
    subscriber.journal_position = subscriber.cursor = next.cursor;
    if (wants(subscriber.request, next.event)) events.push_back(next);
  }
  return Batch{subscriber.cursor, events};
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
  return segments_.empty() ? Cursor{0} : segments_.back().back().sequence;
}

Cursor ReferenceBroker::before_first_sequence() const {
  return segments_.empty() ? Cursor{0} : Cursor{segments_.front().front().sequence.value - 1};
}

Cursor ReferenceBroker::write_record(std::optional<Event> event, std::optional<Cursor> revokes) {
  const Cursor sequence{last_sequence().value + 1};
  if (!memory_.has_active_segment || segments_.back().size() >= settings_.journal.segment_bytes ||
      whole_seconds() - segments_.back().front().written >= settings_.journal.segment_age) {
    segments_.emplace_back();
    memory_.has_active_segment = true;
  }
  segments_.back().push_back({sequence, whole_seconds(), std::move(event), revokes});
  return sequence;
}

std::vector<Delivery> ReferenceBroker::unrevoked_events() const {
  std::vector<Delivery> events;
  std::set<Cursor> revoked;
  for (const Segment& segment : segments_) {
    for (const JournalRecord& record : segment) {
      if (record.event) events.push_back({record.sequence, *record.event});
      if (record.revokes) revoked.insert(*record.revokes);
    }
  }
  std::erase_if(events, [&](const Delivery& each) { return revoked.contains(each.cursor); });
  return events;
}

bool ReferenceBroker::only_the_journal_holds_some(const std::string& type) {
  const std::deque<Buffered>& buffer = memory_.buffers[type];
  return std::ranges::any_of(unrevoked_events(), [&](const Delivery& each) {
    return each.event.type() == type &&
           (buffer.empty() || each.cursor < buffer.front().delivery.cursor);
  });
}

Outcome<std::size_t> ReferenceBroker::prune() {
  if (!settings_.durable) return 0;
  const JournalConfig& limits = settings_.journal;
  const auto total_bytes = [&] {
    std::uint64_t total = 0;
    for (const Segment& segment : segments_) total += segment.size();
    return total;
  };
  const std::size_t before = segments_.size();
  while (segments_.size() > 1 && limits.keep_age &&
         whole_seconds() - segments_.front().back().written > *limits.keep_age) {
    segments_.pop_front();
  }
  while (segments_.size() > 1 && limits.keep_bytes && total_bytes() > *limits.keep_bytes) {
    segments_.pop_front();
  }
  return before - segments_.size();
}

// Records

Records ReferenceBroker::records(std::size_t last) const {
  const std::size_t kept = settings_.broker.record_rows;
  return {.metrics = {.publications = memory_.publications,
                      .deliveries = memory_.lineage.size(),
                      .validation_failures = memory_.evidence.size(),
                      .quarantines = memory_.quarantine.size()},
          .evidence = last_rows(memory_.evidence, last, kept),
          .quarantine = last_rows(memory_.quarantine, last, kept),
          .lineage = last_rows(memory_.lineage, last, kept),
          .telemetry = last_rows(memory_.telemetry, last, kept)};
}

std::vector<CatalogEntry> ReferenceBroker::catalog() const {
  std::vector<CatalogEntry> entries;
  entries.reserve(catalog_.size());
  for (const auto& [type, entry] : catalog_) entries.push_back(entry);
  return entries;
}

Rows<AuditEntry> ReferenceBroker::audit(std::size_t last) const {
  return last_rows(audit_, last, default_record_rows);
}

}  // namespace derail::broker

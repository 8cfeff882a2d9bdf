#pragma once

#include <derail/model/broker/journal.hpp>
#include <derail/model/broker/memory_files.hpp>
#include <derail/model/broker/open.hpp>

#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

namespace derail::broker::test {

using namespace std::chrono_literals;

inline const std::string created = "order.created";
inline const std::string shipped = "order.shipped";

/// A test of the journal pins the bytes of this envelope, so it does not follow the library's.
inline Envelope valid_envelope(std::string_view id, std::string_view type = created) {
  return {.id = id,
          .type = type,
          .source = "shop",
          .datacontenttype = "application/json",
          .time = "2026-01-01T00:00:00Z",
          .owner = "orders",
          .version = "1.0.0",
          .deduplication_id = "dedup",
          .ordering_scope = "scope",
          .correlation_id = "correlation",
          .causation_id = "cause",
          .data = "{}"};
}

inline Event event(std::string_view id, std::string_view type = created,
                   std::optional<std::string_view> subject = std::nullopt) {
  Envelope envelope = valid_envelope(id, type);
  envelope.subject_id = subject;
  return Event(envelope);
}

/// The value, or an exception that fails the test and names the error.
template <class Value>
Value must(Outcome<Value> outcome) {
  if (!outcome) throw std::runtime_error(to_string(outcome.error()));
  if constexpr (!std::is_void_v<Value>) return std::move(*outcome);
}

/// The error, or an exception that fails the test.
template <class Value, class Failure>
Failure error_of(const Result<Value, Failure>& result) {
  if (result) throw std::runtime_error("the call succeeded");
  return result.error();
}

/// "ok", or the error's name with the oldest cursor if it has one.
template <class Value>
std::string verdict(const Outcome<Value>& outcome) {
  if (outcome) return "ok";
  const Error& error = outcome.error();
  const std::string name(to_string(error.kind));
  return error.kind == ErrorKind::cursor_expired ? name + " " + to_string(error.oldest) : name;
}

/// "a@1 b@2 -> 2", or the verdict.
inline std::string show(const Outcome<Batch>& batch) {
  if (!batch) return verdict(batch);
  std::string text;
  for (const Delivery& each : batch->events) {
    text.append(each.event.id()).append("@").append(to_string(each.cursor)).append(" ");
  }
  return text + "-> " + to_string(batch->cursor);
}

/// A broker's surroundings, with both types registered and a clock that the test moves.
struct Site {
  Site() {
    must(catalog.register_type({.type = created}));
    must(catalog.register_type({.type = shipped}));
  }

  Clock clock() {
    return [this] { return now; };
  }

  void start() {
    broker.reset();
    broker = must(open_broker(settings, {catalog, files, audit, clock()}));
  }

  void publish(std::initializer_list<std::string_view> ids) const {
    for (const std::string_view id : ids) must(broker->publish(event(id)));
  }

  std::string subscribe(std::string from = "0", std::optional<std::string> subject = {}) const {
    return must(broker->subscribe({created, std::move(from), std::move(subject)})).id;
  }

  std::string poll(std::string_view id, std::size_t max_events = 100) const {
    return show(broker->poll(id, max_events));
  }

  Instant now;
  Settings settings;
  Catalog catalog;
  MemoryFiles files;
  AuditLog audit;
  std::unique_ptr<Broker> broker;
};

inline std::string replay_all(Journal& journal) {
  return show(journal.replay(journal.oldest(), all_rows, {}));
}

}  // namespace derail::broker::test

#include <derail/laws/broker/internal/codec.hpp>
#include <derail/laws/internal/request.hpp>

#include <algorithm>
#include <cstdint>

namespace derail::laws::broker_wire {
namespace {

using namespace derail::broker;
using wire::list_of;
using wire::optional_field;

constexpr std::string_view default_type = "a.created";

std::string_view text_or(const Json& request, std::string_view name, std::string_view absent) {
  return optional_field<std::string_view>(request, name).value_or(absent);
}

std::optional<std::string_view> nullable_or(const Json& request, std::string_view name,
                                            std::optional<std::string_view> absent) {
  const Json* const found = wire::find_field(request, name);
  if (found == nullptr) return absent;
  if (found->is_null()) return std::nullopt;
  return wire::decode<std::string_view>(*found, name);
}

/// The argument's word, which must be one of `allowed`, or "" if it is absent.
std::string_view word(const Json& request, std::string_view name,
                      std::initializer_list<std::string_view> allowed) {
  const auto given = optional_field<std::string_view>(request, name);
  if (!given) return "";
  if (std::ranges::find(allowed, *given) != allowed.end()) return *given;
  std::string choices;
  for (const std::string_view choice : allowed) {
    choices.append(choices.empty() ? "\"" : " or \"").append(choice).append("\"");
  }
  wire::refuse(name, choices, *given);
}

Status decode_status(const Json& request, std::string_view name) {
  const std::string_view given = word(request, name, {"draft", "active", "deprecated"});
  if (given == "draft") return Status::draft;
  return given == "deprecated" ? Status::deprecated : Status::active;
}

const char* name_of(Status status) {
  if (status == Status::draft) return "draft";
  return status == Status::deprecated ? "deprecated" : "active";
}

/// Past 63 bits, one duration is as endless as another.
template <class Duration>
std::optional<Duration> duration(const Json& request, std::string_view name) {
  const auto count = optional_field<std::uint64_t>(request, name);
  if (!count) return std::nullopt;
  return Duration(std::min<std::uint64_t>(*count, Duration::max().count()));
}

std::optional<std::uint64_t> byte_limit(const Json& request, std::string_view name) {
  const auto limit = optional_field<std::uint64_t>(request, name);
  if (limit > 1U) wire::refuse(name, "0 or 1, as other sizes depend on the format", *limit);
  return limit;
}

template <class Text>
Json or_null(const std::optional<Text>& value) {
  return value ? Json(*value) : Json();
}

void add_envelope(Json& event, const Envelope& from) {
  event["type"] = from.type;
  event["source"] = from.source;
  event["datacontenttype"] = from.datacontenttype;
  event["time"] = from.time;
  event["owner"] = from.owner;
  event["version"] = from.version;
  event["deduplication_id"] = or_null(from.deduplication_id);
  event["ordering_scope"] = or_null(from.ordering_scope);
  event["correlation_id"] = or_null(from.correlation_id);
  event["causation_id"] = or_null(from.causation_id);
  event["subject_id"] = or_null(from.subject_id);
  event["actor_id"] = or_null(from.actor_id);
  event["lifecycle_status"] = name_of(from.lifecycle_status);
  // A faulty broker may give back data that is no longer JSON. That shows as a difference.
  Json data = Json::parse(from.data, nullptr, false);
  event["data"] = data.is_discarded() ? Json{{"not_json", from.data}} : std::move(data);
}

Json row_of(const Evidence& row) {
  Json codes = Json::array();
  for (const Diagnostic& diagnostic : row.diagnostics) codes.push_back(diagnostic.code);
  return list_of(row.type, row.version, std::move(codes));
}

Json row_of(const Lineage& row) {
  return list_of(row.type, row.version, row.id, row.owner, row.consumer, row.subscription,
                 to_string(row.cursor));
}

Json row_of(const Telemetry& row) {
  return list_of(row.operation, row.outcome, row.type, row.version, row.id,
                 or_null(row.deduplication_id), or_null(row.ordering_scope),
                 or_null(row.correlation_id), or_null(row.causation_id), or_null(row.consumer),
                 row.cursor ? Json(to_string(*row.cursor)) : Json(), row.retry_count,
                 row.latency_ms);
}

Json row_of(const Metrics& row) {
  return list_of(row.publications, row.deliveries, row.validation_failures, row.quarantines);
}

Json row_of(const CatalogEntry& row) {
  return list_of(row.type, name_of(row.status), row.consumer_count);
}

Json row_of(const AuditEntry& row) { return list_of(row.kind, row.id, row.type); }

template <class Row>
Json table_of(const Rows<Row>& rows) {
  Json table;
  table["count"] = rows.total;
  Json& encoded = table["rows"] = Json::array();
  for (const Row& row : rows.latest) encoded.push_back(row_of(row));
  return table;
}

template <class Row>
Rows<Row> last_of(std::vector<Row> rows, std::size_t last) {
  const std::size_t total = rows.size();
  rows.erase(rows.begin(), rows.end() - static_cast<std::ptrdiff_t>(std::min(last, total)));
  return {total, std::move(rows)};
}

/// A broker gives as many rows of every kind, so it is asked for no more than this kind has, and
/// one over to show a broker that has too many.
template <class Row>
Json table_of(const Broker& broker, Rows<Row> Records::* kind, std::size_t last) {
  const std::uint64_t total = (broker.records(0).*kind).total;
  return table_of(broker.records(total < last ? total + 1 : last).*kind);
}

}  // namespace

Settings decode_settings(const Json& request, Settings base) {
  using std::chrono::milliseconds;
  using std::chrono::seconds;
  const auto update = [](auto& setting, const auto& given) {
    if (given) setting = *given;
  };
  update(base.broker.retention_window, duration<milliseconds>(request, "retention_ms"));
  update(base.broker.max_queue_len, optional_field<std::size_t>(request, "max_queue"));
  if (const auto mode = word(request, "mode", {"migration", "enforcement"}); !mode.empty()) {
    base.broker.mode = mode == "migration" ? Mode::migration : Mode::enforcement;
  }
  update(base.journal.segment_bytes, byte_limit(request, "segment_bytes"));
  update(base.journal.segment_age, duration<seconds>(request, "segment_s"));
  if (const auto age = duration<seconds>(request, "keep_s")) base.journal.keep_age = age;
  if (const auto bytes = byte_limit(request, "keep_bytes")) base.journal.keep_bytes = bytes;
  return base;
}

CatalogEntry decode_catalog_entry(const Json& request) {
  return {.type = std::string(text_or(request, "type", default_type)),
          .owner = "own",
          .version = "1.0.0",
          .status = decode_status(request, "status")};
}

Event decode_event(const Json& request) {
  const Json* const given = wire::find_field(request, "data");
  const std::string data = given == nullptr ? "null" : given->dump();
  const Envelope envelope{
      .id = wire::field<std::string_view>(request, "id"),
      .type = text_or(request, "type", default_type),
      .source = text_or(request, "source", "src"),
      .datacontenttype = text_or(request, "datacontenttype", "application/json"),
      .time = text_or(request, "time", "2026-01-01T00:00:00Z"),
      .owner = text_or(request, "owner", "own"),
      .version = text_or(request, "version", "1.0.0"),
      .deduplication_id = nullable_or(request, "deduplication_id", "d"),
      .ordering_scope = nullable_or(request, "ordering_scope", "o"),
      .correlation_id = nullable_or(request, "correlation_id", "c"),
      .causation_id = nullable_or(request, "causation_id", "k"),
      .subject_id = nullable_or(request, "subject_id", std::nullopt),
      .actor_id = nullable_or(request, "actor_id", std::nullopt),
      .lifecycle_status = decode_status(request, "lifecycle_status"),
      .data = data};
  try {
    return Event(envelope);
  } catch (const std::length_error& too_large) {
    throw wire::MalformedRequest(too_large.what());
  }
}

WriteFaults decode_faults(const Json& request) {
  const std::string_view write = word(request, "write", {"fail", "late"});
  return {.write_fails = write == "fail",
          .write_is_late = write == "late",
          .revocation_fails = word(request, "revoke", {"fail"}) == "fail"};
}

SubscribeRequest decode_subscribe(const Json& request) {
  return {
      .type = std::string(text_or(request, "type", default_type)),
      .from_cursor = std::string(text_or(request, "from", "0")),
      .subject_id = std::optional<std::string>(nullable_or(request, "subject_id", std::nullopt)),
      .consumer = optional_field<std::string>(request, "consumer")};
}

Json encode(const Error& error) {
  Json reply = wire::err(to_string(error.kind));
  switch (error.kind) {
    case ErrorKind::validation_rejected: reply["code"] = error.code; break;
    case ErrorKind::subscription_not_found: reply["sub"] = error.subscription; break;
    case ErrorKind::cursor_expired: reply["oldest"] = to_string(error.oldest); [[fallthrough]];
    case ErrorKind::unregistered_event_type: reply["type"] = error.type; break;
    default: break;
  }
  return reply;
}

Json encode(const Subscription& subscription) {
  Json value;
  value["sub"] = subscription.id;
  value["cursor"] = to_string(subscription.cursor);
  return value;
}

Json encode(const Batch& batch, bool full) {
  Json value;
  value["cursor"] = to_string(batch.cursor);
  Json& events = value["events"] = Json::array();
  for (const Delivery& delivery : batch.events) {
    Json& event = events.emplace_back();
    event["cursor"] = to_string(delivery.cursor);
    event["id"] = delivery.event.id();
    if (full) add_envelope(event, delivery.event.envelope());
  }
  return value;
}

Json encode_records(Harness& harness, const Json& request) {
  wire::require(request, "what");
  const std::string_view what =
      word(request, "what",
           {"evidence", "quarantine", "lineage", "telemetry", "metrics", "catalog", "audit"});
  const std::size_t last = optional_field<std::size_t>(request, "last").value_or(all_rows);
  if (what == "catalog") return table_of(last_of(harness.catalog(), last));
  if (what == "audit") return table_of(harness.audit(last));
  if (what == "metrics")
    return table_of(last_of<Metrics>({harness.broker().records(0).metrics}, last));
  if (what == "lineage") return table_of(harness.broker(), &Records::lineage, last);
  if (what == "telemetry") return table_of(harness.broker(), &Records::telemetry, last);
  return table_of(harness.broker(), what == "evidence" ? &Records::evidence : &Records::quarantine,
                  last);
}

}  // namespace derail::laws::broker_wire

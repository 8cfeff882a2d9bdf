#include <derail/assert.hpp>
#include <derail/model/broker/internal/recorder.hpp>

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <iterator>
#include <tuple>

namespace derail::broker::internal {
namespace {

constexpr std::size_t page_bytes = 8192;

/// Field by field: a copy of the whole would have to wait for the stores that have just built it.
void write_head(char* row, const RowHead& head) {
  std::memcpy(row + offsetof(RowHead, ordinal), &head.ordinal, sizeof head.ordinal);
  std::memcpy(row + offsetof(RowHead, cursor), &head.cursor, sizeof head.cursor);
  std::memcpy(row + offsetof(RowHead, violations), &head.violations, sizeof head.violations);
  std::memcpy(row + offsetof(RowHead, step), &head.step, sizeof head.step);
}

std::string copy(Label label, LabelField field) { return std::string(label.text(field)); }

std::optional<std::string> copy_nullable(Label label, LabelField field) {
  return std::optional<std::string>(label.nullable(field));
}

Evidence to_evidence(const RowView& from) {
  Evidence row{copy(from.label, LabelField::type), copy(from.label, LabelField::version)};
  row.diagnostics = from.head.violations.diagnostics(row.type, row.version);
  return row;
}

Lineage to_lineage(const RowView& from) {
  return {.type = copy(from.label, LabelField::type),
          .version = copy(from.label, LabelField::version),
          .id = copy(from.label, LabelField::id),
          .owner = copy(from.label, LabelField::owner),
          .consumer = std::string(from.recipient().text(RecipientField::consumer)),
          .subscription = std::string(from.recipient().text(RecipientField::subscription)),
          .cursor = from.head.cursor};
}

Telemetry to_telemetry(Label label, const char* operation, const char* outcome) {
  return {.operation = operation,
          .outcome = outcome,
          .type = copy(label, LabelField::type),
          .version = copy(label, LabelField::version),
          .id = copy(label, LabelField::id),
          .deduplication_id = copy_nullable(label, LabelField::deduplication_id),
          .ordering_scope = copy_nullable(label, LabelField::ordering_scope),
          .correlation_id = copy_nullable(label, LabelField::correlation_id),
          .causation_id = copy_nullable(label, LabelField::causation_id)};
}

template <class Row>
Rows<Row> decode(const RowLog& log, std::size_t count, Row (*to_row)(const RowView&)) {
  Rows<Row> rows{.total = log.total()};
  std::ranges::transform(log.latest(count), std::back_inserter(rows.latest), to_row);
  return rows;
}

}  // namespace

std::string pack_recipient(std::string_view consumer, std::string_view subscription) {
  const std::tuple texts(consumer, subscription);
  std::string bytes(Recipient::size_of(texts), '\0');
  Recipient::write(bytes.data(), texts);
  return bytes;
}

void RowLog::add(const RowHead& head, std::string_view label, std::string_view recipient) {
  ++total_;
  if (kept_rows_ == 0) return;
  const std::size_t size = sizeof head + label.size() + recipient.size();
  if (pages_.empty() || pages_.back().used + size > pages_.back().capacity) turn_page(size);
  Page& page = pages_.back();
  char* const row = page.space.get() + page.used;
  write_head(row, head);
  put(put(row + sizeof head, label), recipient);
  page.used += size;
  ++page.rows;
  ++held_rows_;
  DERAIL_SLOW_ASSERT(page.used <= page.capacity);
  DERAIL_SLOW_ASSERT(held_rows_ >= std::min<std::uint64_t>(total_, kept_rows_));
}

void RowLog::turn_page(std::size_t size) {
  std::list<Page> spare;
  while (!pages_.empty() && held_rows_ - pages_.front().rows >= kept_rows_) {
    held_rows_ -= pages_.front().rows;
    spare.splice(spare.end(), pages_, pages_.begin());
  }
  const std::size_t capacity = std::max(size, page_bytes);
  if (spare.empty() || spare.front().capacity != capacity) {
    spare.push_front({std::make_unique_for_overwrite<char[]>(capacity), capacity});
  }
  pages_.splice(pages_.end(), spare, spare.begin());
  pages_.back().used = pages_.back().rows = 0;
}

std::vector<RowView> RowLog::latest(std::size_t count) const {
  auto page = pages_.end();
  std::size_t left = 0;
  while (page != pages_.begin() && left < count) left += (--page)->rows;

  std::vector<RowView> rows;
  rows.reserve(std::min(left, count));
  for (; page != pages_.end(); ++page) {
    const char* at = page->space.get();
    for (std::size_t i = 0; i < page->rows; ++i, --left) {
      RowView row{{}, Label(at + sizeof(RowHead))};
      std::memcpy(&row.head, at, sizeof(RowHead));
      at = row.head.step == Step::delivered ? row.recipient().end() : row.label.end();
      if (left <= count) rows.push_back(row);
    }
  }
  return rows;
}

Recorder::Recorder(const Config& config)
    : mode_(config.mode),
      kept_rows_(config.record_rows),
      evidence_(kept_rows_),
      attempts_(kept_rows_),
      deliveries_(kept_rows_) {}

void Recorder::attempted(const Event& event, Violations violations, Step step) {
  const std::string_view label = label_of(event).bytes();
  const RowHead head{.ordinal = telemetry_total(), .violations = violations, .step = step};
  attempts_.add(head, label);
  if (violations.any()) evidence_.add(head, label);
  if (step == Step::published) ++publications_;
}

void Recorder::delivered(const Delivery& delivery, std::string_view recipient) {
  deliveries_.add(
      {.ordinal = telemetry_total(), .cursor = delivery.cursor, .step = Step::delivered},
      label_of(delivery.event).bytes(), recipient);
}

std::vector<Telemetry> Recorder::latest_telemetry(std::size_t count) const {
  const auto ordinal = [](const RowView& row) { return row.head.ordinal; };
  std::vector<RowView> merged;
  std::ranges::merge(attempts_.latest(count), deliveries_.latest(count), std::back_inserter(merged),
                     {}, ordinal, ordinal);

  const char* const invalid = mode_ == Mode::enforcement ? "rejected" : "reported";
  std::vector<Telemetry> rows;
  for (const RowView& from : merged) {
    if (from.head.step == Step::delivered) {
      rows.push_back(to_telemetry(from.label, "traverse.event.delivery", "delivered"));
      rows.back().consumer = from.recipient().text(RecipientField::consumer);
      rows.back().cursor = from.head.cursor;
      continue;
    }
    const char* const verdict = from.head.violations.any() ? invalid : "accepted";
    rows.push_back(to_telemetry(from.label, "traverse.event.validation", verdict));
    if (from.head.step == Step::published) {
      rows.push_back(to_telemetry(from.label, "traverse.event.publish", "accepted"));
    }
  }
  rows.erase(rows.begin(), rows.end() - static_cast<std::ptrdiff_t>(std::min(count, rows.size())));
  return rows;
}

Records Recorder::read(std::size_t last) const {
  const std::size_t count = std::min(last, kept_rows_);
  Records records{.evidence = decode(evidence_, count, to_evidence),
                  .lineage = decode(deliveries_, count, to_lineage),
                  .telemetry = {telemetry_total(), latest_telemetry(count)}};
  // The mode never changes, so either all evidence was quarantined or none.
  if (mode_ == Mode::enforcement) records.quarantine = records.evidence;
  records.metrics = {.publications = publications_,
                     .deliveries = records.lineage.total,
                     .validation_failures = records.evidence.total,
                     .quarantines = records.quarantine.total};
  return records;
}

}  // namespace derail::broker::internal

#include <derail/model/broker/internal/recorder.hpp>

#include <algorithm>
#include <cstring>
#include <utility>

namespace derail::broker::internal {
namespace {

std::string copy(Label label, LabelField field) { return std::string(label.text(field)); }

std::optional<std::string> copy_nullable(Label label, LabelField field) {
  return std::optional<std::string>(label.nullable(field));
}

Evidence to_evidence(const RowHead& head, Label label, Recipient /*none*/) {
  Evidence row{copy(label, LabelField::type), copy(label, LabelField::version)};
  row.diagnostics = head.violations.diagnostics(row.type, row.version);
  return row;
}

Lineage to_lineage(const RowHead& head, Label label, Recipient recipient) {
  return {.type = copy(label, LabelField::type),
          .version = copy(label, LabelField::version),
          .id = copy(label, LabelField::id),
          .owner = copy(label, LabelField::owner),
          .consumer = std::string(recipient.text(RecipientField::consumer)),
          .subscription = std::string(recipient.text(RecipientField::subscription)),
          .cursor = head.cursor};
}

std::pair<const char*, const char*> operation_and_outcome(Step step) {
  constexpr const char* validation = "traverse.event.validation";
  switch (step) {
    case Step::accepted: return {validation, "accepted"};
    case Step::reported: return {validation, "reported"};
    case Step::rejected: return {validation, "rejected"};
    case Step::published: return {"traverse.event.publish", "accepted"};
    case Step::delivered: break;
  }
  return {"traverse.event.delivery", "delivered"};
}

Telemetry to_telemetry(const RowHead& head, Label label, Recipient recipient) {
  const auto [operation, outcome] = operation_and_outcome(head.step);
  Telemetry row{.operation = operation,
                .outcome = outcome,
                .type = copy(label, LabelField::type),
                .version = copy(label, LabelField::version),
                .id = copy(label, LabelField::id),
                .deduplication_id = copy_nullable(label, LabelField::deduplication_id),
                .ordering_scope = copy_nullable(label, LabelField::ordering_scope),
                .correlation_id = copy_nullable(label, LabelField::correlation_id),
                .causation_id = copy_nullable(label, LabelField::causation_id)};
  if (head.step == Step::delivered) {
    row.consumer = recipient.text(RecipientField::consumer);
    row.cursor = head.cursor;
  }
  return row;
}

}  // namespace

std::string pack_recipient(std::string_view consumer, std::string_view subscription) {
  const Recipient::Texts texts{consumer, subscription};
  std::string bytes(Recipient::size_of(texts), '\0');
  Recipient::write(bytes.data(), texts);
  return bytes;
}

void RowLog::add(const RowHead& head, std::string_view label, std::string_view recipient) {
  ++total_;
  if (kept_rows_ == 0) return;
  if (newer_.rows == kept_rows_) {
    std::swap(older_, newer_);
    newer_.used = newer_.rows = 0;
  }
  const std::size_t end = newer_.used + sizeof head + label.size() + recipient.size();
  if (end > newer_.space.size()) newer_.space.resize(end + end / 4 + 512);
  char* const row = newer_.space.data() + newer_.used;
  std::memcpy(row, &head, sizeof head);
  std::ranges::copy(recipient, std::ranges::copy(label, row + sizeof head).out);
  newer_.used = end;
  ++newer_.rows;
}

template <class Row, class Decode>
Rows<Row> RowLog::read(std::size_t last, Decode decode) const {
  Rows<Row> rows{.total = total_};
  std::size_t left = older_.rows + newer_.rows;
  const std::size_t wanted = std::min({last, kept_rows_, left});
  if (wanted == 0) return rows;
  rows.latest.reserve(wanted);
  for (const Generation* generation : {&older_, &newer_}) {
    const char* at = generation->space.data();
    for (std::size_t i = 0; i < generation->rows; ++i, --left) {
      RowHead head{};
      std::memcpy(&head, at, sizeof head);
      const Label label(at + sizeof head);
      const Recipient recipient(label.end());
      at = head.step == Step::delivered ? recipient.end() : label.end();
      if (left <= wanted) rows.latest.push_back(decode(head, label, recipient));
    }
  }
  return rows;
}

Recorder::Recorder(const Config& config)
    : mode_(config.mode),
      evidence_(config.record_rows),
      lineage_(config.record_rows),
      telemetry_(config.record_rows) {}

void Recorder::validated(const Event& event, Violations violations) {
  const std::string_view label = label_of(event).bytes();
  RowHead head{.violations = violations, .step = Step::accepted};
  if (violations.any()) {
    head.step = mode_ == Mode::enforcement ? Step::rejected : Step::reported;
    evidence_.add(head, label);
  }
  telemetry_.add(head, label);
}

void Recorder::published(const Event& event) {
  ++publications_;
  telemetry_.add({.step = Step::published}, label_of(event).bytes());
}

void Recorder::delivered(const Delivery& delivery, std::string_view recipient) {
  const std::string_view label = label_of(delivery.event).bytes();
  const RowHead head{.cursor = delivery.cursor, .step = Step::delivered};
  lineage_.add(head, label, recipient);
  telemetry_.add(head, label, recipient);
}

Records Recorder::read(std::size_t last) const {
  Records records{.evidence = evidence_.read<Evidence>(last, to_evidence),
                  .lineage = lineage_.read<Lineage>(last, to_lineage),
                  .telemetry = telemetry_.read<Telemetry>(last, to_telemetry)};
  // The mode never changes, so either all evidence was quarantined or none.
  if (mode_ == Mode::enforcement) records.quarantine = records.evidence;
  records.metrics = {.publications = publications_,
                     .deliveries = records.lineage.total,
                     .validation_failures = records.evidence.total,
                     .quarantines = records.quarantine.total};
  return records;
}

}  // namespace derail::broker::internal

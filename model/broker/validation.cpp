#include <derail/model/broker/internal/text.hpp>
#include <derail/model/broker/validation.hpp>

#include <array>
#include <bit>
#include <utility>

namespace derail::broker {
namespace {

struct Rule {
  std::string_view code;
  std::string_view path;
  std::string_view hint;
  bool (*is_broken)(const Envelope&);
};

template <auto Field>
bool lacks(const Envelope& envelope) {
  const std::optional<std::string_view> text = envelope.*Field;
  return !text || internal::is_blank(*text);
}

bool has_bad_version(const Envelope& envelope) {
  return !internal::is_semantic_version(envelope.version);
}

bool has_bad_type(const Envelope& envelope) {
  return !envelope.type.ends_with("ed") || envelope.type.find('.') == std::string_view::npos;
}

constexpr auto rules = std::to_array<Rule>({
    {"EVP-001", "/id", "give the event an id", lacks<&Envelope::id>},
    {"EVP-002", "/source", "name where the event comes from", lacks<&Envelope::source>},
    {"EVP-003", "/datacontenttype", "give the media type of the data",
     lacks<&Envelope::datacontenttype>},
    {"EVP-004", "/time", "say when the event happened", lacks<&Envelope::time>},
    {"EVP-005", "/owner", "name the event's owner", lacks<&Envelope::owner>},
    {"EVP-008", "/deduplicationid", "give the key by which consumers spot repeats",
     lacks<&Envelope::deduplication_id>},
    {"EVP-009", "/orderingscope", "name the scope in which order matters",
     lacks<&Envelope::ordering_scope>},
    {"EVP-010", "/correlationid", "give the id of the work that the event is part of",
     lacks<&Envelope::correlation_id>},
    {"EVP-011", "/causationid", "give the id of what caused the event",
     lacks<&Envelope::causation_id>},
    {"EVP-006", "/version", "use a semantic version, such as 1.0.0", has_bad_version},
    {"EVP-007", "/type", "use a dotted name in the past tense, such as order.created",
     has_bad_type},
});

/// A fold and not a loop, so that each rule is inlined.
template <std::size_t... Index>
std::uint16_t run_rules(const Envelope& envelope, std::index_sequence<Index...>) {
  return static_cast<std::uint16_t>(((rules[Index].is_broken(envelope) ? 1U << Index : 0U) | ...));
}

}  // namespace

Violations::Violations(const Envelope& envelope)
    : broken_(run_rules(envelope, std::make_index_sequence<rules.size()>{})) {}

// Flattened, so that the rules read the event in place and no Envelope is built.
[[gnu::flatten]] Violations::Violations(const Event& event) : Violations(event.envelope()) {}

std::string_view Violations::first_code() const { return rules.at(std::countr_zero(broken_)).code; }

std::vector<Diagnostic> Violations::diagnostics(std::string_view type,
                                                std::string_view version) const {
  std::vector<Diagnostic> found;
  for (std::size_t i = 0; i < rules.size(); ++i) {
    if ((broken_ >> i & 1) == 0) continue;
    found.push_back({.code = std::string(rules[i].code),
                     .path = std::string(rules[i].path),
                     .hint = std::string(rules[i].hint),
                     .type = std::string(type),
                     .version = std::string(version)});
  }
  return found;
}

Envelope valid_envelope(std::string_view id, std::string_view source, std::string_view data) {
  return {.id = id,
          .source = source,
          .datacontenttype = "text/plain",
          .time = "2026-01-01T00:00:00Z",
          .owner = "shop",
          .version = "1.0.0",
          .deduplication_id = id,
          .ordering_scope = source,
          .correlation_id = id,
          .causation_id = id,
          .data = data};
}

}  // namespace derail::broker

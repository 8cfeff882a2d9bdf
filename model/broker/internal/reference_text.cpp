#include <derail/model/broker/internal/reference_text.hpp>

#include <algorithm>
#include <string>

namespace derail::broker::reference {
namespace {

constexpr std::string_view white_space[] = {
    "\t",     "\n",     "\v",     "\f",     "\r",     " ",      "\u0085", "\u00a0", "\u1680",
    "\u2000", "\u2001", "\u2002", "\u2003", "\u2004", "\u2005", "\u2006", "\u2007", "\u2008",
    "\u2009", "\u200a", "\u2028", "\u2029", "\u202f", "\u205f", "\u3000"};

std::string_view trimmed(std::string_view text) {
  // No white space has a byte that is visible ASCII.
  const auto visible = [](char byte) { return byte >= '!' && byte <= '~'; };
  if (!text.empty() && visible(text.front()) && visible(text.back())) return text;
  for (std::size_t before = 0; before != text.size();) {
    before = text.size();
    for (const std::string_view space : white_space) {
      if (text.starts_with(space)) text.remove_prefix(space.size());
      if (text.ends_with(space)) text.remove_suffix(space.size());
    }
  }
  return text;
}

bool made_of(std::string_view text, std::string_view allowed) {
  return !text.empty() && text.find_first_not_of(allowed) == std::string_view::npos;
}

bool numeric(std::string_view text) { return made_of(text, "0123456789"); }

bool identifier(std::string_view text) {
  return made_of(text, "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ-");
}

bool zero_padded(std::string_view text) {
  return numeric(text) && text.size() > 1 && text.front() == '0';
}

bool fits_64_bits(std::string_view digits) {
  constexpr std::string_view largest = "18446744073709551615";
  while (digits.starts_with('0')) digits.remove_prefix(1);
  return digits.size() < largest.size() || (digits.size() == largest.size() && digits <= largest);
}

std::vector<std::string_view> dotted_parts(std::string_view text) {
  std::vector<std::string_view> parts;
  parts.reserve(3);
  for (auto dot = text.find('.'); dot != std::string_view::npos; dot = text.find('.')) {
    parts.push_back(text.substr(0, dot));
    text.remove_prefix(dot + 1);
  }
  parts.push_back(text);
  return parts;
}

/// CORE[-PRERELEASE][+BUILD]
bool semantic_version(std::string_view text) {
  if (const auto plus = text.find('+'); plus != std::string_view::npos) {
    if (!std::ranges::all_of(dotted_parts(text.substr(plus + 1)), identifier)) return false;
    text = text.substr(0, plus);
  }
  if (const auto dash = text.find('-'); dash != std::string_view::npos) {
    for (const std::string_view part : dotted_parts(text.substr(dash + 1))) {
      if (!identifier(part) || zero_padded(part)) return false;
    }
    text = text.substr(0, dash);
  }
  const std::vector<std::string_view> core = dotted_parts(text);
  for (const std::string_view part : core) {
    if (!numeric(part) || zero_padded(part) || !fits_64_bits(part)) return false;
  }
  return core.size() == 3;
}

}  // namespace

bool blank(std::string_view text) { return trimmed(text).empty(); }

std::optional<Cursor> read_cursor(std::string_view text) {
  text = trimmed(text);
  if (text.starts_with('+')) text.remove_prefix(1);
  if (!numeric(text) || !fits_64_bits(text)) return std::nullopt;
  return Cursor{std::stoull(std::string(text))};
}

std::vector<Diagnostic> broken_rules(const Envelope& event) {
  std::vector<Diagnostic> broken;
  const auto rule = [&](const char* code, const char* field, bool fails) {
    if (!fails) return;
    std::string path = std::string("/") + field;
    std::erase(path, '_');
    broken.push_back({.code = code,
                      .path = path,
                      .type = std::string(event.type),
                      .version = std::string(event.version)});
  };
  rule("EVP-001", "id", blank(event.id));
  rule("EVP-002", "source", blank(event.source));
  rule("EVP-003", "datacontenttype", blank(event.datacontenttype));
  rule("EVP-004", "time", blank(event.time));
  rule("EVP-005", "owner", blank(event.owner));
  rule("EVP-008", "deduplication_id", blank(event.deduplication_id.value_or("")));
  rule("EVP-009", "ordering_scope", blank(event.ordering_scope.value_or("")));
  rule("EVP-010", "correlation_id", blank(event.correlation_id.value_or("")));
  rule("EVP-011", "causation_id", blank(event.causation_id.value_or("")));
  rule("EVP-006", "version", !semantic_version(event.version));
  rule("EVP-007", "type", dotted_parts(event.type).size() == 1 || !event.type.ends_with("ed"));
  return broken;
}

}  // namespace derail::broker::reference

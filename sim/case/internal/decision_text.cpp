// A decision as one line of a case.

#include <derail/sim/case/case.hpp>
#include <derail/sim/case/internal/decision_text.hpp>
#include <derail/sim/engine/input_error.hpp>
#include <derail/sim/engine/text.hpp>
#include <derail/sim/source/internal/noise.hpp>
#include <derail/sim/world/decisions/internal/kinds.hpp>
#include <derail/sim/world/faults/internal/fault_step.hpp>

#include <boost/algorithm/string/replace.hpp>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <limits>

namespace derail {
namespace {

using detail::Category;
using detail::KindInfo;
using detail::Shape;

[[noreturn]] void refuse_stream(std::string_view stream) {
  const std::string family = normalized(stream.substr(0, stream.find('/')));
  std::vector<std::string_view> families, aspects;
  for (const KindInfo& kind : detail::all_kinds) {
    if (families.empty() || families.back() != kind.family) families.push_back(kind.family);
    if (kind.family == family) aspects.push_back(kind.aspect);
  }
  throw InputError(aspects.empty()
                       ? fmt::format("no stream begins with `{:.80}`. They begin with: {}", family,
                                     joined(families))
                       : fmt::format("no `{}` stream ends with `{:.80}`. They end with: {}", family,
                                     normalized(stream.substr(stream.rfind('/') + 1)),
                                     joined(aspects)));
}

// Adds what the kind allows to `allowed`, and says whether the outcome is among it.
bool has_form(const KindInfo& kind, const Outcome& outcome,
              std::vector<std::string_view>& allowed) {
  switch (kind.shape) {
    case Shape::number: allowed.emplace_back("a number"); return outcome.number.has_value();
    case Shape::duration:
      allowed.emplace_back("a duration");
      return outcome.what.empty() && (outcome.amount || outcome.number == 0);
    case Shape::time:
      allowed.emplace_back("a time, such as `at 20ms`");
      return outcome.at && outcome == Outcome{.at = outcome.at};
    case Shape::generated: return true;
    case Shape::fault_step: detail::parse_fault_step(outcome); return true;
    default:
      for (const detail::NamedOutcome& named : kind.outcomes) allowed.push_back(named.name);
      return std::ranges::count(allowed, normalized(outcome.what)) > 0;
  }
}

// This refuses what no such stream takes in any world. A replay knows only what one draw allows, so
// it cannot tell a typo from an outcome that a change to the code has made impossible there.
Outcome read_outcome(std::string_view stream, std::string_view text) {
  const detail::Kinds kinds = detail::kinds_of(stream);
  if (kinds.none()) refuse_stream(stream);
  if (kinds[place(detail::Kind::generated_value)] && !text.empty())
    return {.what = std::string(text)};
  // A parameter's choice may hold any words, as "at least once" does.
  if (kinds[place(detail::Kind::parameter_choice)] && !text.empty() && !parse_integer(text) &&
      !parse_duration(text)) {
    return {.what = std::string(text)};
  }
  Outcome outcome = parse_outcome(text);
  std::vector<std::string_view> allowed;
  for (const KindInfo& kind : detail::all_kinds) {
    if (kinds[place(kind.kind)] && has_form(kind, outcome, allowed)) return outcome;
  }
  throw InputError(
      fmt::format("`{:.80}` cannot be `{:.80}`. It can be: {}", stream, text, joined(allowed)));
}

void check_noise(const Decision& line) {
  const auto parts = split(line.stream, "/");
  const std::string group = line.stream.substr(line.stream.find('/') + 1);
  const bool is_group = parts.size() == 3 && detail::kinds_of(group).any() &&
                        detail::can_be_noise(detail::kind_of_stream(group));
  if (is_group && line.index == 0) return;
  std::vector<std::string> allowed;
  for (const KindInfo& kind : detail::all_kinds) {
    const std::string stream = detail::noise_stream_of(
        fmt::format("{}/{}", kind.family, kind.aspect.empty() ? "LABEL" : kind.aspect));
    if (detail::can_be_noise(kind) && std::ranges::count(allowed, stream) == 0)
      allowed.push_back(stream);
  }
  throw InputError(
      fmt::format("noise has no index, and its stream is one of: {}", joined(allowed)));
}

// A story prints a link as `a → b`, and people type it as `a -> b`.
std::string with_plain_link(std::string_view typed) {
  std::string stream(typed);
  for (const char* arrow : {"->", "=>", "→"}) boost::replace_all(stream, arrow, ">");
  return stream;
}

}  // namespace

Decision detail::parse_decision(std::string_view text) {
  // A label may hold a colon, but never a '#'.
  const auto hash = text.find('#');
  const auto colon = text.find(':', hash == std::string_view::npos ? 0 : hash);
  const std::string_view stream = trimmed(text.substr(0, std::min(hash, colon)));
  const auto index = hash < colon ? parse_integer(text.substr(hash + 1, colon - hash - 1)) : 0;
  if (colon == std::string_view::npos || stream.find('/') == std::string_view::npos || index < 0 ||
      index > std::numeric_limits<std::uint32_t>::max()) {
    throw InputError(
        fmt::format("a decision is `STREAM #INDEX: OUTCOME`, such as "
                    "`net/a>b/Put/drop #3: dropped`, not `{:.80}`",
                    text));
  }
  Decision decision{with_plain_link(stream), static_cast<std::uint32_t>(*index),
                    read_outcome(stream, trimmed(text.substr(colon + 1)))};
  if (kind_of_stream(stream).kind == Kind::noise) check_noise(decision);
  return decision;
}

std::string to_string(const Decision& decision) {
  const Category category = detail::kind_of_stream(decision.stream).category;
  const bool drawn_once =
      category == Category::parameter || category == Category::clock || category == Category::noise;
  const std::string outcome = to_string(decision.outcome);
  if (drawn_once && decision.index == 0 && decision.stream.find(':') == std::string::npos &&
      outcome.find('#') == std::string::npos) {
    return fmt::format("{}: {}", decision.stream, outcome);
  }
  // A node's name may end in a dash, which must not read as part of an arrow.
  return fmt::format("{} #{}: {}", boost::replace_all_copy(decision.stream, "->", "- >"),
                     decision.index, outcome);
}

}  // namespace derail

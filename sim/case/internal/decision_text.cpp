// A decision as one line of a case.

#include <derail/sim/case/case.hpp>
#include <derail/sim/case/internal/decision_text.hpp>
#include <derail/sim/engine/input_error.hpp>
#include <derail/sim/engine/text.hpp>
#include <derail/sim/world/faults/internal/fault_step.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <limits>

namespace derail {
namespace {

/// A kind of stream, by the first and last parts of its name, and all that such a stream can take
/// in any world. A replay knows only what one draw allows, so it cannot tell a typo from an outcome
/// that a change to the code has made impossible there.
struct StreamKind {
  std::string_view family;
  std::string_view aspect;    ///< Empty if the scenario names the last part.
  std::string_view outcomes;  ///< With commas between. Empty if they are checked elsewhere.
};

constexpr std::string_view any_number = "a number", any_duration = "a duration";
constexpr std::string_view kept_or_lost = "as the rest, lost, kept";

constexpr auto stream_kinds = std::to_array<StreamKind>({
    {"world"},
    {"op"},
    {"fault"},
    {"net", "drop", "delivered, dropped"},
    {"net", "latency", any_duration},
    {"net", "duplicate", "once, copy delayed"},
    {"net", "order", any_number},
    {"order", "", any_number},
    {"store", "fault",
     "done, refused, done but reported failed, lands late, crash before, crash after, pause "
     "before, pause after"},
    {"store", "latency", any_duration},
    {"disk", "fault",
     "done, refused, done but reported failed, lands late, crash before, crash after, pause "
     "before, pause after, fails part-way, disk full"},
    {"disk", "latency", any_duration},
    {"disk", "bytes done", any_number},
    {"disk", "crash", "process only, power cut loses unsynced, power cut keeps unsynced"},
    {"disk", "write",
     "as the rest, lost, kept, cut short, zeros, garbage, head only, tail only, holed"},
    {"disk", "tear", any_number},
    {"disk", "truncation", kept_or_lost},
    {"disk", "creation", kept_or_lost},
    {"disk", "renaming", kept_or_lost},
    {"disk", "removal", kept_or_lost},
    {"sqlite", "randomness", any_number},
    {"probe", "", "nothing, crash, pause"},
    {"clock", "skew", any_duration},
    {"clock", "drift ppm", any_number},
    {"choice", "", "a number, a duration"},
    {"rare", "", "passed over, taken"},
});

std::string family_in(std::string_view stream) {
  return normalized(stream.substr(0, stream.find('/')));
}

const StreamKind& kind_of(std::string_view stream) {
  const std::string family = family_in(stream);
  const std::string aspect = normalized(stream.substr(stream.rfind('/') + 1));
  std::vector<std::string_view> families, aspects;
  for (const StreamKind& kind : stream_kinds) {
    if (families.empty() || families.back() != kind.family) families.push_back(kind.family);
    if (kind.family != family) continue;
    if (kind.aspect.empty() || kind.aspect == aspect) return kind;
    aspects.push_back(kind.aspect);
  }
  throw InputError(aspects.empty()
                       ? fmt::format("no stream begins with `{:.80}`. They begin with: {}", family,
                                     joined(families))
                       : fmt::format("no `{}` stream ends with `{:.80}`. They end with: {}", family,
                                     aspect, joined(aspects)));
}

bool is_one_of(std::string_view outcomes, const Outcome& outcome) {
  return std::ranges::any_of(split(outcomes, ","), [&](std::string_view allowed) {
    if (allowed == any_number) return outcome.number.has_value();
    if (allowed == any_duration)
      return outcome.what.empty() && (outcome.amount || outcome.number == 0);
    return allowed == normalized(outcome.what);
  });
}

Outcome read_outcome(std::string_view stream, std::string_view text) {
  const StreamKind& kind = kind_of(stream);
  // A parameter's choice may hold any words, as "at least once" does.
  if (kind.family == "world" && !text.empty() && !parse_integer(text) && !parse_duration(text)) {
    return {.what = std::string(text)};
  }
  const Outcome outcome = parse_outcome(text);
  if (kind.family == "fault") detail::parse_fault_step(outcome);
  if (kind.family == "op" && (!outcome.at || outcome != Outcome{.at = outcome.at})) {
    throw InputError(
        fmt::format("an operation needs a time, such as `at 20ms`, not `{:.80}`", text));
  }
  if (!kind.outcomes.empty() && !is_one_of(kind.outcomes, outcome)) {
    throw InputError(
        fmt::format("`{:.80}` cannot be `{:.80}`. It can be: {}", stream, text, kind.outcomes));
  }
  return outcome;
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
  return {std::string(stream), static_cast<std::uint32_t>(*index),
          read_outcome(stream, trimmed(text.substr(colon + 1)))};
}

std::string to_string(const Decision& decision) {
  const std::string family = family_in(decision.stream);
  const bool drawn_once = family == "world" || family == "clock";
  const std::string outcome = to_string(decision.outcome);
  if (drawn_once && decision.index == 0 && decision.stream.find(':') == std::string::npos &&
      outcome.find('#') == std::string::npos) {
    return fmt::format("{}: {}", decision.stream, outcome);
  }
  return fmt::format("{} #{}: {}", decision.stream, decision.index, outcome);
}

}  // namespace derail

#pragma once

#include <derail/sim/engine/label.hpp>
#include <derail/sim/engine/time.hpp>
#include <derail/sim/world/decisions/internal/kinds.hpp>

#include <optional>
#include <string>

namespace derail::detail {

class GeneratedValue;

/// The place in a world at which decisions are taken: the names between a stream's family and its
/// aspect, such as a link and a type of message. It refers to its labels, and formats nothing.
struct Site {
  std::uint64_t key = 0;  ///< A hash of the family and the names, from which a search rolls.
  std::array<const Label*, 3> names{};
};

template <std::same_as<Label>... Labels>
constexpr Site site_of(Kind kind, const Labels&... names) {
  Site site{info_of(kind).family_key, {&names...}};
  ((site.key = combine(site.key, names.hash())), ...);
  return site;
}

/// The values that a decision can take: numbers, nanoseconds, or places in a list of outcomes.
struct Range {
  std::int64_t simplest = 0, least = 0, most = 0;
};

constexpr Range durations(Duration simplest, Duration least, Duration most = longest_duration) {
  return {simplest.count(), least.count(), most.count()};
}

/// Some of a kind's named outcomes, as one bit for each.
using OutcomeSet = std::uint16_t;

constexpr OutcomeSet set_of(auto... outcomes) {
  return static_cast<OutcomeSet>(((1U << place(outcomes)) | ...));
}

/// One question that a world puts to its source: the address, kind and range of a decision.
struct Draw {
  Kind kind;
  Site site;
  std::uint32_t index = 0;  ///< How many draws its stream has made before.
  Range range;
  OutcomeSet closed = 0;  ///< The named outcomes that cannot happen here.

  // These tell a search how to weigh the outcomes. A case is not bound by them.
  bool spared = false;            ///< Chance crashes and pauses no node here.
  std::uint8_t aim_thinning = 1;  ///< Aiming at a stream's first calls is this many times rarer.
  std::uint16_t thinning = 1;     ///< Faults are this many times rarer here.
  std::uint16_t hops = 1;         ///< The length of a message's path.

  /// The outcomes of a parameter, which are the scenario's own.
  const std::span<const NamedOutcome>* choices = nullptr;
  /// The generator of a drawn value, which alone can print and read its outcomes.
  GeneratedValue* generated = nullptr;

  [[nodiscard]] std::span<const NamedOutcome> outcomes() const {
    return choices != nullptr ? *choices : info_of(kind).outcomes;
  }
  [[nodiscard]] bool is_open(std::size_t outcome) const {
    return choices != nullptr || (closed >> outcome & 1) == 0;
  }

  /// The name of its stream, such as `net/a>b/Put/drop`.
  [[nodiscard]] std::string stream() const;
  /// Equal to the stream_key of that name, and much cheaper.
  [[nodiscard]] std::uint64_t key() const;
};

/// Stands for no duration, where a std::optional would keep a result out of the registers.
inline constexpr Duration no_duration{-1};

/// What a source says to a Draw.
struct Answer {
  std::int64_t value = 0;
  Duration duration = no_duration;  ///< What follows `by` or `for` in a named outcome.

  [[nodiscard]] std::optional<Duration> length() const {
    return duration == no_duration ? std::nullopt : std::optional(duration);
  }
};

}  // namespace derail::detail

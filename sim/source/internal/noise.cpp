#include <derail/sim/engine/dice.hpp>
#include <derail/sim/source/internal/noise.hpp>
#include <derail/sim/world/settings/internal/rules.hpp>

#include <fmt/format.h>

namespace derail::detail {
namespace {

// The stream_key of the first and the last part of the draw's stream.
std::uint64_t noise_group_of(const Draw& draw) {
  const KindInfo& kind = info_of(draw.kind);
  std::uint64_t last = kind.aspect_hash;
  for (const Label* name : draw.site.names) {
    if (name != nullptr && kind.aspect.empty()) last = name->hash();
  }
  return combine(kind.family_key, last);
}

}  // namespace

std::string noise_stream_of(std::string_view stream) {
  return fmt::format("{}/{}{}", info_of(Kind::noise).family, stream.substr(0, stream.find('/')),
                     stream.substr(stream.rfind('/')));
}

Noise::Noise(const DecisionList& list) {
  for (const Decision& decision : list.decisions) {
    if (!decision.outcome.number || !kinds_of(decision.stream)[place(Kind::noise)]) continue;
    const auto group = std::string_view(decision.stream).substr(decision.stream.find('/') + 1);
    lines_.emplace(stream_key(group), &decision);
    const Kinds named = kinds_of(group);
    for (const KindInfo& kind : all_kinds) {
      if (named[place(kind.kind)] && can_be_noise(kind)) kinds_.set(place(kind.kind));
    }
  }
}

std::optional<Noise::Rolled> Noise::roll(const Draw& draw) const {
  if (!covers(draw.kind) || rules_ == nullptr) return std::nullopt;
  const auto found = lines_.find(noise_group_of(draw));
  if (found == lines_.end()) return std::nullopt;
  const Decision& line = *found->second;
  Dice dice(combine(draw.key(), *line.outcome.number), draw.index);
  const std::int64_t least = draw.range.least;
  const std::int64_t value = dice.between(least, std::max(least, most_usual(draw)));
  if (info_of(draw.kind).shape == Shape::number) return Rolled{line, value};
  constexpr std::int64_t microsecond = Duration(1us).count();
  return Rolled{line, value - (value - least) % microsecond};
}

// The range of a latency also holds the long delays, which are faults.
std::int64_t Noise::most_usual(const Draw& draw) const {
  switch (info_of(draw.kind).roll) {
    case Roll::message: return over_hops(rules_->latency.most, draw.hops).count();
    case Roll::call_latency: return rules_->call_latency.most.count();
    default: return draw.range.most;
  }
}

}  // namespace derail::detail

#pragma once

#include <derail/sim/world/decisions/internal/source.hpp>

#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>

namespace derail::detail {

/// Tells whether a line of noise can roll the decisions of this kind.
constexpr bool can_be_noise(const KindInfo& kind) {
  const Category category = kind.category;
  return (kind.shape == Shape::number || kind.shape == Shape::duration) &&
         (category == Category::latency || category == Category::order ||
          category == Category::choice || category == Category::seed);
}

/// Gives `noise/net/latency` for `net/a>b/Put/latency`: it keeps the first and the last part.
std::string noise_stream_of(std::string_view stream);

/// The lines of noise in a list. Each rolls a group of streams from its seed, evenly over their
/// usual values. Saved cases depend on these rolls, so they are not the search's, and never change.
class Noise {
 public:
  struct Rolled {
    const Decision& line;
    std::int64_t value;
  };

  explicit Noise(const DecisionList& list);

  /// Nothing is rolled before this is called.
  void begin(const Rules& rules) { rules_ = &rules; }
  [[nodiscard]] bool covers(Kind kind) const { return kinds_[place(kind)]; }
  /// Gives nothing if no line stands for this draw.
  [[nodiscard]] std::optional<Rolled> roll(const Draw& draw) const;

 private:
  [[nodiscard]] std::int64_t most_usual(const Draw& draw) const;

  const Rules* rules_ = nullptr;
  Kinds kinds_;
  std::unordered_map<std::uint64_t, const Decision*> lines_;  // These are never iterated.
};

}  // namespace derail::detail

#pragma once

#include <derail/model/gate/gate.hpp>

#include <compare>
#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>

namespace derail::gate {

/// This pair is ordered componentwise: one is below another only if neither of its parts is above.
template <class Left, class Right>
struct AndProgress {
  Left left{};
  Right right{};

  bool operator==(const AndProgress&) const = default;

  std::partial_ordering operator<=>(const AndProgress& other) const {
    const std::partial_ordering by_left = left <=> other.left;
    const std::partial_ordering by_right = right <=> other.right;
    if (std::is_eq(by_left)) return by_right;
    if (std::is_eq(by_right) || by_left == by_right) return by_left;
    return std::partial_ordering::unordered;
  }
};

template <class Left, class Right>
std::string to_string(const AndProgress<Left, Right>& progress) {
  return "(" + gate::text(progress.left) + ", " + gate::text(progress.right) + ")";
}

template <class Left, class Right>
inline constexpr bool prints_by_to_string<AndProgress<Left, Right>> = true;

/// Releases what both gates would, and drops what either finds stale.
template <ReleaseDrivenGate Left, ReleaseDrivenGate Right>
struct And {
  using Dep = std::pair<typename Left::Dep, typename Right::Dep>;
  using Progress = AndProgress<typename Left::Progress, typename Right::Progress>;
  static constexpr bool release_driven = true;

  static bool deliverable(const Progress& progress, StationId sender, const Dep& dep) {
    return Left::deliverable(progress.left, sender, dep.first) &&
           Right::deliverable(progress.right, sender, dep.second);
  }
  static bool stale(const Progress& progress, StationId sender, const Dep& dep) {
    return Left::stale(progress.left, sender, dep.first) ||
           Right::stale(progress.right, sender, dep.second);
  }
  static void advance(Progress& progress, StationId sender, const Dep& dep) {
    Left::advance(progress.left, sender, dep.first);
    Right::advance(progress.right, sender, dep.second);
  }
};

/// Joins the marks of both parts: the left's counters become the even ones, the right's the odd.
template <IndexedGate Left, IndexedGate Right>
struct Wakeups<And<Left, Right>> {
  using Both = And<Left, Right>;

  static void awaited(const typename Both::Progress& progress, StationId sender,
                      const typename Both::Dep& dep, Marks& marks) {
    append(0, marks, [&] { Wakeups<Left>::awaited(progress.left, sender, dep.first, marks); });
    append(1, marks, [&] { Wakeups<Right>::awaited(progress.right, sender, dep.second, marks); });
  }
  static void reached(const typename Both::Progress& progress, StationId sender,
                      const typename Both::Dep& dep, Marks& marks) {
    append(0, marks, [&] { Wakeups<Left>::reached(progress.left, sender, dep.first, marks); });
    append(1, marks, [&] { Wakeups<Right>::reached(progress.right, sender, dep.second, marks); });
  }

 private:
  static void append(std::uint64_t side, Marks& marks, const auto& append_part) {
    std::size_t at = marks.size();
    append_part();
    for (; at < marks.size(); ++at) marks[at].counter = marks[at].counter * 2 + side;
  }
};

}  // namespace derail::gate

#pragma once

#include <rapidcheck/Gen.h>
#include <rapidcheck/Random.h>

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <limits>
#include <vector>

namespace derail::laws::machines {

inline constexpr std::uint64_t u64_max = std::numeric_limits<std::uint64_t>::max();
inline constexpr std::int64_t i64_max = std::numeric_limits<std::int64_t>::max();

/// Choices made from RapidCheck's generator. Use one to a statement: compilers order arguments
/// differently.
class Chooser {
 public:
  explicit Chooser(const rc::Random& random) : random_(random) {}

  std::uint64_t below(std::uint64_t bound) { return random_.next() % bound; }
  int between(int low, int high) { return low + static_cast<int>(below(high - low + 1)); }
  bool percent(int chance) { return between(0, 99) < chance; }

  /// A value of a RapidCheck generator, at a size up to `largest`.
  template <class T>
  T from(const rc::Gen<T>& generator, int largest = rc::kNominalSize) {
    const int size = between(0, largest);
    return generator(rc::Random(random_.next()), size).value();
  }

  template <class T>
  T pick(std::initializer_list<T> values) {
    return among(values);
  }

  template <class Range>
  auto among(const Range& values) -> decltype(*std::begin(values)) {
    return *std::next(std::begin(values), static_cast<std::ptrdiff_t>(below(std::size(values))));
  }

  /// One of the last few more often than not.
  template <class T>
  const T& recent(const std::vector<T>& values) {
    const std::size_t reach = percent(70) && values.size() > 3 ? 3 : values.size();
    return values[values.size() - 1 - below(reach)];
  }

  /// `value` or a neighbour, wrapping at both ends.
  std::uint64_t near(std::uint64_t value) { return value + between(-1, 1); }

  /// The highest value of a narrower type: 8, 16, 31, 32, 53, 63 or 64 bits.
  std::uint64_t edge();

  /// A count that is too large to be reached.
  std::uint64_t plenty();

  /// How often, in percent, one case uses a feature: often never, and sometimes a great deal.
  int rate() { return pick({0, 0, 0, 8, 20, 50}); }

 private:
  rc::Random random_;
};

/// One case's mix of operations. Some are left out and some favoured, so that a case can go deep in
/// one direction, and the mix may change as the case goes on.
class Mix {
 public:
  Mix(Chooser& draw, std::initializer_list<int> usual_weights);

  /// The index of a weight.
  std::size_t choose(Chooser& draw, std::size_t step) const;

 private:
  std::vector<std::vector<int>> phases_;
  std::size_t phase_length_;
};

}  // namespace derail::laws::machines

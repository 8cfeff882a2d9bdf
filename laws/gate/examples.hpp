#pragma once

#include <derail/model/gate/epoch.hpp>
#include <derail/model/gate/stamp.hpp>
#include <derail/model/gate/version_vector.hpp>
#include <derail/struct_text.hpp>

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <tuple>
#include <utility>
#include <vector>

// Example values are read from a tape of numbers. Counting through all tapes gives every small
// value, and RapidCheck's tapes give large ones that shrink, so one definition serves both.
namespace derail::laws {

/// Smaller numbers give simpler values. Past its end a tape reads as zeros.
using Tape = std::vector<std::uint64_t>;

/// Reads an example's parts from a tape. Take one part per statement: compilers disagree on the
/// order in which they evaluate arguments.
class Draw {
 public:
  static constexpr std::uint64_t unbounded = std::numeric_limits<std::uint64_t>::max();

  Draw(Tape tape, std::uint32_t stations, std::uint64_t largest = unbounded)
      : tape_(std::move(tape)), stations_(stations), largest_(largest) {}

  /// Returns a quantity from 0 to `most`, and no larger than the scope allows.
  std::uint64_t number(std::uint64_t most = unbounded);

  /// Returns one of `count` alternatives, from 0. `count` must be at least 1.
  std::uint64_t choice(std::uint64_t count);

  /// Returns one of the stations 1 to `stations()`.
  gate::StationId station();
  [[nodiscard]] std::uint32_t stations() const { return stations_; }

  /// Returns a value of any type that has an Example.
  template <class T>
  T any();

  /// Starts over on the next tape that gives different parts. Returns false once all have been
  /// seen.
  bool next_tape();

 private:
  std::uint64_t read(std::uint64_t limit);

  Tape tape_;
  Tape limits_;  // the highest useful number at each place read so far
  std::uint32_t stations_;
  std::uint64_t largest_;
};

namespace detail {

template <class Tuple>
void draw_each(Draw& draw, Tuple&& tuple) {
  const auto fill = [&]<class... Parts>(Parts&... parts) { ((parts = draw.any<Parts>()), ...); };
  std::apply(fill, tuple);
}

template <class Container>
void draw_items(Draw& draw, Container& items) {
  for (std::uint64_t left = draw.number(3); left > 0; --left) {
    if constexpr (requires { typename Container::mapped_type; }) {
      using Item = std::pair<typename Container::key_type, typename Container::mapped_type>;
      items.insert(draw.any<Item>());
    } else {
      items.insert(items.end(), draw.any<typename Container::value_type>());
    }
  }
}

}  // namespace detail

/// Says how to make a T. Integers (from 0 up), this library's values, and pairs, tuples, arrays,
/// optionals, containers and plain structs of those need nothing more. For any other type, or one
/// whose parts must agree, specialise this with a `static T from(Draw&)`.
template <class T>
struct Example {
  static T from(Draw& draw) {
    T value{};
    if constexpr (std::integral<T>) {
      value = static_cast<T>(draw.number(std::numeric_limits<T>::max()));
    } else if constexpr (requires { std::tuple_size<T>::value; }) {
      detail::draw_each(draw, value);
    } else if constexpr (requires { value.insert(value.end(), *value.begin()); }) {
      detail::draw_items(draw, value);
    } else {
      static_assert(derail::detail::PlainStruct<T>,
                    "derail cannot make examples of this type: specialise derail::laws::Example");
      derail::detail::visit_fields(
          value, [&](auto&... fields) { detail::draw_each(draw, std::tie(fields...)); });
    }
    return value;
  }
};

template <class T>
T Draw::any() {
  return Example<T>::from(*this);
}

template <class T>
struct Example<std::optional<T>> {
  static std::optional<T> from(Draw& draw) {
    if (draw.choice(2) == 0) return std::nullopt;
    return draw.any<T>();
  }
};

template <>
struct Example<gate::StationId> {
  static gate::StationId from(Draw& draw) { return draw.station(); }
};

template <>
struct Example<gate::VersionVector> {
  static gate::VersionVector from(Draw& draw);
};

template <>
struct Example<gate::EpochAddress> {
  static gate::EpochAddress from(Draw& draw);
};

/// Progress needs no Example: checks reach it from bottom by `advance`. If something else moves
/// it too, specialise this with a `static void apply(Progress&, Draw&)` that makes one such move.
template <class Progress>
struct OutsideMove {};

template <class Progress>
concept MovesFromOutside =
    requires(Progress& progress, Draw& draw) { OutsideMove<Progress>::apply(progress, draw); };

template <>
struct OutsideMove<gate::EpochProgress> {
  static void apply(gate::EpochProgress& progress, Draw& draw);
};

}  // namespace derail::laws

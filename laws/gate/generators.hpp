#pragma once

#include <derail/laws/gate/examples.hpp>
#include <derail/model/gate/gate.hpp>

#include <rapidcheck.h>

#include <cstdint>
#include <utility>
#include <vector>

// RapidCheck generators, for properties of your own about gates.
namespace derail::laws {

/// Generates tapes of 32 numbers. Most are tiny, so that events meet; some grow with RapidCheck's
/// size; with `extremes`, a few lie next to 2^8, 2^16, 2^32, 2^63 and 2^64. Each shrinks towards 0.
rc::Gen<Tape> tapes(bool extremes = true);

/// Generates values of any type that has an Example.
template <class T>
rc::Gen<T> examples(std::uint32_t stations = 3) {
  return rc::gen::map(tapes(), [=](Tape tape) { return Draw(std::move(tape), stations).any<T>(); });
}

/// Generates progress that G reaches from `start`, by `advance` and by any OutsideMove.
template <gate::Gate G>
rc::Gen<typename G::Progress> progress_from(typename G::Progress start = {},
                                            std::uint32_t stations = 3) {
  using Progress = typename G::Progress;
  const auto walk = [=](const std::vector<Tape>& steps) {
    Progress progress = start;
    for (const Tape& step : steps) {
      Draw draw(step, stations);
      const gate::StationId sender = draw.station();
      G::advance(progress, sender, draw.any<typename G::Dep>());
      if constexpr (MovesFromOutside<Progress>) OutsideMove<Progress>::apply(progress, draw);
    }
    return progress;
  };
  // Long walks would end at the extremes every time.
  return rc::gen::map(rc::gen::scale(0.1, rc::gen::container<std::vector<Tape>>(tapes())), walk);
}

namespace detail {

template <class T>
struct ArbitraryExample {
  static rc::Gen<T> arbitrary() { return examples<T>(); }
};

}  // namespace detail
}  // namespace derail::laws

namespace rc {

template <>
struct Arbitrary<derail::gate::StationId>
    : derail::laws::detail::ArbitraryExample<derail::gate::StationId> {};
template <>
struct Arbitrary<derail::gate::Stamp>
    : derail::laws::detail::ArbitraryExample<derail::gate::Stamp> {};
template <>
struct Arbitrary<derail::gate::VersionVector>
    : derail::laws::detail::ArbitraryExample<derail::gate::VersionVector> {};
template <>
struct Arbitrary<derail::gate::EpochAddress>
    : derail::laws::detail::ArbitraryExample<derail::gate::EpochAddress> {};

}  // namespace rc

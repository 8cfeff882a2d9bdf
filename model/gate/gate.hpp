#pragma once

#include <derail/model/gate/stamp.hpp>

#include <compare>
#include <concepts>
#include <cstdint>
#include <string>
#include <vector>

namespace derail::gate {

// The parts of Gate have names so that a compiler's error says which one is missing.

template <class G>
concept NamesDepAndProgress = requires {
  typename G::Dep;
  typename G::Progress;
};

template <class Progress>
concept StartsAtBottomAndCopies = std::default_initializable<Progress> && std::copyable<Progress>;

template <class Progress>
concept HasPartialOrderBySpaceship = std::three_way_comparable<Progress, std::partial_ordering>;

template <class G>
concept HasStaticDeliverable =
    requires(const typename G::Progress& progress, StationId sender, const typename G::Dep& dep) {
      { G::deliverable(progress, sender, dep) } -> std::same_as<bool>;
    };

template <class G>
concept HasStaticStale =
    requires(const typename G::Progress& progress, StationId sender, const typename G::Dep& dep) {
      { G::stale(progress, sender, dep) } -> std::same_as<bool>;
    };

template <class G>
concept HasStaticAdvance =
    requires(typename G::Progress& progress, StationId sender, const typename G::Dep& dep) {
      { G::advance(progress, sender, dep) } -> std::same_as<void>;
    };

/// An `advance` that takes progress by value would compile, and change nothing.
template <class G>
concept AdvancesProgressInPlace =
    !requires(const typename G::Progress& progress, StationId sender, const typename G::Dep& dep) {
      G::advance(progress, sender, dep);
    };

/// Decides when an event may be released. As progress rises, a stale event stays stale, no event
/// is both stale and deliverable, and neither kind returns to waiting; `advance` never lowers
/// progress. `laws::verify_gate` checks these laws.
template <class G>
concept Gate = NamesDepAndProgress<G> && std::copyable<typename G::Dep> &&
               StartsAtBottomAndCopies<typename G::Progress> &&
               HasPartialOrderBySpaceship<typename G::Progress> && HasStaticDeliverable<G> &&
               HasStaticStale<G> && HasStaticAdvance<G> && AdvancesProgressInPlace<G>;

template <class G>
concept DeclaresReleaseDrivenTrue = requires { requires G::release_driven; };

/// Such a gate declares, by `static constexpr bool release_driven = true`, that only releases move
/// its progress.
template <class G>
concept ReleaseDrivenGate = Gate<G> && DeclaresReleaseDrivenTrue<G>;

enum class Status : std::uint8_t { Waiting, Deliverable, Stale };

std::string to_string(Status status);

template <>
inline constexpr bool prints_by_to_string<Status> = true;

template <Gate G>
[[nodiscard]] Status status(const typename G::Progress& progress, StationId sender,
                            const typename G::Dep& dep) {
  if (G::stale(progress, sender, dep)) return Status::Stale;
  return G::deliverable(progress, sender, dep) ? Status::Deliverable : Status::Waiting;
}

/// A mark is a level of one of the rising counters that a gate's progress is made of. The gate
/// numbers its counters as it likes.
struct Mark {
  std::uint64_t counter = 0;
  std::uint64_t level = 0;
};

using Marks = std::vector<Mark>;

/// Specialise this to spare Ideal from asking about every held event after every release. Both
/// functions are static, take (progress, sender, dep, Marks&), and append to the marks:
///
/// - `awaited`: this event, which is not stale, keeps its status until one of these is reached.
/// - `reached`: the new level of each counter that releasing this event has just raised.
///
/// It stands outside the gate so that a gate derived from another does not inherit promises
/// about functions that it has replaced.
template <class G>
struct Wakeups {};

template <class G>
concept IndexedGate = Gate<G> && requires(const typename G::Progress& progress, StationId sender,
                                          const typename G::Dep& dep, Marks& marks) {
  Wakeups<G>::awaited(progress, sender, dep, marks);
  Wakeups<G>::reached(progress, sender, dep, marks);
};

}  // namespace derail::gate

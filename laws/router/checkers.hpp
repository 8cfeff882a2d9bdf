#pragma once

#include <derail/laws/cursor/causes.hpp>
#include <derail/model/router/event.hpp>
#include <derail/sim/engine/verdict.hpp>

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

// What a router cannot see, and its deployment must get right.
namespace derail::laws {

enum class ComputeId : std::uint64_t {};

/// A compute is one run of the code that emits events. `events` is how many it emitted.
struct Compute {
  ComputeId id{};
  std::uint64_t events = 0;
};

/// Checks that each tick holds one compute, whole: no collision is merged and no batch loses its
/// tail. Each call takes O(log n).
class WholeComputes {
 public:
  /// A router accepted this event of `compute`. It may be a redelivery.
  Verdict accepted(router::Position at, Compute compute);

  /// Checks, in a settled run, that the last tick is whole too.
  Verdict check_complete() const;

 private:
  struct Tick {
    Compute compute;
    std::uint64_t accepted = 0;
    StepRef began_at;
  };

  Verdict check_last_tick(std::optional<std::uint64_t> next_tick) const;

  std::map<std::uint64_t, Tick> ticks_;
};

/// Checks that each term has one writer, and that none writes once a later term has. Each call
/// takes O(1).
class SingleWriter {
 public:
  /// The store accepted a write that `writer` made as the owner of `term`.
  Verdict wrote(std::string_view writer, std::uint64_t term);

 private:
  std::optional<std::uint64_t> term_;
  std::string writer_;
  StepRef began_at_;
};

}  // namespace derail::laws

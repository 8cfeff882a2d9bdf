#pragma once

#include <derail/sim/world/decisions/internal/decider.hpp>
#include <derail/sim/world/run.hpp>
#include <derail/sim/world/trace/internal/tracer.hpp>

#include <algorithm>
#include <exception>
#include <memory_resource>

namespace derail::detail {

/// What every part of a run shares: its time, its decisions, and the record of what has happened.
/// It knows none of those parts.
struct RunState {
  RunState(Source& source, const StepReader& on_step)
      : decider(source, digest), tracer(now, digest, on_step, source.to_tell) {}

  /// Keeps the run from ending before a delayed message or a late write has come.
  void expect_activity_until(Time time) { quiet_at = std::max(quiet_at, time); }

  void show(const Sign& sign) const {
    if (lookout.on_sign) [[unlikely]]
      lookout.on_sign(sign);
  }

  /// A copy of `text` that lasts as long as the run.
  std::string_view keep_text(std::string_view text);
  /// A label that lasts as long as the run, with dashes for the separators of a stream's name.
  /// Throws std::invalid_argument if the text is blank.
  Label label(std::string_view text);

  Time now{};
  Digest digest;
  Decider decider;
  std::uint64_t events = 0;
  bool healed = false;
  Time heal_at{};  ///< Zero until the run begins.
  Time quiet_at{};
  std::uint64_t recoveries = 0;  ///< How often a crash or a pause has been ended.
  PerFault<std::uint64_t> fired;
  Evidence evidence;
  std::optional<Failure> failure;
  std::exception_ptr error;  ///< If this is set, the run has no result, and throws it.
  std::uint64_t system_calls = 0;
  std::vector<std::string> missing_calls;  ///< Each is there once.
  Tracer tracer;
  Lookout lookout;
  std::pmr::monotonic_buffer_resource arena;  ///< For plain data that lasts as long as the run.
};

}  // namespace derail::detail

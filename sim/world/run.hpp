#pragma once

#include <derail/sim/engine/decision.hpp>
#include <derail/sim/engine/verdict.hpp>
#include <derail/sim/world/faults/fault.hpp>
#include <derail/sim/world/settings/parameter.hpp>
#include <derail/sim/world/trace/trace.hpp>

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// One run of one world.
namespace derail {

class World;

/// Builds a world.
using Setup = std::function<void(World&)>;

/// Every world has these laws.
inline constexpr std::string_view no_exception_law = "no exception escapes";
inline constexpr std::string_view step_budget_law = "the run ends within its step budget";
inline constexpr std::string_view ruled_out_law = "no probe that is ruled out is reached";

struct Failure {
  enum class Kind {
    violated,
    stuck,          ///< An `eventually` law fails, and nothing is moving it.
    out_of_budget,  ///< The run was still moving when its time or steps ran out.
    exception,
  };

  Kind kind = Kind::violated;
  std::string law;
  Violation violation;
  Time time{};
  std::string node;                ///< It is empty if no node was running.
  std::vector<std::string> waits;  ///< If the run did not settle, these say who waits for what.
  /// For a crash, a hang or an escape: the calls that led to it, innermost first.
  std::vector<std::string> backtrace;
  /// The run's programs had made these system calls, which derail lacks.
  std::vector<std::string> missing_calls;
  std::vector<CitedOperation> operations;  ///< The law's verdict cites these.
};

struct ProbeResult {
  std::string name;
  bool reached = false;
};

/// What a run did besides its events, from which a campaign tells whether it proved anything.
struct Evidence {
  /// Some law was asked whether it holds. A law that only calls `fail` leaves this false.
  bool checked = false;
  /// Some node took a choice, a rare branch or a probe.
  bool chose = false;
  /// A probe from World::essential was not reached.
  bool missed_essential = false;
  /// A check could not decide the run, and said so through World::inconclusive.
  bool inconclusive = false;
  /// The operations that nodes waited for.
  std::uint64_t operations_awaited = 0;
  /// Those that a node began and then got past, whatever came of them.
  std::uint64_t operations_completed = 0;
  /// Those that a task was still inside when the run ended.
  std::uint64_t operations_stuck = 0;
};

struct RunResult {
  std::uint64_t digest = 0;
  std::uint64_t events = 0;  ///< It counts deliveries, fired timers, and store and disk calls.
  Duration simulated{};
  Evidence evidence;
  std::optional<Failure> failure;
  PerFault<std::uint64_t> faults;
  std::vector<ProbeResult> probes;
  std::vector<UnusedDecision> unused;  ///< These were listed, and not taken.
  std::uint64_t system_calls = 0;      ///< Those of programs that derail answered.
  /// Programs made these system calls, which derail lacks.
  std::vector<std::string> missing_calls;
};

namespace detail {

class Source;

/// Builds a world and runs it, taking every decision from `source`. sim/source has the public
/// forms.
RunResult run_world(const Setup& setup, const Settings& settings, Source& source,
                    const StepReader& on_step);

}  // namespace detail
}  // namespace derail

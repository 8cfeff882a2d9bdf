#pragma once

#include <derail/sim/engine/decision.hpp>
#include <derail/sim/world/decisions/internal/draw.hpp>
#include <derail/sim/world/faults/internal/fault_step.hpp>
#include <derail/sim/world/nodes/operations.hpp>

#include <functional>
#include <vector>

namespace derail::detail {

struct Process;
struct Roster;
class Routes;
struct Rules;
struct RunState;

/// The three decisions about one message.
struct MessageFate {
  Duration latency;                     ///< `no_duration` if it is dropped.
  Duration copy_latency = no_duration;  ///< `no_duration` unless it arrives twice.
};

struct TimedOperation {
  std::uint32_t id;
  Time at;
};

/// A fault at a set time, and its address. A step of the `script` setting has no stream.
struct TimedFault {
  FaultStep step;
  std::string stream;
  std::uint32_t index = 0;
};

/// Something that a node has just done, which may tell what part it plays in its system.
struct Sign {
  enum class Type : std::uint8_t { probe, line, call, message };

  Type type;
  const Process& node;
  /// It is the same for one probe, kind of line, call or type of message, whichever node it is.
  std::uint64_t family;
  const Process* receiver = nullptr;  ///< That of a message.
};

/// Lets a source time its faults by what the nodes do.
struct Lookout {
  /// A source may set this as the run begins, to be shown every sign.
  std::function<void(const Sign&)> on_sign;
  /// Adds a fault at a time after now, exactly as if Source::timed_faults had given it. It gives
  /// false, and does nothing, if another has that time or address, or the last is still to come.
  std::function<bool(TimedFault)> add_fault;
};

/// What a source may use of the world that it decides for.
struct WorldView {
  const RunState& run;
  const Rules& rules;
  const Roster& nodes;
  Lookout& lookout;
};

/// Answers every question of one run. A world has one source, and cannot tell whether that rolls
/// dice or reads a case. This class itself gives the simplest answers; sim/source has the others.
class Source {
 public:
  Source() = default;
  Source(const Source&) = delete;
  Source& operator=(const Source&) = delete;
  virtual ~Source() = default;

  /// Called once the scenario has built the world and the settings apply. Only parameters, and what
  /// the scenario itself does to its stores, are decided before.
  virtual void begin(const WorldView& /*world*/) {}
  /// False if every decision of this kind will be the simplest, so that the world need not ask.
  [[nodiscard]] virtual bool may_differ(Kind /*kind*/) const { return false; }

  /// The answer must lie in the draw's range, and be an open outcome.
  virtual Answer decide(const Draw& draw);
  /// `latency` is the draw of a message's latency, whose `closed` also holds for its drop and its
  /// duplicate. This asks `decide` for each. An override may only give the same answers sooner.
  virtual MessageFate decide_message(const Draw& latency);

  // Operations and timed faults name their own time, so the world asks for them ahead.

  /// The operations of one site, by id.
  virtual std::vector<TimedOperation> operations(const Site& /*site*/, const Load& /*load*/) {
    return {};
  }
  virtual std::vector<TimedFault> timed_faults(const Routes& /*routes*/) { return {}; }
  /// When the last of those ends. Nothing if they will fill whatever fault phase is decided.
  [[nodiscard]] virtual std::optional<Time> horizon() const { return Time{}; }
  /// Called when one of those first affects the run. `describe` is too costly to call idly.
  virtual void took(const std::function<Decision()>& /*describe*/) {}

  /// Decisions that are put here as they are taken show in the steps that they shape.
  std::vector<Decision> to_tell;
};

}  // namespace derail::detail

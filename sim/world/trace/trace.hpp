#pragma once

#include <derail/sim/engine/decision.hpp>
#include <derail/sim/engine/step_ref.hpp>
#include <derail/sim/engine/time.hpp>

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace derail {

enum class StepKind {
  start,      ///< A node starts, or restarts.
  operation,  ///< The workload gives a node something to do.
  timer,      ///< A timer fires, or a wait for a message runs out.
  send,
  deliver,
  loss,       ///< A message is dropped, cut off, or finds its node down.
  duplicate,  ///< The network makes a second copy.
  call,       ///< A store or disk call.
  note,       ///< What a node says of itself, in the domain's words.
  probe,
  rare,  ///< A rare branch is taken.
  crash,
  pause,
  resume,
  cut,  ///< Links are cut, or clogged.
  mend,
  clock,  ///< A clock is skewed or jumps.
  heal,   ///< The fault phase ends.
  violation,
};

std::string_view name_of(StepKind kind);

enum class Loss : std::uint8_t { none, dropped, link_cut, node_down, link_clogged, reset };

std::string_view name_of(Loss loss);
/// Gives a clause such as "the link is cut".
std::string_view reason_of(Loss loss);

/// What the step of a send, delivery, loss or duplicate knows of its message. The bytes of a
/// connection, and its opening and closing, are traced as messages too.
struct Passage {
  std::string message;       ///< It reads like "Put{3}".
  bool at_receiver = false;  ///< If this is false, the step's node is the sender.
  Loss loss = Loss::none;
};

/// What a cut does to the links between its sides, or did until its mend.
enum class Barrier : std::uint8_t { none, cut, one_way_cut, clog };

/// One unsynced change that a power cut lost or tore.
struct DiskLoss {
  std::string path;
  std::string text;           ///< It reads like "the creation of a.log is lost".
  bool is_exception = false;  ///< A decision of its own set it apart from the rest.
};

/// A line of the case that is being replayed, at the step where it took effect.
struct StepDecision {
  Decision decision;
  /// If this is false, it has no step of its own, as a parameter has none, and was only taken
  /// before this one.
  bool shapes_step = false;
  std::string node;   ///< It is empty if the decision is about the whole world.
  std::string words;  ///< They read like "takes 7ms", and are empty if the step's text says it all.
};

/// A step that a law's verdict points at.
struct CitedStep {
  StepNumber step = no_step;
  std::string words;
};

/// The request and the reply of a cited operation. Either may be `no_step`.
struct OperationSteps {
  StepNumber begin = no_step, end = no_step;
};

/// One line of a run's trace. It is made just before what it describes is acted on.
struct Step {
  StepNumber number = no_step;
  Time time{};
  StepKind kind = StepKind::note;
  std::string node;     ///< It is empty for what happens to the whole world.
  std::string peer;     ///< The other end of a message, or the store or disk of a call.
  std::string subject;  ///< The name of the message, timer, operation, call, probe or law.
  std::string text;     ///< A phrase that follows the node's name: "sends Put{3} to server".

  /// The step that set this one off: a delivery's send, the step that set a timer, the crash before
  /// a start, or what the running handler or task last did or was woken by. Operations, first
  /// starts, timed faults and the heal have none.
  StepNumber cause = no_step;
  /// A second step that decided how this one went: the last change to a call's store, or the cut or
  /// the crash that lost a message.
  StepNumber depends_on = no_step;
  /// A fault decision made this step what it is.
  bool fault = false;
  /// It is a note that every story shows.
  bool landmark = false;
  /// It is a timer that ends a wait in vain.
  bool timed_out = false;
  /// How long a crash, a pause or a slow call lasts, if that is known.
  std::optional<Duration> length;
  /// These three describe a cut or a mend.
  Barrier barrier = Barrier::none;
  std::vector<std::string> side, other_side;
  /// The run's digest so far. Runs first differ at the first step whose digests or texts do.
  std::uint64_t digest = 0;
  Passage passage;
  /// If a note tells of a workload's request or reply, this is its line in a recording, and
  /// `subject` names the workload.
  std::string recorded;
  std::vector<DiskLoss> disk_losses;
  /// Only the replay of a case has any. A seed decides nearly every step.
  std::vector<StepDecision> decisions;
  /// A violation has the steps that its verdict cites, and those of each of Failure::operations.
  std::vector<CitedStep> cited;
  std::vector<OperationSteps> cited_operations;
};

/// Tells whether a cut stops messages from one node to the other.
bool separates(const Step& cut, std::string_view from, std::string_view to);

using StepReader = std::function<void(const Step&)>;

}  // namespace derail

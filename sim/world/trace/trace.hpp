#pragma once

#include <derail/sim/engine/time.hpp>

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace derail {

/// A step's place in its run's trace, from 1.
using StepNumber = std::uint32_t;
inline constexpr StepNumber no_step = 0;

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

/// Gives a clause such as "the link is cut".
std::string_view reason_of(Loss loss);

/// What the step of a send, delivery, loss or duplicate knows of its message. The bytes of a
/// connection, and its opening and closing, are traced as messages too.
struct Passage {
  std::string message;       ///< It reads like "Put{3}".
  bool at_receiver = false;  ///< If this is false, the step's node is the sender.
  Loss loss = Loss::none;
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

  /// What led to this step, besides its node's previous one: a delivery's send, the step that
  /// set a timer, a store's last write, the cut that is mended, the crash before a start.
  StepNumber cause = no_step;
  /// A fault decision made this step what it is.
  bool fault = false;
  /// The two sides of a cut or a mend.
  std::vector<std::string> side, other_side;
  /// The run's digest so far. Runs first differ at the first step whose digests or texts do.
  std::uint64_t digest = 0;
  Passage passage;
  /// If a note tells of a workload's request or reply, this is its line in a recording, and
  /// `subject` names the workload.
  std::string recorded;
};

using StepReader = std::function<void(const Step&)>;

}  // namespace derail

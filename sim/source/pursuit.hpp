#pragma once

#include <derail/sim/engine/dice.hpp>

#include <array>
#include <cstdint>

namespace derail {

/// The part of a plan that keeps striking one role of a system, whichever node has it. The node in
/// that role is the target: the last one to have given the run's cue.
struct Pursuit {
  enum class Cue : std::uint8_t {
    probe,
    broadcast,  ///< It sends to two of its peers at once.
    answer,     ///< It sends to a spared node, such as a client.
    message,    ///< It sends one type of message.
    call,       ///< It makes one call that writes or syncs.
    line,       ///< It notes or logs one kind of line.
    new_line,   ///< It notes or logs any kind of line that the run has not yet seen.
  };
  /// A node's peers are those that run the same code, or else all others.
  enum class Blow : std::uint8_t {
    cut_from_peers,
    cut_from_all,
    cut_to_peers,
    clog_to_peers,
    crash,
    pause,
  };
  static constexpr std::size_t blows = 6;
  /// What the usual length of a strike is taken from. Each is a guess at the system's timeouts.
  enum class Scale : std::uint8_t {
    first_cue,  ///< The time of the first cue, such as that of a first election.
    latency,
    fault_phase,
  };

  /// It picks the very probe, call, message or line, the blow and the usual length.
  std::uint64_t seed = 0;
  /// Until the world gives such a cue, another kind stands in.
  Cue cue = Cue::probe;
  /// The weights of the blows, of which a run uses one that its world allows.
  std::array<std::uint64_t, blows> weights{};
  Scale scale = Scale::first_cue;
  /// The usual time from one strike to the next, as a share of their usual length.
  Rate period = percent(100);

  /// The chance that a new target is struck sooner, once it has given `streak` cues in a row.
  Rate on_arrival;
  int streak = 1;
  /// That strike comes within so many of the longest usual latencies.
  int within_hops = 0;
};

}  // namespace derail

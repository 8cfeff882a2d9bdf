#pragma once

#include <derail/sim/world/nodes/internal/scheduler.hpp>

#include <functional>
#include <optional>

namespace derail::detail {

/// Crashes and pauses nodes, and brings them back. An outage without a length lasts until the world
/// heals. One that is not `by_fault` is a node's own exit.
class Outages {
 public:
  Outages(RunState& run, Scheduler& scheduler) : run_(run), scheduler_(scheduler) {}

  /// Must be called outside any node.
  void crash(Process& process, std::optional<Duration> length, bool by_fault = true);
  /// Crashes the node whose code is running.
  void crash_running(Process& process, std::optional<Duration> length, bool by_fault = true);
  /// Ends the node whose code is running, as its own act. `how` is like "exits with status 1".
  void exit_running(Process& process, std::optional<Duration> length, std::string_view how);
  void pause(Process& process, std::optional<Duration> length);
  void recover(Process& process);

  /// Decides whether the node crashes or pauses once this step is over, and says if it will.
  /// `kind` has the outcomes `node_strikes`.
  bool strike_after_step(Process& process, Kind kind, const Site& site, std::uint32_t index);

  /// Called once a crashed node's code has ended.
  std::function<void(Process&, std::optional<Duration> length, bool by_fault)> after_crash;
  /// Called once a crash or a pause has ended.
  std::function<void(Process&)> after_recovery;

 private:
  void begin(Process& process, StepKind kind, std::optional<Duration> length, bool by_fault);

  RunState& run_;
  Scheduler& scheduler_;
  std::string exit_text_;  ///< If this is set, it tells of the exit that is under way.
};

}  // namespace derail::detail

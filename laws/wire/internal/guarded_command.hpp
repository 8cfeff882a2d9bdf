#pragma once

#include <derail/sim/isolation/internal/guarded_process.hpp>

#include <chrono>
#include <optional>
#include <string>

namespace derail::laws::wire {

using derail::detail::Descriptor;

/// A shell command on three pipes. It and all that it starts are killed when it exits, when this
/// object goes, or when this process dies, even by SIGKILL: a guardian process sees to that.
class GuardedCommand {
 public:
  explicit GuardedCommand(const std::string& command);

  /// Our ends of its standard streams. None blocks, and writing never raises SIGPIPE.
  Descriptor& input() { return input_; }
  Descriptor& output() { return output_; }
  Descriptor& errors() { return errors_; }

  /// Its status as `waitpid` gives it, if it ends within `limit`.
  std::optional<int> wait(std::chrono::milliseconds limit) { return shell_->wait_for(limit); }

 private:
  Descriptor input_;
  Descriptor input_reader_;  // While we hold this, the pipe cannot break.
  Descriptor output_;
  Descriptor errors_;
  std::optional<derail::detail::GuardedProcess> shell_;
};

}  // namespace derail::laws::wire

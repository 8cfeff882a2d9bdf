#pragma once

#include <sys/types.h>

#include <chrono>
#include <optional>
#include <string>
#include <utility>

namespace derail::laws::wire {

/// Owns a file descriptor.
class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor() { close(); }

  /// -1 once closed, which `poll` passes over.
  int number() const { return number_; }
  void close();

 private:
  int number_ = -1;
};

/// A shell command on three pipes. It and all that it starts are killed when it exits, when this
/// object goes, or when this process dies, even by SIGKILL: a guardian process sees to that.
class GuardedCommand {
 public:
  explicit GuardedCommand(const std::string& command);
  GuardedCommand(const GuardedCommand&) = delete;
  GuardedCommand& operator=(const GuardedCommand&) = delete;
  ~GuardedCommand();

  /// Our ends of its standard streams. None blocks, and writing never raises SIGPIPE.
  Descriptor& input() { return input_; }
  Descriptor& output() { return output_; }
  Descriptor& errors() { return errors_; }

  /// Its status as `waitpid` gives it, if it ends within `limit`.
  std::optional<int> wait(std::chrono::milliseconds limit);

 private:
  Descriptor input_;
  Descriptor input_reader_;  // While we hold this, the pipe cannot break.
  Descriptor output_;
  Descriptor errors_;
  Descriptor lifeline_;
  pid_t guardian_ = -1;
};

}  // namespace derail::laws::wire

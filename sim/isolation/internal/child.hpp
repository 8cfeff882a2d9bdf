#pragma once

#include <derail/sim/isolation/internal/system.hpp>
#include <derail/sim/isolation/process_laws.hpp>
#include <derail/sim/world/run.hpp>

#include <cstddef>
#include <functional>
#include <memory>
#include <new>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

// Processes for code that may crash, hang or eat memory.
namespace derail {

/// Whole messages, both ways, between a parent and its child. Signals do not interrupt it.
class Channel {
 public:
  explicit Channel(detail::Descriptor socket) : socket_(std::move(socket)) {}

  /// False if the other side has ended.
  bool send(std::string_view message) const;
  /// Waits for a message. Gives nothing once the other side has ended.
  [[nodiscard]] std::optional<std::string> receive() const;
  /// Whether receive() would answer at once. Waits for that, up to `patience` or a signal.
  [[nodiscard]] bool ready(Duration patience) const;
  /// For poll(): readable when receive() has something to say. Nothing is buffered beside it.
  [[nodiscard]] int descriptor() const { return socket_.get(); }

 private:
  detail::Descriptor socket_;
};

/// How a child ended.
struct Ending {
  enum class Kind {
    returned,  ///< Its body returned.
    failed,    ///< It crashed, hung or passed its memory limit: see `failure`.
    killed,    ///< By SIGKILL, which says nothing about the code that it ran.
  };

  Kind kind = Kind::returned;
  /// The process law that broke. `violation.actual` holds the telling part of what the child
  /// printed, and the innermost calls. The time and the node are set if the child could say them.
  std::optional<Failure> failure;
};

/// Thrown by code that needed a verdict from a child that was killed.
struct Killed : std::runtime_error {
  Killed() : runtime_error("a process was killed from outside, perhaps for want of memory") {}
};

/// A forked process. It ignores SIGINT and SIGTERM (its parent decides), dumps no core, has no
/// input, and prints to a bounded buffer. It may start processes of its own. Neither it nor they
/// outlive this object or this process. Start one only from a program's only thread.
class Child {
 public:
  /// Throws std::system_error if the machine refuses.
  explicit Child(const std::function<void(const Channel& parent)>& body);
  Child(Child&&) noexcept;
  Child& operator=(Child&&) noexcept;
  ~Child();

  [[nodiscard]] const Channel& channel() const;
  [[nodiscard]] int id() const;
  /// Roughly the longest that its Watchdog has seen a step take, among those that returned.
  [[nodiscard]] Duration longest_step() const;
  /// Roughly how long its Watchdog has seen the current step go on.
  [[nodiscard]] Duration current_step() const;
  /// Gives the end of what it has printed.
  [[nodiscard]] std::string output() const;

  /// Waits for the end; call it once, when receive() gives nothing. An exception that left the
  /// body is thrown here: InputError and Killed as themselves, and others as std::runtime_error.
  /// So is the line of a failed DERAIL_ASSERT, which is derail's own failure and breaks no law.
  Ending wait();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// Inside a Child: while one lives, a hang or runaway memory ends the process, and Child::wait
/// says so. It judges memory once more as it ends, so send results after that. Waiting on a
/// Channel is no hang. It costs a few system calls: keep it for many runs. The watching is done
/// from another process, so the child gets no signal until it is ended.
class Watchdog {
 public:
  explicit Watchdog(const Limits& limits);
  Watchdog(const Watchdog&) = delete;
  Watchdog& operator=(const Watchdog&) = delete;
  ~Watchdog();
};

/// Zeroed bytes that a parent shares with the children that it starts later, and that outlive
/// their crashes. Pages cost nothing until they are touched.
class SharedBytes {
 public:
  explicit SharedBytes(std::size_t size);
  SharedBytes(const SharedBytes&) = delete;
  SharedBytes& operator=(const SharedBytes&) = delete;
  ~SharedBytes();

  [[nodiscard]] char* data() const { return data_; }
  [[nodiscard]] std::size_t size() const { return size_; }

 private:
  char* data_;
  std::size_t size_;
};

/// One value in SharedBytes, such as the seed that a worker is running.
template <class T>
  requires std::is_trivially_destructible_v<T>
class Shared {
 public:
  T& operator*() const { return *value_; }
  T* operator->() const { return value_; }

 private:
  SharedBytes bytes_{sizeof(T)};
  T* value_ = new (bytes_.data()) T{};
};

}  // namespace derail

#pragma once

#include <derail/sim/program/tracing/internal/abi.hpp>

#include <csignal>
#include <optional>
#include <vector>

// Signals are derail's own until the moment that a handler must run. Only masks are left to the
// real kernel.
namespace derail::kernel {

class Process;
class Thread;

/// The `sigaction` of the system call, which is not the C library's.
struct SignalAction {
  static constexpr std::uint64_t by_default = 0, ignore = 1;

  std::uint64_t handler = by_default;
  std::uint64_t flags = 0;
  std::uint64_t restorer = 0;
  SignalSet mask = 0;
};

/// The signals that wait for one thread, or for any thread of a process.
class PendingSignals {
 public:
  [[nodiscard]] SignalSet set() const { return set_; }
  /// Real-time signals queue, up to a limit. The others are pending once at most.
  void add(const siginfo_t& signal);
  /// Takes the lowest of those wanted.
  std::optional<siginfo_t> take(SignalSet wanted);
  void discard(SignalSet unwanted);
  [[nodiscard]] bool has_timer(int id) const;

 private:
  std::vector<siginfo_t> queue_;
  SignalSet set_ = 0;
};

constexpr bool is_signal(int number) { return number >= 1 && number <= last_signal; }
/// Tells whether the process would do nothing about the signal.
bool is_ignored(const Process& process, int signal);
/// Drops these from what is pending for the process and its threads.
void discard_signals(Process& process, SignalSet unwanted);

/// Describes a signal. `code` is its `si_code`, and `sender` a guest's process id.
siginfo_t signal_info(int signal, int code, int sender = 0);

/// These may end the process at once, but return even if it is the caller's.
void send_signal(Process& process, const siginfo_t& signal);
void send_signal(Thread& thread, const siginfo_t& signal);
/// Sends SIGPIPE, and gives the error that goes with it.
Result broken_pipe(Thread& thread);

/// Reads a guest's set, without the two signals that nothing can block.
SignalSet blockable_signals_at(const Thread& thread, Pointer signals);
/// Blocks the signals of that set, unless it is null, for the length of the present call.
void set_mask_of_call(Thread& thread, Pointer mask);

/// Gives those of the thread and of its process, blocked or not.
SignalSet pending_signals(const Thread& thread);
/// Tells whether a signal should end the thread's wait.
bool has_deliverable_signal(const Thread& thread);
/// Takes a signal that is pending for the thread or its process.
std::optional<siginfo_t> take_signal(Thread& thread, SignalSet wanted);
/// Acts on pending signals, up to the first with a handler, and tells whether there was one.
/// `interrupted_call` is the number of a call that has just given `interrupted`.
bool deliver_signals(Thread& thread, std::optional<long> interrupted_call);
/// Acts on a signal that the thread's own instruction has raised.
void deliver_fault(Thread& thread, const siginfo_t& info);

}  // namespace derail::kernel

#pragma once

#include <derail/sim/program/kernel/internal/kernel.hpp>
#include <derail/sim/program/tracing/internal/spin.hpp>

#include <concepts>
#include <memory>
#include <optional>
#include <string>

namespace derail::detail {
struct Task;
}

namespace derail::kernel {

inline constexpr std::size_t longest_thread_name = 15;

/// A guest thread. It is a task of its node, which runs the real thread up to each system call and
/// answers that. So the code of a call may block, in a wait here or in a call of the world's disk.
/// While it does, the node may crash or the process end, and either unwinds it like an exception.
class Thread {
 public:
  /// Makes a thread, whose task first runs once the caller has blocked.
  static Thread& start(Process& process, Pid id, const Tracee& real_thread);

  Thread(Process& its_process, Pid id, const Tracee& real_thread);
  Thread(const Thread&) = delete;
  Thread& operator=(const Thread&) = delete;
  ~Thread();

  [[nodiscard]] const Memory& memory() const { return memory_; }
  /// Gives what a descriptor refers to, or throws EBADF.
  [[nodiscard]] OpenFilePtr file(int descriptor) const {
    return process.descriptors.at(descriptor).file;
  }
  /// Gives it as a T, or throws the error `otherwise`.
  template <std::derived_from<OpenFile> T>
  [[nodiscard]] std::shared_ptr<T> file_as(int descriptor, int otherwise) const {
    auto found = std::dynamic_pointer_cast<T>(file(descriptor));
    if (found == nullptr) throw CallError{otherwise};
    return found;
  }
  /// Gives the file a descriptor, which closes on exec if `flags` has O_CLOEXEC. Throws EMFILE.
  int add_file(OpenFilePtr opened, int flags) const {
    return process.descriptors.add(std::move(opened), (flags & O_CLOEXEC) != 0);
  }

  /// Blocks until `ready()` holds, which is asked at once and whenever the queue is notified.
  /// Gives 0, or -ETIMEDOUT at the deadline, or `interrupted` for a signal.
  template <std::predicate Ready>
  Result wait(WaitQueue& queue, Ready ready, Time deadline = never) {
    if (ready()) return 0;
    const Watch watch(queue, [this](Events /*events*/) { wake(); });
    return wait(ready, deadline);
  }
  /// The same, for a caller that sees to `wake` itself.
  template <std::predicate Ready>
  Result wait(Ready ready, Time deadline) {
    bool has_blocked = false;
    while (!ready()) {
      if (has_deliverable_signal(*this)) return interrupted;
      if (kernel.clock.now() >= deadline) {
        is_idle_ = !has_blocked;
        return -ETIMEDOUT;
      }
      block(deadline);
      has_blocked = true;
      idleness_ = 0;
    }
    return 0;
  }
  /// Waits on the file's own queue, but gives -EAGAIN if the file must not block.
  template <std::predicate Ready>
  Result wait_for_file(OpenFile& file, Ready ready) {
    if (file.is_nonblocking()) return ready() ? 0 : -EAGAIN;
    return wait(file.waiters(), ready);
  }
  /// Blocks until `ready()` holds, whatever signals are pending.
  template <std::predicate Ready>
  void wait_regardless(WaitQueue& queue, Ready ready) {
    while (!ready()) {
      const Watch watch(queue, [this](Events /*events*/) { wake(); });
      block();
    }
  }
  /// Blocks until `wake` or the deadline, whatever signals are pending.
  void block(Time deadline = never);
  /// Does nothing unless the thread is in `block`.
  void wake();

  /// Says that its present call has found nothing to do, so that it gives way to the others.
  void mark_idle() { is_idle_ = true; }
  /// Takes the thread out of its process. Its task ends when it next runs.
  void retire();
  [[nodiscard]] bool is_retired() const { return retired_; }
  /// Tells whether its task is the one that is running.
  [[nodiscard]] bool is_current() const;
  /// Gives the signals that it has blocked at this moment.
  [[nodiscard]] SignalSet blocked_signals() const;
  /// Gives those that it would take now, by a handler or by a call that waits for them.
  [[nodiscard]] SignalSet wanted_signals() const { return ~blocked_signals() | awaited_signals; }

  Kernel& kernel;
  Process& process;
  Pid tid;
  Tracee real;
  std::string name;
  PendingSignals pending;
  std::optional<SignalSet> mask_of_call;  ///< What a call such as ppoll blocks while it waits.
  SignalSet awaited_signals = 0;          ///< Those that its sigtimedwait would take.
  Pointer id_to_clear;                    ///< The futex that is cleared and woken as it exits.
  Pointer robust_list;
  Duration cpu_time{};

 private:
  void live();
  void take_turn();
  void sleep_until(Time time, bool is_event);
  void leave_if_ended() const;

  void run_guest();
  Stop run_to_stop();
  void answer_call();
  void handle_fault();
  void park();
  /// Lets the time of one call pass.
  void charge();
  /// Tells whether nothing else on the node could end a loop of this thread.
  [[nodiscard]] bool is_alone() const;
  void give_up_on_process(Owner::Trouble trouble);

  std::shared_ptr<Process> process_life_;
  Memory memory_;  ///< It is the process's until the thread retires.
  detail::Task* task_ = nullptr;
  bool retired_ = false;
  bool blocked_ = false;
  std::uint64_t calls_ = 0;
  bool is_idle_ = false;        ///< Its present call has found nothing to do.
  std::uint32_t idleness_ = 0;  ///< It grows while its calls achieve nothing.

  // What its last stop has left for its next turn.
  std::optional<Duration> preemption_;
  bool was_interrupted_ = false;
  std::optional<long> interrupted_call_;  ///< If it may restart.
  std::optional<siginfo_t> fault_;
  std::optional<Spin> spin_;
  Time spinning_since_{};
};

}  // namespace derail::kernel

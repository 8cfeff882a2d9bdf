#pragma once

#include <derail/sim/program/kernel/internal/kernel.hpp>

#include <concepts>
#include <memory>
#include <optional>
#include <string>

namespace derail::detail {
struct Task;
}

namespace derail::kernel {

struct Spin;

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

  [[nodiscard]] const Memory& memory() const { return process.memory(); }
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
    while (!ready()) {
      if (has_deliverable_signal(*this)) return interrupted;
      if (kernel.clock.now() >= deadline) return -ETIMEDOUT;
      block(deadline);
    }
    return 0;
  }
  /// Blocks until `wake` or the deadline, whatever signals are pending.
  void block(Time deadline = never);
  /// Does nothing unless the thread is in `block`.
  void wake();

  /// Has the thread give way to the others after its present call.
  void yield() { yields_ = true; }
  /// Takes the thread out of its process. Its task ends when it next runs.
  void retire();
  /// Gives the signals that it has blocked at this moment.
  [[nodiscard]] SignalSet blocked_signals() const;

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
  void run_guest();
  Stop resume(Duration patience);
  void answer_call();
  bool emulate_instruction();
  void park(const Spin& spin);
  void charge(bool idle);
  void sleep_until(Time time, bool is_event);
  void leave_if_retired() const;

  std::shared_ptr<Process> process_life_;
  detail::Task* task_ = nullptr;
  bool retired_ = false;
  bool blocked_ = false;
  bool yields_ = false;
  std::uint32_t idle_calls_ = 0;  ///< How many calls in a row have found nothing to do.
  std::optional<long> interrupted_call_;
};

}  // namespace derail::kernel

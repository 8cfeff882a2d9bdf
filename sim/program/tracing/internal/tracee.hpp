#pragma once

#include <derail/sim/engine/time.hpp>
#include <derail/sim/program/tracing/internal/host.hpp>
#include <derail/sim/program/tracing/internal/memory.hpp>

#include <sys/ptrace.h>
#include <sys/user.h>

#include <csignal>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

// Real processes and threads under ptrace. All are stopped, except inside the functions here.
namespace derail::kernel {

/// A real file that a guest can map or execute: one of the host's, or a memfd.
using RealFile = std::shared_ptr<const detail::Descriptor>;

/// The user and group of every guest.
inline constexpr unsigned guest_user = 1000;
/// The size of every first thread's stack, which decides where everything else is mapped.
inline constexpr std::uint64_t stack_limit = 8 << 20;

/// What exec loads, and what it puts on the new stack.
struct Image {
  RealFile file;     ///< An ELF executable.
  std::string name;  ///< The path that the guest gave.
  std::vector<std::string> arguments, environment;
  std::array<char, 16> random_bytes{};
};

/// Where exec finds the arguments and the environment of an image.
struct StagedImage {
  Pointer empty_path, arguments, environment;
};
/// Lays them out in the scratch memory, which the caller of exec sees at `scratch`. Throws E2BIG if
/// they do not fit.
StagedImage stage_image(const Image& image, SharedPage& page, Pointer scratch);

/// A real process. Whatever the guest believes, it is derail's own child. Its destructor kills it.
class TracedProcess {
 public:
  TracedProcess(Host& its_host, pid_t real_pid, pid_t real_group)
      : host(its_host), pid(real_pid), group(real_group), memory(real_pid), tids_{real_pid} {}
  TracedProcess(const TracedProcess&) = delete;
  TracedProcess& operator=(const TracedProcess&) = delete;
  ~TracedProcess() { kill(); }

  /// Kills and reaps all its threads.
  void kill();
  /// Leaves the process to whoever has its id.
  void disown() { tids_.clear(); }
  [[nodiscard]] bool is_alive() const { return !tids_.empty(); }

  struct Footprint {
    std::uint64_t own = 0, shared = 0;
  };
  /// Gives its resident bytes.
  [[nodiscard]] Footprint footprint() const;
  /// Gives the real time for which its threads have run.
  [[nodiscard]] Duration cpu_time() const;

  Host& host;
  const pid_t pid;
  const pid_t group;  ///< All real processes of one life of a node are in one process group.
  Memory memory;

 private:
  friend class Tracee;

  std::vector<pid_t> tids_;  ///< Those that are still to be reaped, the leader first.
  Pointer stub_ = guest_code;
  std::optional<std::weak_ptr<const detail::Descriptor>> loan_;  ///< What `loan_descriptor` is.
};

/// Why a thread has stopped.
enum class Stop : std::uint8_t {
  call,      ///< It asks for a system call.
  returned,  ///< A call has returned. Only `resume(true)` stops there.
  fault,     ///< Its own instruction has raised a signal.
  overdue,   ///< It has run for a while without a call.
};

/// Thrown when a real process has died of this signal without stopping first.
struct Vanished {
  int signal;
};

/// A real thread.
class Tracee {
 public:
  Tracee(TracedProcess& process, pid_t real_tid) : process_(&process), tid_(real_tid) {}

  [[nodiscard]] pid_t tid() const { return tid_; }
  [[nodiscard]] TracedProcess& process() const { return *process_; }

  /// The registers as the guest sees them, whatever derail has made it do meanwhile.
  [[nodiscard]] const user_regs_struct& registers() const { return registers_; }
  user_regs_struct& change_registers();
  [[nodiscard]] long call_number() const { return static_cast<long>(registers_.orig_rax); }
  [[nodiscard]] Arguments call_arguments() const;
  /// Ends the call at which it has stopped. The real kernel skips it.
  void answer(Result result);
  /// Makes it ask for that call again when it next runs.
  void repeat_call(long number);

  /// Runs the guest's code. It is stopped as overdue after about `patience` of CPU time.
  /// `before_writable` is called with each range of memory that the guest is about to make
  /// writable.
  Stop resume(bool stop_at_returns, Duration patience,
              const std::function<void(Pointer begin, Pointer end)>& before_writable);
  /// Runs one instruction, and gives false if that faults. It then faults again when resumed.
  bool step();
  [[nodiscard]] siginfo_t fault() const;
  [[nodiscard]] user_fpregs_struct vector_registers() const;
  [[nodiscard]] SignalSet signal_mask() const;
  void set_signal_mask(SignalSet mask) const;
  /// Sets the real registers to the guest's, for a debugger or an unwinder to read.
  void flush_registers();

  // These make the real kernel do something in the guest's name.

  Result call(long number, const Arguments& arguments = {});
  /// Copies a value to where the guest can read it, until the next use of the scratch memory.
  template <class T>
  Pointer stage(const T& value, std::size_t offset = 0) const {
    return stage_bytes(&value, sizeof value, offset);
  }
  Pointer stage_bytes(const void* bytes, std::size_t size, std::size_t offset) const;
  /// Has the thread enter its handler of that signal when it next runs, with `mask` and the
  /// handler's own signals blocked. Its present mask returns when the handler does.
  void enter_handler(const siginfo_t& signal, SignalSet mask);
  /// Does `mmap` with that file in place of the descriptor argument.
  Result map_file(const RealFile& file, Arguments arguments);
  /// Gives the real id of a new thread or process, or an error. `adopt` must follow.
  Result clone(std::uint64_t flags, Pointer stack, Pointer thread_storage);
  /// Takes over what `parent` has just cloned, which returns 0 from the same call.
  void adopt(const Tracee& parent, Pointer stack);
  /// Replaces the program, and ends all other threads. `begin_program` must follow a success.
  Result exec(const Image& image);
  /// Prepares a program that has just been loaded, before its first instruction. Only the first
  /// process of a node needs a filter, as the others inherit it.
  void begin_program(const Image& image, std::string_view filter = {});
  /// Ends this thread. A leader stays, stopped, since the process is known by its id.
  void exit();
  /// Lets go of the thread, stopped, for a debugger to attach. It cannot be resumed afterwards.
  void detach();

 private:
  void begin_call(long number, const Arguments& arguments);
  Result finish_call();
  void lend(const RealFile& file);
  void patch(const Patch& patch) const;
  void trap_hardware_randomness(const RealFile& file, const Mapping& mapping) const;
  void fetch_registers();
  void proceed(__ptrace_request how);
  int wait(bool for_whole_group = false);
  std::optional<Stop> stop_of(int status);

  TracedProcess* process_;
  pid_t tid_;
  user_regs_struct registers_{};
  bool registers_changed_ = false;
  bool at_call_ = false;  ///< It is at a seccomp stop, where the call can still be replaced.
  int signal_to_deliver_ = 0;
};

}  // namespace derail::kernel

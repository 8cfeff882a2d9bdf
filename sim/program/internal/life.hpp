#pragma once

#include <derail/sim/backtrace/internal/backtrace.hpp>
#include <derail/sim/program/internal/hooks.hpp>
#include <derail/sim/program/internal/output.hpp>
#include <derail/sim/program/internal/programs.hpp>
#include <derail/sim/program/internal/streams.hpp>
#include <derail/sim/world/nodes/sync.hpp>

#include <map>
#include <memory>
#include <optional>

namespace derail::detail {

/// One life of a program's node, from its start to its crash or exit. It owns the kernel, reads
/// what the program prints, and judges how its processes end.
class Life final : public kernel::Owner, public Console {
 public:
  /// A longer line of output becomes several notes.
  static constexpr std::size_t longest_note = 64 << 10;
  /// The same goes for a reply to a driver, and for an assertion.
  static constexpr std::size_t longest_reply = 16 << 20;
  /// Only so many lines or bytes of a node's output in one run become notes.
  static constexpr std::uint64_t most_noted_lines = 100'000, most_noted_bytes = 16 << 20;
  /// A node that prints more than this in one run breaks a law.
  static constexpr std::uint64_t most_printed_bytes = 256 << 20;

  Life(Programs& programs, ProgramNode& program);
  Life(const Life&) = delete;
  Life& operator=(const Life&) = delete;
  ~Life() override;

  /// Breaks a law. The innermost calls and the last lines printed are added to what happened.
  void report(std::string_view law, Violation violation, const std::vector<Frame>& frames);
  /// Gives the calls of the oldest thread of the newest process, where a stuck script waits.
  std::vector<Frame> main_frames();
  /// Gives the calls of the thread whose turn it is, if one of this node's.
  std::vector<Frame> running_frames();
  /// Lets go of the process that is running, or else of the first. Gives
  /// nothing if no process lives. The run cannot go on afterwards.
  std::optional<ReleasedProcess> release_for_debugger();

  /// These two are for a driver, which begins once the program has been started.
  kernel::Kernel& kernel() { return *kernel_; }
  [[nodiscard]] const kernel::Command& command() const { return command_; }

  void write_line(std::string_view line) override;
  std::optional<std::string> read_line(Duration timeout) override;

  void ended(int status) override;
  void dying(kernel::Process& process, kernel::Thread* thread, int signal) override;
  void troubled(kernel::Thread& thread, Trouble trouble) override;
  void lacks(std::string_view feature) override;

 private:
  struct Stream {
    std::string_view name;
    LineBuffer lines;
  };

  [[nodiscard]] kernel::Thread* running_thread() const;
  void live();
  kernel::Result start_kernel();
  void exit(std::string how, bool succeeded);

  /// Gives false if the node has printed too much, which has broken a law.
  bool count_printed(kernel::Thread& thread, std::string_view bytes);
  void print(Stream& stream, kernel::Thread& thread, std::string_view bytes);
  void take_lines(Stream& stream, kernel::Thread* writer);
  void take_unended_lines();
  void take_assertions(kernel::Thread& thread, std::string_view bytes);
  void note(std::string_view subject, std::string_view text);

  Programs& programs_;
  ProgramNode& program_;
  Simulation& sim_;
  Stream output_{"stdout", LineBuffer(longest_note)}, errors_{"stderr", LineBuffer(longest_note)};
  LineBuffer replies_{longest_reply};
  std::map<kernel::Pid, LineBuffer> assertion_lines_;
  LastLines last_lines_;
  Signal replied_;
  std::shared_ptr<InputStream> input_;
  kernel::Command command_;
  std::optional<kernel::Kernel> kernel_;  ///< It is last, so that it ends first.
};

}  // namespace derail::detail

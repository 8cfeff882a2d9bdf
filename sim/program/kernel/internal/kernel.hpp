#pragma once

#include <derail/sim/engine/dice.hpp>
#include <derail/sim/program/kernel/internal/clock.hpp>
#include <derail/sim/program/kernel/internal/process.hpp>
#include <derail/sim/world/network/internal/socket_address.hpp>

#include <array>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace derail {
class World;
}
namespace derail::detail {
class Scheduler;
}

namespace derail::kernel {

class FileSystem;
class Futexes;
class HostFiles;
class Snapshot;
class SocketTable;

/// A node can have this many threads and unreaped processes together. Past it, clone gives EAGAIN.
inline constexpr std::size_t most_threads = 1000;
/// A process can raise its limit of open descriptors to this.
inline constexpr std::size_t most_descriptors = 65'536;
/// A node's processes can hold this much resident memory together.
inline constexpr std::uint64_t most_memory = std::uint64_t{2} << 30;
/// A spin that has lasted for this much virtual time is a hang, once the world has healed.
inline constexpr Duration longest_spin = 10s;

/// What every guest is told of its machine.
inline constexpr int guest_cores = 2;
inline constexpr std::uint64_t guest_memory = std::uint64_t{8} << 30;
inline constexpr std::string_view guest_release = "6.1.0";

using detail::ip_of;

/// What the kernels of one run share. It must outlive them.
struct Platform {
  explicit Platform(World& its_world) : world(its_world) {}

  World& world;
  Host::Use use_of_host;
  Host& host = use_of_host.host;
  /// A thread can compute for this much real time between two system calls.
  Duration longest_computation = 10s;
  std::shared_ptr<HostFiles> host_files;  ///< The first file system makes it.
};

/// Whoever runs a kernel. Its functions are called from the node's tasks and timers, and may break
/// a law or restart the node. A thread that is passed is stopped, and its real registers are the
/// guest's, so its stack can be unwound.
class Owner {
 public:
  enum class Trouble : std::uint8_t {
    hang,       ///< The thread loops, and nothing can end that.
    busy_wait,  ///< It loops, perhaps for another thread, and counts, so it cannot be preempted.
    memory,     ///< The node has passed `most_memory`.
  };

  virtual ~Owner() = default;

  /// The first process has ended, with a status as `wait` gives it. The others still live.
  virtual void ended(int status) = 0;
  /// A process is about to die of a signal other than SIGKILL. The thread is null if the real
  /// kernel has already taken it, as it does when a handler cannot be entered.
  virtual void dying(Process& process, Thread* thread, int signal) = 0;
  /// The run cannot go on. If this returns, the process is killed.
  virtual void troubled(Thread& thread, Trouble trouble) = 0;
  /// A guest has asked for something that derail lacks, such as "io_uring_setup".
  virtual void lacks(std::string_view feature) = 0;
};

/// What a node's file system shows besides the usual.
struct Mounts {
  /// Folders of the host that stay visible even under /tmp.
  std::vector<std::string> visible_folders;
  /// Paths at which `open` gives one of the owner's files, with any flags.
  std::map<std::string, OpenFilePtr> devices;
};

/// The first process of a node.
struct Command {
  std::string path;  ///< As the guest would give it to exec.
  std::vector<std::string> arguments, environment;
  std::array<OpenFilePtr, 3> streams;  ///< Standard input, output and error.
};

/// The operating system of one life of a node. Its destructor kills all the node's processes.
class Kernel {
 public:
  /// Must be called as code of the node, as must `start`.
  Kernel(Platform& its_platform, Node& self, Owner& its_owner, const Mounts& mounts);
  Kernel(const Kernel&) = delete;
  Kernel& operator=(const Kernel&) = delete;
  ~Kernel();

  /// Starts the first process, and gives 0 or the error of its exec. Throws InputError, saying what
  /// to do, if this machine cannot trace programs.
  Result start(const Command& command);
  /// Starts it as a copy of a process that has run the same command.
  void start(const Command& command, Snapshot& snapshot);

  /// Fills the bytes from the node's random stream.
  void fill_randomly(void* bytes, std::size_t size);
  /// Adds what a guest has said to the run's digest.
  void observe(std::string_view bytes);
  /// Gives a number that no other pipe or socket of this life has as its inode.
  std::uint64_t new_inode() { return ++last_inode_; }

  /// Gives null for an id that is not in use. A process that has ended keeps its id until reaped.
  [[nodiscard]] Process* find_process(Pid id) const;
  [[nodiscard]] Thread* find_thread(Pid id) const;
  [[nodiscard]] std::size_t thread_count() const;
  Pid new_id() { return Pid(++last_id_); }
  Process& add_process(std::unique_ptr<TracedProcess> real);
  /// Tells whether the node has passed `most_memory`. It looks only every so often in real time.
  bool is_out_of_memory();
  /// Decides whether a thread is preempted after its nth call, and gives for how long.
  std::optional<Duration> preemption(Pid thread, std::uint64_t call);

  Platform& platform;
  detail::Process& node;
  detail::RunState& run;
  detail::Scheduler& scheduler;
  Owner& owner;
  Clock clock;
  /// The file system sets this once a fault has made a disk call fail.
  bool met_disk_error = false;
  /// A socket sets this when it listens.
  bool has_listened = false;

  /// If this is set, it is called before each system call is answered.
  std::function<void(Thread&)> before_call;

  WaitQueue progress;      ///< A thread has run, so one that spins may be able to go on.
  WaitQueue signals_sent;  ///< For signalfd.
  std::unique_ptr<Futexes> futexes;
  std::unique_ptr<FileSystem> files;
  std::unique_ptr<SocketTable> sockets;
  std::map<Pid, std::shared_ptr<Process>> processes;
  Process* first_process = nullptr;

 private:
  /// How the threads of this life interleave. It all follows from one decision.
  struct Schedule {
    std::uint64_t key = 0;
    Rate preemptions;
    Duration longest_delay{};
  };

  void set_up_first_process(Process& process, const Command& command);
  Schedule decide_schedule();

  std::optional<Schedule> schedule_;
  int last_id_ = 99;
  std::uint64_t last_inode_ = 1000;
  Duration memory_checked_at_{};
};

}  // namespace derail::kernel

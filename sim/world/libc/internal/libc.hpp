#pragma once

#include <derail/sim/world/libc/escape.hpp>
#include <derail/sim/world/libc/internal/interpose.hpp>
#include <derail/sim/world/libc/internal/waits.hpp>
#include <derail/sim/world/nodes/internal/scheduler.hpp>

#include <sys/single_threaded.h>

#include <bitset>
#include <cerrno>
#include <cstdlib>
#include <ctime>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <unordered_set>
#include <utility>

namespace derail::detail {

/// The C library as the nodes of one run see it. The files named *_calls.cpp interpose on the real
/// one, and come here when a node's code calls them. All the state of a node's locks and generators
/// is here, so none outlives its run.
class Libc {
 public:
  Libc(RunState& run, Scheduler& scheduler);
  Libc(const Libc&) = delete;
  Libc& operator=(const Libc&) = delete;
  ~Libc();

  /// Gives null unless this thread is in a run.
  static Libc* of_run() { return running_; }
  /// Gives null unless this thread is running a node's code, which includes the destructors that a
  /// crash runs, but not the kernel of a program. The other functions below are for such code only,
  /// unless they say otherwise.
  static Libc* of_node() {
    const Process* const node = running_ != nullptr ? running_->scheduler_.acting() : nullptr;
    return node != nullptr && !node->runs_program ? running_ : nullptr;
  }

  /// Marks code that runs on a node's stack but is not the node's, such as an observer. Its calls
  /// reach the real library, and leave the node's errno alone. It must not block.
  class Outside {
   public:
    Outside() = default;
    Outside(const Outside&) = delete;
    Outside& operator=(const Outside&) = delete;
    ~Outside() {
      running_ = inside_;
      errno = error_;
    }

   private:
    Libc* inside_ = std::exchange(running_, nullptr);
    int error_ = errno;
  };

  /// This is for the copy that an allowed fork makes, which is a real process.
  static void leave_for_good() { running_ = nullptr; }
  /// Says that no node may close this descriptor, over which the process reports to its parent.
  static void protect(int descriptor) { protected_descriptor_ = descriptor; }
  static bool is_protected(int descriptor) {
    return descriptor >= 0 && descriptor == protected_descriptor_;
  }

  // Escapes.

  void allow(Escape escape) { allowed_.set(place(escape)); }
  [[nodiscard]] bool allows(Escape escape) const { return allowed_[place(escape)]; }

  /// A violation is passed as a function, so that no frame that may be dropped owns its texts.
  using Wording = std::function<Violation()>;
  /// Ends the run, and gives the violation's `actual`, to which it has added the caller. It does
  /// nothing for halted code.
  std::string record(std::string_view law, const Wording& wording, const LibcCall& call);
  /// Does the same, and stops the node's code. It returns only to code that was already halted or
  /// is inside a NoUnwinding scope.
  void fail(std::string_view law, const auto& wording, const LibcCall& call) {
    if (halted()) return;
    record(law, std::cref(wording), call);
    // The frames of a C library have no destructors.
    scheduler_.unwinding().unwinder.excuse_leaks();
    scheduler_.interrupt();
    if (scheduler_.unwinding().forbidden == 0) scheduler_.drop_frames();
  }

  // Time.

  [[nodiscard]] Duration read_clock(clockid_t clock);
  /// Gives how long it is until that clock shows `deadline`, and at least zero.
  [[nodiscard]] Duration until(clockid_t clock, const timespec& deadline);
  void sleep(Duration duration);
  void yield();
  /// Moves the node's clocks on for a wait that could not block. True time then catches up.
  void pass_time(Duration duration);

  // Blocking.

  /// Whether the node has crashed or the run has ended.
  [[nodiscard]] bool halted() const { return scheduler_.halted(); }
  /// Blocks the running task until it is woken, or for `timeout` unless that is Duration::max().
  /// It never unwinds, because the caller may hold that this call cannot throw.
  void block(Duration timeout, std::string_view waits_for);
  /// This is for a world that allows threads. It calls `wait` with a deadline by the real monotonic
  /// clock, and gives its error number. If that is ETIMEDOUT, the node's clocks show it.
  int wait_really(Duration timeout, const std::function<int(const timespec&)>& wait);
  /// Ends halted code that has nothing to wait for and cannot go on. It is unwound if that is
  /// possible, and otherwise its frames are dropped.
  [[noreturn]] void stop();

  /// With no other thread to keep out, taking a real lock would only cost time.
  [[nodiscard]] bool needs_real_locks() const {
    return __libc_single_threaded == 0 || allows(Escape::thread);
  }

  Waits waits;

  // Entropy.

  /// The generators of one life of a node. The last two are made when they are first seeded.
  struct Generators {
    std::optional<Dice> entropy;
    std::optional<random_data> random;
    alignas(std::int32_t) std::array<char, 128> random_state{};
    std::optional<drand48_data> rand48;
  };
  Generators& generators() { return life().generators; }
  std::uint64_t random_bits();
  void fill_randomly(void* bytes, std::size_t size);

  // Memory from node_heap.

  void own(void* block) { heaps_[scheduler_.acting()->index].insert(block); }
  /// Tells whether any node owned the block. Code outside the nodes may call this too.
  bool disown(void* block);

 private:
  /// What a crash makes a node forget.
  struct Life {
    Generators generators;
    Time busy_until{};
    int halted_waits = 0;
  };

  Life& life() { return lives_[scheduler_.acting()->index]; }
  Time own_now() { return std::max(run_.now, life().busy_until); }
  void count_halted_wait();
  void free_heap(const Process& node);

  static constinit inline thread_local Libc* running_ = nullptr;
  static inline int protected_descriptor_ = -1;

  RunState& run_;
  Scheduler& scheduler_;
  Libc* outer_;
  std::bitset<8> allowed_;
  std::map<std::uint16_t, Life> lives_;
  std::map<std::uint16_t, std::unordered_set<void*>> heaps_;
  bool runs_destructors_ = false;  ///< Those of a node that is being killed.
  std::uint64_t yielding_step_ = 0;
  int yields_ = 0;  ///< Those of that step.
};

/// Gives the name under which a user knows the function: `open` for `derail___open64_2`.
std::string plain_name(const LibcCall& call);

/// Gives Duration::max() for a time that no run can reach.
Duration duration_of(const timespec& time);
timespec timespec_of(Duration duration);

/// Sets errno, and gives what most calls give when they fail.
inline int failed_with(int error) {
  errno = error;
  return -1;
}

}  // namespace derail::detail

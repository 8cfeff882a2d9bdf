#include <derail/sim/program/tracing/internal/instructions.hpp>
#include <derail/sim/program/tracing/internal/spin.hpp>

#include <algorithm>
#include <bit>
#include <cstring>
#include <map>

namespace derail::kernel {
namespace {

using State = std::array<std::uint64_t, sizeof(user_regs_struct) / 8>;

State state_of(const Tracee& thread) {
  user_regs_struct registers = thread.registers();
  registers.orig_rax = 0;
  registers.eflags &= arithmetic_flags;
  return std::bit_cast<State>(registers);
}

/// Steps a thread, and leaves no mark of that in it.
class Stepper {
 public:
  explicit Stepper(Tracee& thread) : thread_(thread), mask_(thread.signal_mask()) {}
  Stepper(const Stepper&) = delete;
  Stepper& operator=(const Stepper&) = delete;
  // The real kernel unblocks SIGTRAP to report a step.
  ~Stepper() {
    if ((mask_ & signal_bit(SIGTRAP)) == 0) return;
    thread_.set_signal_mask(thread_.signal_mask() | signal_bit(SIGTRAP));
  }

  /// Gives false, with the instruction not done, if it is one that no spin can hold.
  bool step(bool notes_stores = false) {
    const auto stores = stores_of_next_instruction(thread_);
    if (!stores) return false;
    for (const Store& store : *stores) {
      if (notes_stores) before_.emplace_back(store.start, contents(store));
    }
    return thread_.step();
  }

  /// Tells whether each byte that a noted store reached holds what it did before the first.
  [[nodiscard]] bool memory_is_unchanged() const {
    std::map<Pointer, char> first_seen;
    return std::ranges::all_of(before_, [&](const auto& noted) {
      const auto& [start, old_bytes] = noted;
      const std::string now = contents({start, old_bytes.size()});
      for (std::size_t place = 0; place < now.size(); ++place) {
        if (first_seen.emplace(start + place, old_bytes[place]).first->second != now[place]) {
          return false;
        }
      }
      return true;
    });
  }

 private:
  [[nodiscard]] std::string contents(const Store& store) const {
    std::string bytes(store.size, '\0');
    thread_.process().memory.read_some(store.start, bytes.data(), bytes.size());
    return bytes;
  }

  Tracee& thread_;
  SignalSet mask_;
  std::vector<std::pair<Pointer, std::string>> before_;
};

}  // namespace

std::optional<Spin> find_spin(Tracee& thread, std::size_t most_instructions) {
  Stepper stepper(thread);
  std::vector<State> round;
  do {
    round.push_back(state_of(thread));
    if (round.size() > most_instructions || !stepper.step()) return std::nullopt;
  } while (state_of(thread) != round.front());

  // If the least state came twice, where the thread stops would depend on where it began.
  const auto least = std::ranges::min_element(round);
  if (std::ranges::count(round, *least) > 1) return std::nullopt;
  for (auto state = round.begin(); state != least; ++state) {
    if (!stepper.step()) return std::nullopt;
  }
  const Spin spin{round.size()};
  return state_of(thread) == *least && still_spins(thread, spin) ? std::optional(spin)
                                                                 : std::nullopt;
}

bool still_spins(Tracee& thread, const Spin& spin) {
  Stepper stepper(thread);
  const State state = state_of(thread);
  const user_fpregs_struct vectors = thread.vector_registers();
  for (std::size_t done = 0; done < spin.instructions; ++done) {
    if (!stepper.step(true)) return false;
  }
  const user_fpregs_struct later = thread.vector_registers();
  return state_of(thread) == state && stepper.memory_is_unchanged() &&
         std::memcmp(vectors.st_space, later.st_space, sizeof later.st_space) == 0 &&
         std::memcmp(vectors.xmm_space, later.xmm_space, sizeof later.xmm_space) == 0;
}

}  // namespace derail::kernel

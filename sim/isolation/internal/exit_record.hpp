#pragma once

#include <derail/sim/backtrace/internal/backtrace.hpp>
#include <derail/sim/engine/internal/pulse.hpp>
#include <derail/sim/isolation/internal/child.hpp>

#include <algorithm>
#include <array>
#include <atomic>
#include <csignal>
#include <string_view>

namespace derail::detail {

/// A text of bounded length, for shared memory.
template <std::size_t Capacity>
class FixedText {
 public:
  void assign(std::string_view text) { size_ = text.copy(letters_.data(), Capacity); }

  /// Keeps the end if the whole does not fit.
  void append(std::string_view text) {
    text.remove_prefix(text.size() - std::min(text.size(), Capacity));
    const std::size_t kept = std::min(view().size(), Capacity - text.size());
    std::char_traits<char>::move(letters_.data(), letters_.data() + view().size() - kept, kept);
    size_ = kept + text.copy(letters_.data() + kept, text.size());
  }

  /// It stays in bounds even if the code under test has written over it.
  [[nodiscard]] std::string_view view() const {
    return {letters_.data(), std::min(size_, Capacity)};
  }

 private:
  std::array<char, Capacity> letters_{};
  std::size_t size_ = 0;
};

/// What a child, its guardian and its parent share: how the child is doing, and why it ended.
struct ExitRecord {
  enum class Reason {
    none,
    returned,
    bad_input,
    child_killed,
    exception,
    exited,
    signal,
    stack_overflow,
    closed_descriptors,
    hang,
    memory,
    sanitizer
  };

  /// Only the first reason counts, whether the child or its guardian gives it.
  bool give_reason(Reason given) {
    Reason none = Reason::none;
    return reason.compare_exchange_strong(none, given);
  }

  std::atomic<Reason> reason = Reason::none;
  int signal = 0;
  /// An exception's message, a sanitizer's word, or what the last step wrote to standard error.
  FixedText<4096> text;
  Time time{};
  FixedText<256> node;
  Backtrace backtrace;

  Pulse::Counts counts;
  std::atomic<bool> watched = false;  ///< Whether a Watchdog is alive.
  Limits limits;                      ///< Those of the latest Watchdog.
  std::atomic<std::uint64_t> allowed_peak_memory = 0;
  Duration longest_step{}, current_step{};
};

/// The guardian sends this when it has given a reason, and the child records where it is and ends.
inline constexpr int stop_signal = SIGXCPU;

// These are for the child.

/// From now on `record` says why and where this process ended, as far as the process can know.
void keep_exit_record(ExitRecord& record);
/// Gives null in a process that is no Child.
ExitRecord* own_exit_record();
[[noreturn]] void end_child(ExitRecord::Reason reason, std::string_view text = "");
/// Records where this process is and ends it, if it is a Child.
void end_if_child(ExitRecord::Reason reason);
/// A sanitizer's report takes far longer than a run. This keeps only its cause.
void skip_sanitizer_reports();
/// Memory that derail took to observe a run does not count against the run's limit.
void excuse_memory(std::size_t bytes);

// This is for the parent.

/// `status` is waitpid's, and `output` is the end of what the child printed.
Ending read_ending(const ExitRecord& record, int status, std::string_view output);

}  // namespace derail::detail

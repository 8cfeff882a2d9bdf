#pragma once

#include <derail/sim/isolation/internal/child.hpp>

#include <array>
#include <string_view>

// What a child leaves for its parent, and what the parent makes of it.
namespace derail::detail {

/// Lies in shared memory.
struct LastWords {
  enum class Reason {
    none,
    returned,
    bad_input,
    child_killed,
    exception,
    exited,
    hang,
    memory,
    sanitizer
  };

  Reason reason = Reason::none;
  std::array<char, 4096> text{};
  Limits limits;  ///< Of the latest Watchdog.
  Duration longest_step{};
};

// In the child.

/// From now on `words` says why this process ended, where the process itself can know.
void keep_last_words(LastWords& words);
[[noreturn]] void end_child(LastWords::Reason reason, std::string_view text = "");
/// A sanitizer's report takes far longer than a run. This keeps only its cause.
void skip_sanitizer_reports();
/// Memory that derail took to observe a run does not count against the run's limit.
void excuse_memory(std::size_t bytes);

/// While one lives, the Watchdog sees no hang.
class Waiting {
 public:
  Waiting();
  Waiting(const Waiting&) = delete;
  Waiting& operator=(const Waiting&) = delete;
  ~Waiting();
};

// In the parent.

/// `status` is waitpid's, and `output` the end of what the child printed.
Ending read_ending(const LastWords& words, int status, std::string_view output);

}  // namespace derail::detail

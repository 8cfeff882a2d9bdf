#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace derail::detail {

/// The innermost calls on a stack, as addresses. It is plain data, so that a process can leave one
/// in shared memory for its parent, whose code lies at the same addresses.
struct Backtrace {
  /// Replaces the contents with the calls that led here. If `from` is given, they begin at the call
  /// with that return address. It is safe in a signal handler, and if a corrupt stack crashes it,
  /// the calls found until then remain.
  void capture(const void* from = nullptr);

  std::array<std::uintptr_t, 96> addresses{};
  std::size_t size = 0;
};

/// One call in the code under test.
struct Frame {
  std::string function;  ///< It is empty if the program has been stripped of its symbols.
  std::string place;     ///< A file and line, or else a shared library, or else nothing.
};

/// A list of frames is no longer than this.
inline constexpr std::size_t most_frames = 24;

/// Gives what follows the last slash.
std::string_view file_name(std::string_view path);
/// Tells whether a shared library of this name is the C or C++ runtime's, or a test framework's.
bool is_runtime_library(std::string_view name);

/// Names the calls, innermost first. It leaves out those of derail, GoogleTest and the standard
/// libraries, and lists a function that calls itself once. The first use reads the program's
/// symbols, which can take a second.
std::vector<Frame> frames_of(const Backtrace& backtrace);

/// Gives one line for each frame, such as "Ledger::add (ledger.cpp:12)".
std::vector<std::string> lines_of(std::span<const Frame> frames);

/// Gives the first few frames as the end of a sentence, such as ", in add, called from main", or
/// nothing if there are none.
std::string where(std::span<const Frame> frames);

}  // namespace derail::detail

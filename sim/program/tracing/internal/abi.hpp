#pragma once

#include <array>
#include <compare>
#include <cstdint>

// The values that cross between a program and its kernel. A program under test is called a guest.
namespace derail::kernel {

/// An address in a guest's memory.
struct Pointer {
  std::uint64_t address = 0;

  explicit operator bool() const { return address != 0; }
  Pointer operator+(std::uint64_t bytes) const { return {address + bytes}; }
  auto operator<=>(const Pointer&) const = default;
};

using Arguments = std::array<std::uint64_t, 6>;

/// What a system call gives its caller: a value, or a negated error number.
using Result = std::int64_t;

/// Ends the system call that is being answered with this error number. Throwing is slow, so errors
/// that programs meet in their ordinary work, such as EAGAIN and ENOENT, are returned instead.
struct CallError {
  int number;
};

/// Some of the signals 1 to 64, as Linux lays them out.
using SignalSet = std::uint64_t;
inline constexpr int last_signal = 64;
constexpr SignalSet signal_bit(int signal) { return SignalSet{1} << (signal - 1); }

inline constexpr std::uint64_t page_size = 4096;

}  // namespace derail::kernel

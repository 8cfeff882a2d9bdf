#pragma once

#include <bit>
#include <cstdint>
#include <string_view>

// Hashes of our own, because the standard library's differ between implementations.
namespace derail {

/// The finaliser of SplitMix64: every input bit reaches every output bit.
constexpr std::uint64_t scramble(std::uint64_t x) {
  x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
  x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
  return x ^ (x >> 31);
}

constexpr std::uint64_t combine(std::uint64_t first, std::uint64_t second) {
  return scramble(first * 0x9e3779b97f4a7c15 + second);
}

constexpr char lower_case(char c) {
  return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
}

inline constexpr int name_length_shift = 48;

/// Ignores ASCII letter case, so that a name typed into a case file finds its stream.
/// The top bits hold the name's length, which lets a Label fit in two registers.
constexpr std::uint64_t hash_name(std::string_view name) {
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const char c : name) {
    hash = (hash ^ static_cast<unsigned char>(lower_case(c))) * 0x100000001b3;
  }
  return scramble(hash) >> (64 - name_length_shift) | name.size() << name_length_shift;
}

/// A running fingerprint of a run. Two runs with one digest did the same things in one order.
class Digest {
 public:
  constexpr void add(std::uint64_t word) {
    state_ = std::rotl((state_ ^ word) * 0x9e3779b97f4a7c15, 29);
  }
  [[nodiscard]] constexpr std::uint64_t value() const { return scramble(state_); }

 private:
  std::uint64_t state_ = 0x243f6a8885a308d3;
};

}  // namespace derail

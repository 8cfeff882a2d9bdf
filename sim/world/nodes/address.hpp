#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>

namespace derail {

inline constexpr std::size_t most_nodes = 1024;

/// Where messages for a node go. It stays the same across the node's restarts.
class Address {
 public:
  explicit constexpr Address(std::size_t index) : index_(static_cast<std::uint16_t>(index)) {}

  /// Nodes are numbered from 0 in the order in which the world first heard of them.
  [[nodiscard]] constexpr std::size_t index() const { return index_; }

  auto operator<=>(const Address&) const = default;

 private:
  std::uint16_t index_;
};

}  // namespace derail

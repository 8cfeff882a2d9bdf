#pragma once

#include <derail/sim/world/network/topology.hpp>

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

namespace derail::detail {

/// A topology, and the fixed shortest path that each message takes through it.
class Routes {
 public:
  Routes(std::size_t nodes, Topology shape);
  Routes(std::size_t nodes, std::span<const Link> links);
  Routes(Routes&&) noexcept;
  Routes& operator=(Routes&&) noexcept;
  ~Routes();

  [[nodiscard]] bool is_mesh() const { return graph_ == nullptr; }
  /// The nodes that the first cannot reach. Only for routes made from links.
  [[nodiscard]] std::vector<Address> cut_off() const;
  [[nodiscard]] std::vector<Address> neighbours(Address node) const;

  struct Way {
    std::uint16_t next;  ///< The node after this one.
    std::uint16_t hops;
  };
  /// For each node, its way to `to`. Not for a mesh.
  const std::vector<Way>& ways_to(std::size_t to) {
    if (ways_[to].empty()) find_ways(to);
    return ways_[to];
  }

  /// Every node, by its distance from `first`. Not for a mesh.
  [[nodiscard]] std::vector<Address> nearest_first(Address first) const;

 private:
  struct Graph;

  void find_ways(std::size_t to);

  std::size_t nodes_;
  std::unique_ptr<Graph> graph_;
  std::vector<std::vector<Way>> ways_;
};

}  // namespace derail::detail

#pragma once

#include <derail/sim/world/nodes/address.hpp>

namespace derail {

/// How nodes are linked, in the order of their addresses. A star's hub is the first node.
enum class Topology { mesh, ring, star, line };

/// A two-way link of a custom topology.
struct Link {
  Address one;
  Address other;
};

}  // namespace derail

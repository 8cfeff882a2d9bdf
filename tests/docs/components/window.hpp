#pragma once

#include <derail/model/gate/stamp.hpp>

#include <cstdint>

namespace derail::manual {

using gate::StationId;

/// The example of docs/gates.md: an event needs a number of earlier releases, and expires.
struct Window {
  struct Dep {
    std::uint32_t opens;
    std::uint32_t closes;
  };
  using Progress = std::uint64_t;  // releases so far

  static bool deliverable(Progress released, StationId /*sender*/, const Dep& dep) {
    return dep.opens <= released && released < dep.closes;
  }
  static bool stale(Progress released, StationId /*sender*/, const Dep& dep) {
    return released >= dep.closes;
  }
  static void advance(Progress& released, StationId /*sender*/, const Dep& /*dep*/) { ++released; }
};

}  // namespace derail::manual

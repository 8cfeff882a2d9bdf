#pragma once

#include <derail/laws/workloads/workloads.hpp>

#include "random_history.hpp"
#include "systems.hpp"

namespace derail::workloads::toy {

/// Makes the history of one sound key, with unique values and the mix of a simulated run.
inline HistoryOf<Kv> long_kv_history(const HistoryShape& shape, std::uint64_t seed = 0) {
  Dice dice(seed);
  System<Kv> system(Bug::none);
  Value last = 0;
  const auto ask = [&](const auto& /*history*/) -> Kv::Request {
    const std::uint64_t op = dice.below(13);
    if (op < 4) return Kv::Put{"x", ++last};
    if (op < 9) return Kv::Get{"x"};
    if (op < 10) return Kv::Delete{"x"};
    return Kv::Cas{"x", (dice.below(4) == 0 ? system.previous : system.latest)["x"], ++last};
  };
  return random_history<Kv::Request, Kv::Reply>(
      dice, shape, ask, [&](const Kv::Request& request, std::size_t client) {
        return reply_of(system, request, client);
      });
}

}  // namespace derail::workloads::toy

#pragma once

#include <derail/laws/workloads/workloads.hpp>

#include "random_history.hpp"
#include "systems.hpp"

#include <ranges>

namespace derail::workloads::toy {

/// Makes the history of one sound key, with unique values and the mix of a simulated run.
inline HistoryOf<Kv> long_kv_history(const HistoryShape& shape) {
  Dice dice(0);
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

/// Makes the history of a sound log, whose readers go on from the latest page.
inline HistoryOf<Log> long_log_history(const HistoryShape& shape) {
  Dice dice(0);
  System<Log> system(Bug::none);
  const auto ask = [&](const HistoryOf<Log>& history) -> Log::Request {
    if (dice.below(2) == 0) return Log::Append{static_cast<Value>(history.size())};
    for (const OperationId id : history.successes() | std::views::reverse) {
      const auto* const page = std::get_if<Log::Page>(&history.reply(id));
      if (page != nullptr && !page->empty()) return Log::Read{page->back().cursor, 100};
    }
    return Log::Read{std::nullopt, 100};
  };
  HistoryOf<Log> history = random_history<Log::Request, Log::Reply>(
      dice, shape, ask, [&](const Log::Request& request, std::size_t /*client*/) {
        return reply_of(system, request, 0);
      });
  // With an append at its end, the history has no final reads.
  history.refuse(history.begin("c0", Log::Append{-1}));
  return history;
}

}  // namespace derail::workloads::toy

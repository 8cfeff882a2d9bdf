#pragma once

#include <derail/laws/workloads/history.hpp>
#include <derail/sim/engine/dice.hpp>

#include <optional>
#include <string>
#include <vector>

namespace derail::workloads::toy {

struct HistoryShape {
  std::size_t operations = 0;
  std::size_t clients = 3;
  Rate in_doubt = percent(20);
  Rate refused = percent(5);
};

/// Interleaves the requests that `ask(history)` makes. `apply(request, client)` is called as each
/// takes effect, which for one in doubt is early, late or never.
template <class Request, class Reply>
History<Request, Reply> random_history(Dice& dice, const HistoryShape& shape, const auto& ask,
                                       const auto& apply) {
  struct Pending {
    OperationId id;
    std::optional<Reply> reply;
  };
  History<Request, Reply> history;
  std::vector<std::optional<Pending>> clients(shape.clients);
  std::vector<OperationId> late;
  for (std::size_t ended = 0; ended < shape.operations;) {
    if (!late.empty() && dice.below(8) == 0) {
      std::swap(late[dice.below(late.size())], late.back());
      if (dice.below(2) == 0) apply(history.request(late.back()), history[late.back()].client);
      late.pop_back();
    }
    const std::size_t client = dice.below(shape.clients);
    std::optional<Pending>& pending = clients[client];
    if (!pending) {
      if (history.size() == shape.operations) continue;
      pending = {history.begin("c" + std::to_string(client), ask(history))};
      continue;
    }
    const OperationId id = pending->id;
    if (dice.chance({shape.in_doubt.millionths / 2})) {
      if (!pending->reply) late.push_back(id);
    } else if (pending->reply) {
      history.succeed(id, std::move(*pending->reply));
    } else if (dice.chance(shape.refused)) {
      history.refuse(id);
    } else {
      pending->reply = apply(history.request(id), history[id].client);
      continue;
    }
    pending.reset();
    ++ended;
  }
  return history;
}

}  // namespace derail::workloads::toy

#include <derail/laws/workloads/history.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>

namespace derail::workloads {

OperationId Timeline::add(std::string_view client, Time now) {
  auto known = clients_.find(client);
  if (known == clients_.end()) {
    known = clients_.emplace(client, names_.size()).first;
    names_.emplace_back(client);
  }
  operations_.push_back(
      {.client = known->second, .begin = ++latest_, .began_at = now, .begin_step = this_step()});
  return operations_.size() - 1;
}

void Timeline::end(OperationId id, Ending ending, Time now) {
  Operation& operation = operations_.at(id);
  if (operation.ending != Ending::unanswered) {
    throw std::logic_error("an operation of a history has ended twice");
  }
  operation.ending = ending;
  if (ending == Ending::failed) return;
  operation.end = ++latest_;
  operation.ended_at = now;
  operation.end_step = this_step();
  if (ending == Ending::succeeded) successes_.push_back(id);
}

void Timeline::refuse(OperationId id, Time now) { end(id, Ending::refused, now); }

void Timeline::fail(OperationId id, std::string error) {
  end(id, Ending::failed, {});
  operations_[id].error = std::move(error);
}

void Timeline::mark_step(OperationId id) {
  Operation& operation = operations_.at(id);
  (operation.ending == Ending::unanswered ? operation.begin_step : operation.end_step) =
      this_step();
}

std::string in_words(const Operation& operation, std::string_view request, std::string_view reply) {
  switch (operation.ending) {
    case Ending::unanswered: return fmt::format("{} has no reply, and is in doubt", request);
    case Ending::failed: return fmt::format("{} is in doubt: {}", request, operation.error);
    case Ending::refused: return fmt::format("{} is refused", request);
    case Ending::succeeded: break;
  }
  return reply.empty() ? fmt::format("{} succeeds", request)
                       : fmt::format("{} gives {}", request, reply);
}

std::vector<OperationId> cited_by(const Contradiction& contradiction) {
  std::vector<OperationId> ids = contradiction.operations;
  std::ranges::sort(ids);
  ids.erase(std::ranges::unique(ids).begin(), ids.end());
  return ids;
}

Verdict verdict_of(const Contradiction& contradiction, const Timeline& history,
                   const std::function<std::string(OperationId)>& words) {
  std::vector<CitedOperation> cited;
  for (const OperationId id : cited_by(contradiction)) {
    const Operation& operation = history[id];
    cited.push_back({history.client_of(id), operation.began_at,
                     operation.in_doubt() ? std::nullopt : std::optional(operation.ended_at),
                     words(id), operation.begin_step, operation.end_step});
  }
  return Verdict(contradiction.violation, std::move(cited));
}

}  // namespace derail::workloads

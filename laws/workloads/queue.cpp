// Judges a history of the queue workload.

#include <derail/laws/workloads/internal/checking.hpp>
#include <derail/sim/report/counts.hpp>

#include <fmt/format.h>

#include <algorithm>

namespace derail::workloads {
namespace {

/// Holds what became of the acknowledged pushes.
struct Takings {
  std::vector<bool> is_taken;
  /// This take found the queue empty, and none has taken a new value since.
  std::optional<OperationId> drained_by;
};

// If a value repeats, each take stands for its earliest acknowledged push that is left.
std::optional<Contradiction> match_takes(const HistoryOf<Queue>& history, const Writes& writes,
                                         Takings& takings) {
  std::unordered_map<Value, std::size_t> passed;
  for (const OperationId take : history.successes()) {
    const std::optional<Value>* const reply = reply_to<Queue::Take>(history, take);
    if (reply == nullptr) continue;
    if (!reply->has_value()) {
      if (writes.counts_as_final(take)) takings.drained_by = take;
      continue;
    }
    if (auto found = writes.check_source(Queue::only_pushed_law, **reply, take)) return found;
    const std::span<const OperationId> pushes = writes.possible(**reply);
    std::size_t& next = passed[**reply];
    while (next < pushes.size() && !history[pushes[next]].succeeded()) ++next;
    if (next == pushes.size() || history[pushes[next]].begin > history[take].end) continue;
    takings.is_taken[pushes[next++]] = true;
    takings.drained_by.reset();
  }
  return std::nullopt;
}

// A final take that the end of the run cut short has had no time to lose a value.
std::size_t takes_in_doubt(const HistoryOf<Queue>& history) {
  std::size_t count = 0;
  std::vector<bool> goes_on(history.client_count());
  for (OperationId id = history.size(); id-- > 0;) {
    const Operation& operation = history[id];
    const bool is_cut_short =
        operation.is_final && operation.ending == Ending::unanswered && !goes_on[operation.client];
    if (request_as<Queue::Take>(history, id) && operation.in_doubt() && !is_cut_short) ++count;
    goes_on[operation.client] = true;
  }
  return count;
}

Contradiction never_taken(const HistoryOf<Queue>& history, std::vector<OperationId> pushes,
                          std::size_t excused, OperationId last_take) {
  constexpr std::size_t most_cited = 5;
  const Value value = request_as<Queue::Push>(history, pushes.front())->value;
  Violation violation{cause::acknowledged_lost,
                      fmt::format("{}, which {} pushed, is taken in the end", value,
                                  history.client_of(pushes.front())),
                      fmt::format("{} finds the queue empty with {} never taken",
                                  history.client_of(last_take), counted(pushes.size(), "value"))};
  if (excused > 0)
    violation.actual += fmt::format(", and only {} in doubt", counted(excused, "take"));
  pushes.resize(std::min({pushes.size(), excused + 1, most_cited}));
  pushes.push_back(last_take);
  return {Queue::loss_law, std::move(violation), std::move(pushes)};
}

}  // namespace

Assessment assess(const HistoryOf<Queue>& history) {
  Assessment result;
  Takings takings{.is_taken = std::vector<bool>(history.size())};
  result.contradiction = match_takes(history, Writes::of<Queue::Push>(history), takings);
  if (result.contradiction) return result;

  std::vector<OperationId> lost;
  std::size_t untaken = 0;
  bool has_answered = false;
  for (const OperationId id : history.successes()) {
    if (const std::optional<Value>* const taken = reply_to<Queue::Take>(history, id)) {
      result.shows_a_write |= taken->has_value();
      has_answered |= history[id].is_final;
    } else if (!takings.is_taken[id]) {
      ++untaken;
      if (takings.drained_by && history[id].end < history[*takings.drained_by].begin) {
        lost.push_back(id);
      }
    }
  }

  const std::size_t excused = takes_in_doubt(history);
  const std::optional<OperationId> last = last_final_read(history);
  if (lost.size() > excused) {
    result.contradiction = never_taken(history, std::move(lost), excused, *takings.drained_by);
  } else if (last && (!has_answered || untaken > excused)) {
    result.contradiction = unfinished(Queue::finish_law, history, *last);
  } else if (untaken > excused) {
    result.unconfirmed = untaken - excused;
  }
  return result;
}

}  // namespace derail::workloads

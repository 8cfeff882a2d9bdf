// Judges a history of the kv workload, in which each key is a register of its own.

#include <derail/laws/workloads/internal/checking.hpp>
#include <derail/laws/workloads/internal/registers.hpp>
#include <derail/laws/workloads/internal/text.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <ranges>

namespace derail::workloads {
namespace {

using detail::Action;
using detail::no_state;
using detail::PlainConflict;
using detail::StateId;

/// Holds the operations on one key. Its state 0 is that the key is absent.
class Register {
 public:
  Register(const HistoryOf<Kv>& history, std::string_view key) : history_(history), key_(key) {}

  void add(OperationId id) {
    const Operation& operation = history_[id];
    Action action{id, operation.begin, operation.end, operation.succeeded()};
    bool has_effect = !operation.refused();
    if (const auto* const put = request_as<Kv::Put>(history_, id)) {
      action.gives = state_of(put->value);
    } else if (request_as<Kv::Delete>(history_, id) != nullptr) {
      action.gives = 0;
    } else if (const auto* const cas = request_as<Kv::Cas>(history_, id)) {
      action.needs = state_of(cas->from);
      action.gives = state_of(cas->to);
      const bool* const swapped = reply_to<Kv::Cas>(history_, id);
      has_effect &= swapped == nullptr || *swapped;
    } else if (const auto* const value = reply_to<Kv::Get>(history_, id)) {
      action.needs = state_of(*value);
    }

    if (!has_effect && action.gives != no_state) {
      without_effect_.emplace_back(std::exchange(action.gives, no_state), id);
      action.avoids = std::exchange(action.needs, no_state);
    }
    action.only_reads = action.gives == no_state;
    if (action.is_required || !action.only_reads) actions_.push_back(action);
    has_final_read_ |= operation.is_final;
    has_final_reply_ |= operation.is_final && operation.succeeded();
  }

  [[nodiscard]] const std::vector<Action>& actions() const { return actions_; }

  [[nodiscard]] bool shows_a_write() const {
    return std::ranges::any_of(actions_, [](const Action& action) {
      return action.is_required && action.needs != no_state && action.needs != 0;
    });
  }

  [[nodiscard]] bool lacks_final_reply() const { return has_final_read_ && !has_final_reply_; }

  [[nodiscard]] Contradiction explain(const PlainConflict& conflict) const {
    const Action& reader = *conflict.reader;
    if (conflict.kind == PlainConflict::Kind::no_source) return explain_no_source(reader);

    Contradiction found{Kv::order_law};
    for (const Action* action : {&reader, conflict.other, conflict.writer, conflict.witness}) {
      if (action != nullptr) found.operations.push_back(action->operation);
    }
    const std::string& client = history_.client_of(reader.operation);
    const std::string& other = history_.client_of(conflict.other->operation);
    if (conflict.kind == PlainConflict::Kind::swapped_twice) {
      found.violation = {cause::swapped_twice,
                         fmt::format("only one cas finds that {}", holds(reader.needs)),
                         fmt::format("that of {} does, and so does that of {}", other, client)};
      return found;
    }
    const bool other_reads = conflict.other->only_reads;
    if (other_reads) cite_writer(*conflict.other, found);
    found.violation = {
        cause::stale,
        fmt::format("{} or something newer, as {} had {} so",
                    holds(other_reads ? conflict.other->needs : conflict.other->gives), other,
                    other_reads ? "found it" : "made it"),
        fmt::format("{} then finds that {}", client, holds(reader.needs))};
    return found;
  }

  /// Adds where the values that the cited operations found may have come from.
  void cite_writers(Contradiction& found) const {
    for (const OperationId id : cited_by(found)) {
      const Action& action = *std::ranges::lower_bound(actions_, id, {}, &Action::operation);
      if (action.needs != no_state) cite_writer(action, found);
    }
  }

 private:
  StateId state_of(std::optional<Value> value) {
    if (!value) return 0;
    const auto [entry, is_new] =
        states_.try_emplace(*value, static_cast<StateId>(values_.size() + 1));
    if (is_new) values_.push_back(*value);
    return entry->second;
  }

  [[nodiscard]] std::string holds(StateId state) const {
    if (state == 0) return printable(key_) + " is absent";
    return fmt::format("{} is {}", printable(key_), values_[state - 1]);
  }

  void cite_writer(const Action& reader, Contradiction& found) const {
    for (const Action& writer : actions_ | std::views::reverse) {
      if (writer.gives != reader.needs || writer.begin > reader.end) continue;
      return found.operations.push_back(writer.operation);
    }
  }

  [[nodiscard]] Contradiction explain_no_source(const Action& reader) const {
    std::vector<OperationId> writes;
    for (const auto& [state, id] : without_effect_) {
      if (state == reader.needs) writes.push_back(id);
    }
    for (const Action& writer : actions_) {
      if (writer.gives == reader.needs) writes.push_back(writer.operation);
    }
    return without_source(Kv::order_law, history_, values_[reader.needs - 1], reader.operation,
                          writes);
  }

  const HistoryOf<Kv>& history_;
  std::string_view key_;
  std::vector<Action> actions_;
  /// These writes were refused, or are a cas that gave false.
  std::vector<std::pair<StateId, OperationId>> without_effect_;
  std::unordered_map<Value, StateId> states_;
  std::vector<Value> values_;
  bool has_final_read_ = false;
  bool has_final_reply_ = false;
};

detail::SearchResult search_register(std::vector<Action> actions, detail::StepsLeft& steps) {
  if (const auto conflict = detail::find_plain_conflict(actions)) {
    return {detail::Fit::impossible, conflict->reader->operation};
  }
  return detail::search(detail::simplified(std::move(actions)), nullptr, steps);
}

}  // namespace

Assessment assess(const HistoryOf<Kv>& history, SearchBudget budget) {
  std::map<std::string_view, Register> registers;
  for (OperationId id = 0; id < history.size(); ++id) {
    const std::string_view key = std::visit(
        [](const auto& request) -> std::string_view { return request.key; }, history.request(id));
    registers.try_emplace(key, history, key).first->second.add(id);
  }

  // What needs no search is found first, whatever the budget.
  detail::KeySearches searches(history, registers.size(), budget, Kv::order_law,
                               [&](OperationId id) { return in_words(history, id); });
  Assessment& result = searches.assessment;
  for (const auto& [key, one] : registers) {
    result.shows_a_write |= one.shows_a_write();
    if (const auto conflict = detail::find_plain_conflict(one.actions())) {
      return {.contradiction = one.explain(*conflict)};
    }
  }
  for (const auto& [key, one] : registers) {
    if (searches.fits(one.actions(), search_register)) continue;
    one.cite_writers(*result.contradiction);
    return std::move(result);
  }
  if (std::ranges::any_of(registers | std::views::values, &Register::lacks_final_reply)) {
    result.contradiction = unfinished(Kv::finish_law, history, *last_final_read(history));
  }
  return std::move(result);
}

}  // namespace derail::workloads

#include <derail/laws/workloads/internal/checking.hpp>

#include <fmt/format.h>

namespace derail::workloads {

Contradiction without_source(std::string_view law, const Timeline& history, Value value,
                             OperationId reader, std::span<const OperationId> writes) {
  const std::string sees = fmt::format("{} sees {}", history.client_of(reader), value);
  for (const OperationId write : writes) {
    if (history[write].begin > history[reader].end) continue;
    return {
        law,
        {cause::refused_appeared,
         fmt::format("{}, which was refused to {}, never appears", value, history.client_of(write)),
         sees},
        {write, reader}};
  }
  Contradiction found{law, {cause::invented, "only values that a client has written"}, {reader}};
  found.violation.actual = sees + (writes.empty() ? ", which none wrote" : " before it is written");
  if (!writes.empty()) found.operations.push_back(writes.front());
  return found;
}

Violation wrong_shape(std::string_view request, std::string_view client, std::string_view why) {
  return {cause::wrong_shape,
          fmt::format("one reply to `{}`, of the form that its op has", request),
          fmt::format("that of {} is wrong: {}", client, why)};
}

Writes::Writes(const Timeline& history)
    : history_(history), marks_final_reads_(last_final_read(history).has_value()) {}

void Writes::add(Value value, OperationId id) {
  OfValue& writes = by_value_[value];
  (history_[id].refused() ? writes.refused : writes.possible).push_back(id);
  after_last_ = id + 1;
}

std::span<const OperationId> Writes::possible(Value value) const {
  const auto found = by_value_.find(value);
  return found == by_value_.end() ? std::span<const OperationId>() : found->second.possible;
}

std::optional<Contradiction> Writes::check_source(std::string_view law, Value value,
                                                  OperationId reader) const {
  const auto found = by_value_.find(value);
  if (found == by_value_.end()) return without_source(law, history_, value, reader, {});
  const auto& [possible, refused] = found->second;
  if (!possible.empty() && history_[possible.front()].begin < history_[reader].end) {
    return std::nullopt;
  }
  return without_source(law, history_, value, reader, refused.empty() ? possible : refused);
}

bool Writes::counts_as_final(OperationId read) const {
  return marks_final_reads_ ? history_[read].is_final : read >= after_last_;
}

std::vector<std::vector<OperationId>> final_reads_by_client(const Timeline& history) {
  std::vector<std::vector<OperationId>> all(history.client_count());
  for (OperationId id = 0; id < history.size(); ++id) {
    if (history[id].is_final) all[history[id].client].push_back(id);
  }
  for (std::vector<OperationId>& reads : all) {
    if (reads.size() > 1 && history[reads.back()].ending == Ending::unanswered) reads.pop_back();
  }
  return all;
}

std::optional<OperationId> last_final_read(const Timeline& history) {
  std::optional<OperationId> unanswered;
  for (OperationId id = history.size(); id-- > 0;) {
    if (!history[id].is_final) continue;
    if (history[id].ending != Ending::unanswered) return id;
    if (!unanswered) unanswered = id;
  }
  return unanswered;
}

Contradiction unfinished(std::string_view law, const Timeline& history, OperationId last) {
  const Operation& operation = history[last];
  const std::string how = operation.succeeded()     ? "is still reading at the end"
                          : operation.refused()     ? "is still refused at the end"
                          : operation.error.empty() ? "has no reply at the end"
                                                    : "still gets " + operation.error;
  return {law,
          {history.successes().empty() ? cause::no_success : cause::unfinished,
           "the healed system answers its final reads within `settle`",
           fmt::format("{} {}", history.client_of(last), how)},
          {last}};
}

}  // namespace derail::workloads

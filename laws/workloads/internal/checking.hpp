#pragma once

#include <derail/laws/workloads/workloads.hpp>

#include <functional>
#include <optional>
#include <span>
#include <string_view>
#include <unordered_map>
#include <variant>
#include <vector>

// What the checkers of the workloads have in common.
namespace derail::workloads {

/// Failures are grouped by these words, so they do not change.
namespace cause {
inline constexpr const char* invented = "value invented";
inline constexpr const char* refused_appeared = "refused value appeared";
inline constexpr const char* repeated = "value repeated";
inline constexpr const char* acknowledged_lost = "acknowledged value lost";
inline constexpr const char* seen_lost = "value lost after it was read";
inline constexpr const char* readers_disagree = "reads disagree";
inline constexpr const char* out_of_order = "order contradicts acknowledgements";
inline constexpr const char* cursor_moved = "cursor resumes elsewhere";
inline constexpr const char* stale = "stale value";
inline constexpr const char* swapped_twice = "two cas replace one value";
inline constexpr const char* no_order = "no order fits";
inline constexpr const char* delivery_undone = "delivery undone";
inline constexpr const char* not_causal = "causal order broken";
inline constexpr const char* not_delivered = "value not delivered";
inline constexpr const char* no_success = "no request ever succeeds";
inline constexpr const char* unfinished = "final reads do not finish";
inline constexpr const char* wrong_shape = "reply of the wrong shape";
}  // namespace cause

/// Gives the operation's request if it is of this type, and otherwise null.
template <class Wanted, class Request, class Reply>
const Wanted* request_as(const History<Request, Reply>& history, OperationId id) {
  return std::get_if<Wanted>(&history.request(id));
}

/// Gives the operation's reply if its request is of this type and succeeded, and otherwise null.
template <class Wanted, class Request, class Reply>
const typename Wanted::Reply* reply_to(const History<Request, Reply>& history, OperationId id) {
  if (!history[id].succeeded() || request_as<Wanted>(history, id) == nullptr) return nullptr;
  return &std::get<typename Wanted::Reply>(history.reply(id));
}

/// Blames `reader` for showing a value that none of `writes` can have written by then.
Contradiction without_source(std::string_view law, const Timeline& history, Value value,
                             OperationId reader, std::span<const OperationId> writes);

/// Blames a client's reply to the request of these words.
Violation wrong_shape(std::string_view request, std::string_view client, std::string_view why);

/// Finds the requests that add each value to a log, a queue or a broadcast.
class Writes {
 public:
  template <class Write, class Request, class Reply>
  static Writes of(const History<Request, Reply>& history) {
    Writes writes(history);
    for (OperationId id = 0; id < history.size(); ++id) {
      if (const Write* write = request_as<Write>(history, id)) writes.add(write->value, id);
    }
    return writes;
  }

  /// Gives those that were not refused, in the order of their requests.
  [[nodiscard]] std::span<const OperationId> possible(Value value) const;

  /// Checks that some write of the value began before `reader` ended, and was not refused.
  [[nodiscard]] std::optional<Contradiction> check_source(std::string_view law, Value value,
                                                          OperationId reader) const;

  /// Tells whether a read may show that a value is lost. A history that marks no read as final
  /// is taken to end with them, so there these are the reads that begin after every write.
  [[nodiscard]] bool counts_as_final(OperationId read) const;

 private:
  struct OfValue {
    std::vector<OperationId> possible, refused;
  };

  explicit Writes(const Timeline& history);
  void add(Value value, OperationId id);

  const Timeline& history_;
  bool marks_final_reads_;
  std::unordered_map<Value, OfValue> by_value_;
  OperationId after_last_ = 0;
};

/// Gives each client's final reads, in order. One that the end of the run cut short is left out,
/// unless the client has no other.
std::vector<std::vector<OperationId>> final_reads_by_client(const Timeline& history);

/// Gives the latest operation that is marked as final, preferring one that has a reply.
std::optional<OperationId> last_final_read(const Timeline& history);

/// Blames a system that does not get its final reads done. `last` is the last try.
Contradiction unfinished(std::string_view law, const Timeline& history, OperationId last);

}  // namespace derail::workloads

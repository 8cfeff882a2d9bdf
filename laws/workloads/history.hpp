#pragma once

#include <derail/sim/engine/time.hpp>
#include <derail/sim/engine/verdict.hpp>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

// What clients asked and were told, and what a checker makes of that.
namespace derail::workloads {

/// A moment is the place of a request or a reply in its history, from 1. No two share one.
using Moment = std::uint64_t;
inline constexpr Moment never = std::numeric_limits<Moment>::max();

/// Operations are numbered from 0 in the order of their requests, and clients in the order of
/// their first.
using OperationId = std::size_t;
using ClientId = std::size_t;

enum class Ending : std::uint8_t {
  unanswered,  ///< It is in doubt: it may take effect at any later time, or never.
  failed,      ///< It got an error, which leaves it in doubt too.
  refused,     ///< It certainly had no effect.
  succeeded,
};

/// Says who made a request, when, and how it ended.
struct Operation {
  ClientId client = 0;
  Moment begin = 0;
  Moment end = never;  ///< It is `never` for an operation in doubt.
  Time began_at{};
  Time ended_at{};
  Ending ending = Ending::unanswered;
  bool is_final = false;  ///< It is one of the final reads, which follow all faults.
  std::string error;
  StepRef begin_step, end_step;  ///< In a traced run, those of its request and its reply.

  [[nodiscard]] bool succeeded() const { return ending == Ending::succeeded; }
  [[nodiscard]] bool refused() const { return ending == Ending::refused; }
  [[nodiscard]] bool in_doubt() const { return end == never; }
};

/// The part of a history that does not depend on what its requests are.
class Timeline {
 public:
  [[nodiscard]] std::size_t size() const { return operations_.size(); }
  [[nodiscard]] const Operation& operator[](OperationId id) const { return operations_[id]; }

  [[nodiscard]] std::size_t client_count() const { return names_.size(); }
  [[nodiscard]] const std::string& name_of(ClientId client) const { return names_[client]; }
  [[nodiscard]] const std::string& client_of(OperationId id) const {
    return names_[operations_[id].client];
  }

  /// Gives the operations that succeeded, in the order of their replies.
  [[nodiscard]] const std::vector<OperationId>& successes() const { return successes_; }

  /// An operation may end once, by one of these or by `succeed`. A second time throws
  /// std::logic_error. One that never ends is in doubt.
  void refuse(OperationId id, Time now = {});
  void fail(OperationId id, std::string error);

  void mark_final(OperationId id) { operations_.at(id).is_final = true; }
  /// Takes the step under way for that of the request, or of the reply once the operation has
  /// ended.
  void mark_step(OperationId id);

 protected:
  OperationId add(std::string_view client, Time now);
  void end(OperationId id, Ending ending, Time now);

 private:
  std::vector<Operation> operations_;
  std::vector<OperationId> successes_;
  std::vector<std::string> names_;
  std::map<std::string, ClientId, std::less<>> clients_;
  Moment latest_ = 0;
};

/// Holds requests and replies, which must be told to it in the order in which they happen. The
/// times only label them in reports.
template <class Request, class Reply>
class History : public Timeline {
 public:
  /// Call this before the request is sent.
  OperationId begin(std::string_view client, Request request, Time now = {}) {
    contents_.push_back({std::move(request), Reply()});
    return add(client, now);
  }

  void succeed(OperationId id, Reply reply, Time now = {}) {
    end(id, Ending::succeeded, now);
    contents_[id].second = std::move(reply);
  }

  [[nodiscard]] const Request& request(OperationId id) const { return contents_[id].first; }
  /// It has meaning only if the operation succeeded.
  [[nodiscard]] const Reply& reply(OperationId id) const { return contents_[id].second; }

 private:
  std::vector<std::pair<Request, Reply>> contents_;
};

/// A law that a history breaks.
struct Contradiction {
  std::string_view law;
  Violation violation;
  /// These few contradict each other. They are in no order, and may repeat.
  std::vector<OperationId> operations;
};

/// What a checker makes of a history. It holds if it has no contradiction and is not undecided.
struct Assessment {
  std::optional<Contradiction> contradiction;
  /// Unless this is empty, the checker gave up, and it says why.
  std::string undecided;
  /// Some reply showed the effect of a write. Without that, a history has tested nothing.
  bool shows_a_write = false;
  /// This many acknowledged values were never seen, and no final read says that they are lost.
  std::size_t unconfirmed = 0;
};

/// Tells how an operation ended, after the words for its request: "get x gives 7", "put x 7 is
/// refused". `reply` is empty for a request that gives nothing.
std::string in_words(const Operation& operation, std::string_view request, std::string_view reply);

/// Gives the contradiction's operations once each, in the order of their requests.
std::vector<OperationId> cited_by(const Contradiction& contradiction);

/// Makes the verdict for a world whose nodes are the history's clients.
Verdict verdict_of(const Contradiction& contradiction, const Timeline& history,
                   const std::function<std::string(OperationId)>& words);

}  // namespace derail::workloads

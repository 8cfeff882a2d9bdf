#pragma once

#include <derail/sim/engine/hash.hpp>
#include <derail/sim/world/trace/trace.hpp>

#include <optional>
#include <unordered_map>

namespace derail::detail {

struct Event;
struct Process;

/// " for 2s", or nothing.
inline std::string lasting(std::optional<Duration> length) {
  return length ? " for " + to_string(*length) : "";
}

/// Numbers the steps of a traced run and hands them on. Callers ask on() before building text.
class Tracer {
 public:
  Tracer(const Time& now, const Digest& digest, const StepReader& reader)
      : now_(now), digest_(digest), reader_(reader), on_(reader != nullptr) {}

  [[nodiscard]] bool on() const { return on_; }
  void close() { on_ = false; }

  /// Fills in the number, time, node and digest.
  StepNumber add(const Process* node, Step step);
  /// A send, delivery, loss or duplicate at that node.
  StepNumber add_passage(const Event& message, const Process& where, StepKind kind,
                         Loss loss = Loss::none);
  /// Adds such a step, and makes its text from its passage.
  StepNumber add_passage(const Process& where, Step step);

  /// A store or disk call whose step waits for its result.
  struct OpenCall {
    const Process* caller;
    std::string text, ending;
    Step step;
    StepNumber* last_write;  ///< The device's, if this call changes it.
  };
  std::optional<OpenCall> call;
  /// Adds the step of the call that is open now, if there is one.
  StepNumber end_call();

  /// Where a pending event came from.
  struct Origin {
    StepNumber step = no_step;
    bool fault = false;
  };
  Origin& origin(const Event* event) { return origins_[event]; }

 private:
  const Time& now_;
  const Digest& digest_;
  const StepReader& reader_;
  bool on_;
  StepNumber last_ = no_step;
  std::unordered_map<const Event*, Origin> origins_;  // Looked up, never iterated.
};

}  // namespace derail::detail

#pragma once

#include <derail/sim/engine/hash.hpp>
#include <derail/sim/engine/verdict.hpp>
#include <derail/sim/world/decisions/internal/draw.hpp>
#include <derail/sim/world/trace/internal/untold_decisions.hpp>
#include <derail/sim/world/trace/trace.hpp>

#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

namespace derail::detail {

struct Event;
struct Process;

/// " for 2s", or nothing.
inline std::string lasting(std::optional<Duration> length) {
  return length ? " for " + to_string(*length) : "";
}

/// Numbers the steps of a traced run, gives each its cause, and hands them on. Callers ask on()
/// before anything else.
///
/// The code that is running always follows from some step, its context. A step that names no cause
/// gets the context, and becomes the context in turn unless it only sends something on its way.
class Tracer {
 public:
  /// The run's source adds the decisions of a case to `taken`.
  Tracer(const Time& now, const Digest& digest, const StepReader& reader,
         std::vector<Decision>& taken);
  Tracer(const Tracer&) = delete;
  Tracer& operator=(const Tracer&) = delete;
  ~Tracer();

  [[nodiscard]] bool on() const { return on_; }
  void close() { on_ = false; }

  [[nodiscard]] StepNumber context() const { return context_; }
  /// Other code is about to run, which that step has set off, or nothing has.
  void begin_activity(StepNumber cause);
  /// The running code goes on with what that step left for it, such as an unread message.
  void follow(StepNumber step);
  /// The next step is the one that the decision at this address was taken for.
  void expect_step_of(std::uint64_t stream, std::uint32_t index) { untold_.release(stream, index); }
  void expect_step_of(const Draw& draw) { expect_step_of(draw.key(), draw.index); }

  /// Fills in the number, time, node, cause, digest and decisions.
  StepNumber add(const Process* node, Step step);
  /// A send, delivery, loss or duplicate at that node.
  StepNumber add_passage(const Event& message, const Process& where, StepKind kind,
                         Loss loss = Loss::none);
  /// Adds such a step, and makes its text from its passage.
  StepNumber add_passage(const Process& where, Step step);
  /// Keeps what the verdict cites for the violation's step.
  void cite(const Verdict& verdict);

  /// A store or disk call whose step waits for its result.
  struct OpenCall {
    const Process* caller;
    std::string text, ending;
    Step step;
    StepNumber* last_write;  ///< The device's, if this call changes it.
  };
  std::optional<OpenCall> call;
  void begin_call(OpenCall opened);
  /// Adds the step of the call that is open now, if there is one.
  StepNumber end_call();

  /// Where a message that is under way, or unread, last showed in the trace.
  struct Origin {
    StepNumber step = no_step;
    bool fault = false;
  };
  Origin& origin(const Event* message) { return origins_[message]; }

 private:
  void link(Step& step);
  void link_violation(Step& step);
  [[nodiscard]] StepNumber cut_between(std::string_view from, std::string_view to) const;

  const Time& now_;
  const Digest& digest_;
  const StepReader& reader_;
  bool on_;
  StepNumber outer_step_;  // A run may begin inside another.
  StepNumber last_ = no_step;
  StepNumber context_ = no_step;
  std::vector<bool> from_outside_{false};  // By step: its causes lead to an operation or a fault.
  // The latest of those steps for each node, and under "" for all. Looked up, never iterated.
  std::unordered_map<std::string, StepNumber> last_from_outside_;
  std::vector<Step> standing_cuts_;
  std::vector<CitedStep> cited_;
  std::vector<OperationSteps> cited_operations_;
  UntoldDecisions untold_;
  std::unordered_map<const Event*, Origin> origins_;  // Looked up, never iterated.
};

}  // namespace derail::detail

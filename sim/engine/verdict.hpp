#pragma once

#include <derail/sim/engine/step_ref.hpp>
#include <derail/sim/engine/time.hpp>

#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace derail {

/// An operation that has a part in a violation. The story lists it, and the failure page draws it
/// as a bar on its node's lane.
struct CitedOperation {
  std::string node;
  Time begin{};
  std::optional<Time> end;  ///< It is empty if the operation is in doubt.
  std::string text;         ///< It reads like "get x gives 7".
  /// The steps of its request and its reply. Without them, the story goes by the times.
  StepRef begin_step, end_step;

  bool operator==(const CitedOperation& other) const {
    return node == other.node && begin == other.begin && end == other.end && text == other.text;
  }
};

/// An earlier step that has a part in a violation, and a few words that say which.
struct Citation {
  StepRef step;
  std::string words;
};

/// What a check found wrong.
struct Violation {
  /// A few stable words with no ids or times in them, such as "event lost". Failures are
  /// grouped by it, and shrinking keeps it.
  std::string cause;
  std::string expected;
  std::string actual;

  bool operator==(const Violation&) const = default;
};

/// The answer of a check. `return {};` says that it holds, and costs no more than a null pointer.
class [[nodiscard]] Verdict {
 public:
  Verdict() = default;
  /// `operations` are the few that contradict each other, if the check knows of any.
  explicit Verdict(Violation violation, std::vector<CitedOperation> operations = {})
      : finding_(std::make_unique<Finding>(Finding{std::move(violation), std::move(operations)})) {}

  [[nodiscard]] bool holds() const { return finding_ == nullptr; }

  /// Points at a step that this_step() gave earlier. The story shows it, with the words beside it:
  /// `broken(...).citing(acknowledged_at, "event 7 is acknowledged")`. An empty step is ignored,
  /// and a verdict that holds stays as it is.
  Verdict citing(StepRef step, std::string words) && {
    if (!holds()) finding_->citations.push_back({step, std::move(words)});
    return std::move(*this);
  }

  /// These may be called only if the check does not hold.
  [[nodiscard]] const Violation& violation() const { return finding_->violation; }
  [[nodiscard]] const std::vector<CitedOperation>& operations() const {
    return finding_->operations;
  }
  [[nodiscard]] const std::vector<Citation>& citations() const { return finding_->citations; }

 private:
  struct Finding {
    Violation violation;
    std::vector<CitedOperation> operations;
    std::vector<Citation> citations;
  };
  std::unique_ptr<Finding> finding_;
};

inline Verdict broken(std::string cause, std::string expected, std::string actual) {
  return Verdict({std::move(cause), std::move(expected), std::move(actual)});
}

}  // namespace derail

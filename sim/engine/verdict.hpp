#pragma once

#include <memory>
#include <string>
#include <utility>

namespace derail {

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
  explicit Verdict(Violation violation)
      : violation_(std::make_unique<Violation>(std::move(violation))) {}

  [[nodiscard]] bool holds() const { return violation_ == nullptr; }

  /// May be called only if the check does not hold.
  [[nodiscard]] const Violation& violation() const { return *violation_; }

 private:
  std::unique_ptr<Violation> violation_;
};

inline Verdict broken(std::string cause, std::string expected, std::string actual) {
  return Verdict({std::move(cause), std::move(expected), std::move(actual)});
}

}  // namespace derail

#pragma once

#include <derail/laws/wire/component.hpp>
#include <derail/laws/wire/subject.hpp>

#include <array>
#include <functional>
#include <iosfwd>
#include <memory>

namespace derail::laws::wire {

/// Hands each case to the subject for the component that its `reset` names.
class Switchboard final : public Subject {
 public:
  /// Called at most once for each component, when it is first needed.
  using Factory = std::function<std::unique_ptr<Subject>(Component)>;

  explicit Switchboard(Factory factory) : factory_(std::move(factory)) {}

  Json answer(const Json& request) override;

 private:
  Subject& subject_named_by(const Json& reset);

  Factory factory_;
  std::array<std::unique_ptr<Subject>, components.size()> subjects_;
  Subject* current_ = nullptr;
};

/// Answers each line of `input` with a line of `output`, until either ends. A malformed request
/// gets `{"err":"MalformedRequest","message":...}`; a blank line gets nothing. "expect" is
/// ignored, so a history will do as input.
void serve(Subject& subject, std::istream& input, std::ostream& output);

}  // namespace derail::laws::wire

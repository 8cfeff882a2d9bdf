#pragma once

#include <derail/laws/components/component.hpp>
#include <derail/laws/wire/subject.hpp>

#include <array>
#include <functional>
#include <memory>

namespace derail::laws {

/// Hands each case to the subject for the component that its `reset` names.
class Switchboard final : public wire::Subject {
 public:
  /// The factory is called at most once for each component, when it is first needed.
  using Factory = std::function<std::unique_ptr<wire::Subject>(Component)>;

  explicit Switchboard(Factory factory) : factory_(std::move(factory)) {}

  wire::Json answer(const wire::Json& request) override;

 private:
  wire::Subject& subject_named_by(const wire::Json& reset);

  Factory factory_;
  std::array<std::unique_ptr<wire::Subject>, components.size()> subjects_;
  wire::Subject* current_ = nullptr;
};

}  // namespace derail::laws

#pragma once

#include <derail/laws/components/component.hpp>

#include <nlohmann/json.hpp>

#include <functional>
#include <memory>
#include <utility>

namespace derail::laws {

/// Answers as the reference model does, with each reply passed through `tamper`.
class Tampered final : public wire::Subject {
 public:
  using Tamper = std::function<void(const wire::Json& request, wire::Json& reply)>;

  Tampered(Component component, Tamper tamper)
      : reference_(reference_subject(component)), tamper_(std::move(tamper)) {}

  wire::Json answer(const wire::Json& request) override {
    wire::Json reply = reference_->answer(request);
    tamper_(request, reply);
    return reply;
  }

 private:
  std::unique_ptr<wire::Subject> reference_;
  Tamper tamper_;
};

}  // namespace derail::laws

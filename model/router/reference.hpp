#pragma once

#include <derail/model/router/router.hpp>

namespace derail::router {

/// States the router's contract in the plainest code, for judging other routers.
class ReferenceRouter final : public Router {
 public:
  void register_projection(std::shared_ptr<Projection> projection) override;
  [[nodiscard]] State state() const override { return state_; }
  [[nodiscard]] Status transition_to(State target) override;
  [[nodiscard]] Result<std::size_t, Error> dispatch(const Event& event,
                                                    const Context& context) override;
  [[nodiscard]] std::optional<Promotion> evaluate_auto_promote(std::string_view policy,
                                                               const Outage& outage) const override;

 private:
  struct Registration {
    std::shared_ptr<Projection> projection;
    std::vector<TypeCode> observes;
  };

  std::vector<Registration> registrations_;
  State state_ = State::passive;
  std::optional<Event> cursor_;
  std::optional<Event> pin_;
};

}  // namespace derail::router

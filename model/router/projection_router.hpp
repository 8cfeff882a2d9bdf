#pragma once

#include <derail/model/router/router.hpp>

#include <map>

namespace derail::router {

/// This is the production router. `dispatch` allocates nothing and visits only the type's
/// observers.
class ProjectionRouter final : public Router {
 public:
  void register_projection(std::shared_ptr<Projection> projection) override;
  [[nodiscard]] State state() const override { return state_; }
  [[nodiscard]] Status transition_to(State target) override;

  /// An exception from a projection passes through and pins the event, as an error does.
  [[nodiscard]] Result<std::size_t, Error> dispatch(const Event& event,
                                                    const Context& context) override;
  [[nodiscard]] std::optional<Promotion> evaluate_auto_promote(std::string_view policy,
                                                               const Outage& outage) const override;

  /// Returns the last event that was accepted, if any.
  [[nodiscard]] const std::optional<Event>& cursor() const { return cursor_; }
  /// Returns the event whose fan-out failed and has yet to succeed, if any.
  [[nodiscard]] const std::optional<Event>& pin() const { return pin_; }

 private:
  [[nodiscard]] bool is_due(const Event& event) const;
  [[nodiscard]] Result<std::size_t, Error> turn_away(const Event& event) const;

  State state_ = State::passive;
  std::optional<Event> cursor_;
  std::optional<Event> pin_;
  std::map<TypeCode, std::vector<Projection*>> observers_;
  std::vector<std::shared_ptr<Projection>> projections_;
};

}  // namespace derail::router

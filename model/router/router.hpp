#pragma once

#include <derail/model/result.hpp>
#include <derail/model/router/error.hpp>
#include <derail/model/router/event.hpp>

#include <any>
#include <chrono>
#include <cstddef>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

namespace derail::router {

using Status = Result<void, Error>;

/// A context carries whatever a caller wants its projections to have, such as a fencing token.
/// Routers never read it.
using Context = std::any;

/// A projection consumes events. Its callbacks must not call the router that called them.
class Projection {
 public:
  virtual ~Projection() = default;

  /// Returns the types that it wants. A router calls this once, at registration.
  [[nodiscard]] virtual std::vector<TypeCode> observes() const = 0;

  [[nodiscard]] virtual Status on_event(const Event& event, const Context& context) = 0;

  /// A router calls this before a transition. An error vetoes the transition.
  [[nodiscard]] virtual Status on_state_change(State /*target*/) { return {}; }

  /// Returns the position up to which a router skips events. A projection that does not keep this
  /// sees retries again.
  [[nodiscard]] virtual std::optional<Position> last_applied() const = 0;
};

enum class Health { healthy, failing, unknown };

/// Holds what a passive router's host knows of the active one's absence.
struct Outage {
  std::chrono::milliseconds duration{};
  std::vector<Health> channels;
  bool threshold_ready = false;
};

enum class Promotion { promote, wait };

/// Hands each event of an ordered stream to the projections that observe its type. A new router is
/// passive and has no cursor. Only one thread may use it at a time.
class Router {
 public:
  virtual ~Router() = default;

  /// Adds a projection, in any state. It replays no events and does not announce the state.
  virtual void register_projection(std::shared_ptr<Projection> projection) = 0;

  [[nodiscard]] virtual State state() const = 0;

  /// Tells every projection, then changes state. A draining router refuses.
  [[nodiscard]] virtual Status transition_to(State target) = 0;

  /// Returns the number of projections that applied the event in this call. After an error from a
  /// projection the event is pinned: no later one is accepted until it has gone through.
  [[nodiscard]] virtual Result<std::size_t, Error> dispatch(const Event& event,
                                                            const Context& context) = 0;

  /// Returns the advice of the policy "manual", "after_60min" or "threshold_hsm", whatever the
  /// state. Any other text gives nothing, which means: do not promote, ask an operator.
  [[nodiscard]] virtual std::optional<Promotion> evaluate_auto_promote(
      std::string_view policy, const Outage& outage) const = 0;

  [[nodiscard]] Status promote_to_active() { return transition_to(State::active); }
  [[nodiscard]] Status demote_to_passive() { return transition_to(State::passive); }
  [[nodiscard]] Status begin_draining() { return transition_to(State::draining); }
};

/// Passes every call to another router. Derive from it to change one.
class RouterWrapper : public Router {
 public:
  explicit RouterWrapper(std::shared_ptr<Router> inner) : inner_(std::move(inner)) {}

  void register_projection(std::shared_ptr<Projection> projection) override {
    inner_->register_projection(std::move(projection));
  }
  [[nodiscard]] State state() const override { return inner_->state(); }
  [[nodiscard]] Status transition_to(State target) override {
    return inner_->transition_to(target);
  }
  [[nodiscard]] Result<std::size_t, Error> dispatch(const Event& event,
                                                    const Context& context) override {
    return inner_->dispatch(event, context);
  }
  [[nodiscard]] std::optional<Promotion> evaluate_auto_promote(
      std::string_view policy, const Outage& outage) const override {
    return inner_->evaluate_auto_promote(policy, outage);
  }

 private:
  std::shared_ptr<Router> inner_;
};

}  // namespace derail::router

#pragma once

#include <derail/scenarios/failover/deployment.hpp>

namespace derail::scenarios::routing {

/// What a host tells its observers with each event. The router's Context points to one.
struct Errand {
  Lease lease;
  std::shared_ptr<const Batch> batch;
  /// The event is to be set aside as a dead letter, so that the stream can go on.
  bool park = false;

  static const Errand& of(const router::Context& context) {
    return *std::any_cast<const Errand*>(context);
  }
};

/// The error of an observer whose write met the fence.
router::Error fenced_out();
/// The error of a journal whose batch is too large for the store.
router::Error batch_too_large();

/// A projection that keeps its position in the fenced store, in one write with each effect. Derive
/// from it to change one step.
class Observer : public router::Projection {
 public:
  Observer(Node& self, const Deployment& deployment, FencedStore& store, std::uint32_t index)
      : self_(self), deployment_(deployment), store_(store), index_(index) {}

  /// At each promotion, with what the store holds for this observer.
  virtual void resume_after(std::optional<router::Position> saved) { applied_ = saved; }

  [[nodiscard]] std::vector<router::TypeCode> observes() const override;
  [[nodiscard]] router::Status on_event(const router::Event& event,
                                        const router::Context& context) override;
  [[nodiscard]] router::Status on_state_change(router::State target) override;
  [[nodiscard]] std::optional<router::Position> last_applied() const override { return applied_; }

 protected:
  [[nodiscard]] bool is_journal() const { return index_ == journal; }
  /// Does the event's work, and then saves.
  virtual router::Status project(const router::Event& event, const Errand& errand);
  virtual router::Status save(Write::Kind kind, router::Position at, const Errand& errand);

  Node& self_;
  const Deployment& deployment_;
  FencedStore& store_;
  std::uint32_t index_;
  std::optional<router::Position> applied_;
};

}  // namespace derail::scenarios::routing

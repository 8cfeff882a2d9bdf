#pragma once

#include <derail/sim/world/internal/run_state.hpp>

namespace derail::detail {

/// A source on top of another, which answers whatever this one leaves to it.
class Layer : public Source {
 public:
  explicit Layer(Source& below) : below_(below) {}

  void begin(const WorldView& world) override {
    run_ = &world.run;
    below_.begin(world);
  }
  [[nodiscard]] bool may_differ(Kind kind) const override { return below_.may_differ(kind); }
  Answer decide(const Draw& draw) override { return below_.decide(draw); }
  std::vector<TimedOperation> operations(const Site& site, const Load& load) override {
    return below_.operations(site, load);
  }
  std::vector<TimedFault> timed_faults(const Routes& routes) override {
    return below_.timed_faults(routes);
  }
  [[nodiscard]] std::optional<Time> horizon() const override { return below_.horizon(); }
  void took(const std::function<Decision()>& describe) override { below_.took(describe); }

 protected:
  /// When a stream made a draw: the time, and how many it had already made at that time.
  struct DrawTime {
    Time time = Time::min();
    std::uint32_t draws_before = 0;

    auto operator<=>(const DrawTime&) const = default;
  };

  [[nodiscard]] Time now() const { return run_ != nullptr ? run_->now : Time{}; }
  /// The moment of a draw that is made now, by a stream whose last was at `last`.
  [[nodiscard]] DrawTime draw_time_after(DrawTime last) const {
    return {now(), last.time == now() ? last.draws_before + 1 : 0};
  }

 private:
  Source& below_;
  const RunState* run_ = nullptr;
};

}  // namespace derail::detail

#include <derail/sim/shrink/internal/reroll.hpp>
#include <derail/sim/source/internal/dice_source.hpp>
#include <derail/sim/source/internal/layer.hpp>
#include <derail/sim/source/internal/replay.hpp>

namespace derail::detail {
namespace {

/// Leaves out what a Reroll does not keep. A lower share keeps a part of what a higher one does.
class Thinning final : public Layer {
 public:
  Thinning(Source& dice, const Reroll& reroll) : Layer(dice), reroll_(reroll) {}

  [[nodiscard]] bool may_differ(Kind kind) const override {
    return !reroll_.unrolled[place(kind)] && Layer::may_differ(kind);
  }

  Answer decide(const Draw& draw) override {
    return reroll_.unrolled[place(draw.kind)] ? Answer{draw.range.simplest} : Layer::decide(draw);
  }

  std::vector<TimedOperation> operations(const Site& site, const Load& load) override {
    std::vector<TimedOperation> all = Layer::operations(site, load);
    std::erase_if(all, [&](const TimedOperation& operation) {
      return !keeps(site.key, operation.id, reroll_.operations);
    });
    return all;
  }

  std::vector<TimedFault> timed_faults(const Routes& routes) override {
    std::vector<TimedFault> all = Layer::timed_faults(routes);
    std::erase_if(all, [&](const TimedFault& fault) {
      return !keeps(stream_key(fault.stream), fault.index, reroll_.timed_faults);
    });
    return all;
  }

 private:
  [[nodiscard]] bool keeps(std::uint64_t stream, std::uint32_t index, Rate share) const {
    return Dice(combine(reroll_.dice_seed, stream), index).chance(share);
  }

  Reroll reroll_;
};

}  // namespace

RunResult run_reroll(const Setup& setup, const Settings& settings, const Strategy& strategy,
                     const Reroll& reroll, const DecisionList& list, const Observers& observers) {
  Plan plan = strategy.plan(reroll.plan_seed);
  plan.seed = reroll.dice_seed;
  plan.shortened_to = reroll.fault_phase;
  DiceSource dice(plan);
  Thinning thinned(dice, reroll);
  return replay(setup, settings, list, thinned, observers);
}

}  // namespace derail::detail

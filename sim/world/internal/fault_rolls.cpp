// How a search chooses its crashes, pauses, partitions, clogs and clock jumps.

#include <derail/sim/world/internal/simulation.hpp>

namespace derail::detail {
namespace {

using Verb = FaultStep::Verb;

constexpr Duration longest_jump = 10min;
constexpr int most_flaps = 6;

class Roller {
 public:
  explicit Roller(Simulation& sim) : sim_(sim), phase_(sim.heal_at.time_since_epoch()) {}

  std::vector<ScheduledFault> roll() && {
    const std::size_t nodes = sim_.processes.size();
    const std::size_t exposed = std::ranges::count(sim_.processes, false, &Process::spared);
    for (const auto& process : sim_.processes) {
      if (!process->spared) {
        roll_for_node(*process, exposed, Fault::crash, "crash", Verb::crash);
        roll_for_node(*process, exposed, Fault::pause, "pause", Verb::pause);
      }
      roll_for_node(*process, nodes, Fault::clock, "clock", Verb::jump);
    }
    if (nodes > 1) {
      roll_partitions();
      roll_clogs();
    }
    return std::move(rolled_);
  }

 private:
  FaultStep timed(Verb verb, Dice& dice, Duration shortest) const {
    FaultStep step{.verb = verb, .at = Time(sim_.on_tick(dice.between(0ns, phase_ - 1ns)))};
    step.length = sim_.aim.outage_length(dice, shortest);
    return step;
  }

  void add(const auto& stream, std::uint32_t& index, const FaultStep& step) {
    if (step.at < sim_.heal_at) rolled_.push_back({step, stream.name().text(), index++});
  }

  void roll_for_node(const Process& process, std::size_t among, Fault fault, const Label& name,
                     Verb verb) {
    const Rate mean{sim_.plan.rates[fault].millionths / among};
    if (!mean) return;
    const Stream stream = Stream("fault") / name / process.label;
    Dice dice = sim_.decider.dice(stream.key());
    std::uint32_t index = 0;
    for (auto left = dice.count_around(mean); left > 0; --left) {
      FaultStep step = timed(verb, dice, verb == Verb::pause ? 10ms : 1ms);
      step.left.nodes = {process.address()};
      if (verb == Verb::jump) {
        step.length.reset();
        step.amount = sim_.round_length(dice.spread(1ms, longest_jump));
        if (dice.below(2) == 0) step.amount = -step.amount;
      }
      add(stream, index, step);
    }
  }

  // A flapping partition is several short ones, so that a shrinker can drop each.
  void roll_partitions() {
    enum class Shape { full, one_way, bridged, flapping };
    const Stream stream = Stream("fault") / "partition";
    Dice dice = sim_.decider.dice(stream.key());
    std::uint32_t index = 0;
    for (auto left = dice.count_around(sim_.plan.rates[Fault::partition]); left > 0; --left) {
      const auto shape = static_cast<Shape>(dice.below(4));
      FaultStep step = timed(shape == Shape::one_way ? Verb::cut_one_way : Verb::cut, dice, 10ms);
      std::vector<Address> order = sim_.network.routes().split_order(dice);
      const auto middle = order.begin() + dice.spread(1, std::ssize(order) - 1);
      step.left.nodes.assign(order.begin(), middle);
      step.right.nodes.assign(middle, order.end());
      if (shape == Shape::bridged) {
        auto& larger = (step.left.nodes.size() > step.right.nodes.size() ? step.left : step.right);
        if (larger.nodes.size() > 1) larger.nodes.pop_back();
      }
      if (dice.below(2) == 0) std::swap(step.left, step.right);
      std::ranges::sort(step.left.nodes);
      std::ranges::sort(step.right.nodes);

      const std::int64_t flaps = shape == Shape::flapping ? dice.between(2, most_flaps) : 1;
      step.length = sim_.round_length(*step.length / flaps);
      for (std::int64_t flap = 0; flap < flaps; ++flap) {
        add(stream, index, step);
        step.at += *step.length + sim_.round_length(dice.between(0ns, *step.length));
      }
    }
  }

  void roll_clogs() {
    const Stream stream = Stream("fault") / "clog";
    Dice dice = sim_.decider.dice(stream.key());
    std::uint32_t index = 0;
    for (auto left = dice.count_around(sim_.plan.rates[Fault::clog]); left > 0; --left) {
      FaultStep step = timed(Verb::clog, dice, 10ms);
      const Process& from = *sim_.processes[dice.below(sim_.processes.size())];
      const auto neighbours = from.neighbours();
      step.left.nodes = {from.address()};
      step.right.nodes = {neighbours[dice.below(neighbours.size())]};
      add(stream, index, step);
    }
  }

  Simulation& sim_;
  Duration phase_;
  std::vector<ScheduledFault> rolled_;
};

}  // namespace

std::vector<ScheduledFault> roll_timed_faults(Simulation& sim) { return Roller(sim).roll(); }

}  // namespace derail::detail

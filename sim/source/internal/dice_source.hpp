#pragma once

#include <derail/sim/source/internal/pursuer.hpp>
#include <derail/sim/source/internal/value_rolls.hpp>
#include <derail/sim/source/plan.hpp>
#include <derail/sim/world/internal/run_state.hpp>
#include <derail/sim/world/settings/internal/rules.hpp>

namespace derail::detail {

/// The multiples of a run's tick within a span of latencies.
class LatencyGrid {
 public:
  LatencyGrid() = default;
  LatencyGrid(Span span, const Plan& plan);

  [[nodiscard]] Duration usual(std::uint64_t bits) const {
    return first_ + static_cast<std::int64_t>(scale_below(bits, count_)) * tick_;
  }
  /// From just past the usual to hundreds of times that.
  [[nodiscard]] Duration long_tail(Dice& dice) const;

 private:
  Duration first_{}, tick_{}, most_{};
  std::uint64_t count_ = 1;
  std::int64_t longest_delay_ = longest_delay;
};

/// Rolls every decision from dice of its own, which are a hash of the seed, the stream and the
/// index. The plan only loads them. timed_rolls.cpp rolls the operations and the timed faults.
class DiceSource final : public Source {
 public:
  explicit DiceSource(const Plan& plan);

  void begin(const WorldView& world) override;
  [[nodiscard]] bool may_differ(Kind kind) const override;
  Answer decide(const Draw& draw) override;
  MessageFate decide_message(const Draw& latency) override;
  std::vector<TimedOperation> operations(const Site& site, const Load& load) override;
  std::vector<TimedFault> timed_faults(const Routes& routes) override;
  [[nodiscard]] std::optional<Time> horizon() const override { return std::nullopt; }

 private:
  /// The relative chances of the three things that can strike a call or a probe.
  struct Harms {
    std::uint64_t error = 0, crash = 0, pause = 0;
  };

  /// A piece of damage that is due at the next moment of its kind, once so much of the fault phase
  /// has passed.
  struct AwaitedDamage {
    Rate share_of_phase;
    std::string_view moment;
  };

  [[nodiscard]] Dice dice_at(std::uint64_t key, std::uint32_t index = 0) const {
    return Dice(key + seed_, index);
  }
  [[nodiscard]] Dice dice_of(const Draw& draw) const;

  Answer roll_seldom(const Draw& draw);
  Answer roll_telling(const Draw& draw);
  [[nodiscard]] MessageFate roll_message_fault(const Draw& draw, std::uint64_t bits) const;
  Answer roll_write_fault(const Draw& draw, Dice& dice) const;
  Answer roll_call_fault(const Draw& draw);
  Answer roll_harm(const Draw& draw, Harms harms, Dice dice);
  [[nodiscard]] Answer roll_call_latency(const Draw& draw) const;
  Answer roll_probe(const Draw& draw);
  [[nodiscard]] Answer roll_order(const Draw& draw) const;
  [[nodiscard]] std::int64_t roll_clock(Shape shape, Dice& dice) const;

  void plan_damage();
  /// Whether some damage is to strike here.
  bool rolls_damage(const Draw& draw, Dice& dice);
  Answer roll_commit(const Draw& draw, Dice& dice) const;

  /// Counts the nodes that are not spared.
  [[nodiscard]] std::size_t exposed_nodes() const;
  /// Whether the plan's chances apply to `family`: the sites that one line of code makes.
  [[nodiscard]] bool covers(std::uint64_t family) const;
  /// The chance of `fault` at one site of that family.
  [[nodiscard]] Rate rate(Fault fault, std::uint64_t family) const;
  /// Whether some fault is to strike this call or probe, whatever the rates.
  bool aims_at(const Draw& draw, std::uint64_t family);

  [[nodiscard]] FaultStep roll_step(FaultStep::Verb verb, Dice& dice, Duration shortest) const;
  void roll_for_node(std::vector<TimedFault>& all, std::size_t node, std::size_t among, Fault fault,
                     FaultStep::Verb verb) const;
  void roll_partitions(std::vector<TimedFault>& all, const Routes& routes) const;
  void roll_clogs(std::vector<TimedFault>& all, const Routes& routes) const;

  [[nodiscard]] Duration phase() const { return run_->heal_at.time_since_epoch(); }
  [[nodiscard]] Duration on_tick(Duration duration) const {
    return duration - duration % plan_.tick;
  }
  /// A whole number of ticks and of milliseconds, and not zero.
  [[nodiscard]] Duration round_length(Duration length) const;
  [[nodiscard]] Duration outage_length(Dice& dice, Duration shortest = 1ms) const;

  std::uint64_t seed_;
  std::array<Roll, all_kinds.size()> rolls_{};  // The table's, less those that the plan turns off.
  LatencyGrid message_grid_, call_grid_;
  std::uint64_t any_message_fault_ = 0;  // No message is struck more often, out of 2^32.
  Plan plan_;
  std::optional<Pursuer> pursuer_;
  const RunState* run_ = nullptr;
  const Rules* rules_ = nullptr;
  const Roster* nodes_ = nullptr;
  std::uint32_t aftermath_ = 0;   // How many more sites follow closely on a fault or a recovery.
  std::uint64_t recoveries_ = 0;  // The run's, when a site was last aimed at.
  TellingValues telling_;
  std::vector<AwaitedDamage> awaited_damage_;
  Rate exceptions_;  // How many changes differ from the rest in the latest power cut.
};

}  // namespace derail::detail

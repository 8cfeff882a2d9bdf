// How a search chooses its operations, crashes, pauses, partitions, clogs and clock jumps.

#include <derail/sim/source/internal/dice_source.hpp>
#include <derail/sim/world/network/internal/routes.hpp>
#include <derail/sim/world/nodes/internal/roster.hpp>

namespace derail::detail {
namespace {

using Verb = FaultStep::Verb;

Draw timed_stream(const auto&... names) {
  return {Kind::timed_fault, site_of(Kind::timed_fault, names...)};
}

// Those before any point of this order are connected, so cutting there splits the graph.
std::vector<Address> split_order(const Routes& routes, std::size_t nodes, Dice& dice) {
  if (!routes.is_mesh()) return routes.nearest_first(Address(dice.below(nodes)));
  std::vector<Address> order;
  for (std::size_t node = 0; node < nodes; ++node) {
    order.emplace_back(node);
    std::swap(order.back(), order[dice.below(node + 1)]);
  }
  return order;
}

}  // namespace

std::vector<TimedOperation> DiceSource::operations(const Site& site, const Load& load) {
  enum class Rhythm { steady, bursts, one_spell };
  const std::uint64_t on_any_node = site_of(Kind::operation, *site.names[1]).key;
  if (!dice_at(on_any_node).chance(plan_.operation_share)) return {};

  const std::int64_t allowed =
      load.one_per ? phase() / std::max(*load.one_per, 1ns) + 1 : load.most;
  const std::int64_t full = std::clamp<std::int64_t>(allowed, 0, most_operations);
  const std::int64_t most = std::min(full, scaled(full, plan_.load.millionths, Rate::one) + 2);
  Dice dice = dice_at(site.key);
  const std::int64_t count = dice.below(4) == 0 ? dice.spread(0, most) : dice.between(0, most);
  const auto rhythm = static_cast<Rhythm>(dice.below(3));
  const std::uint64_t bursts = 1 + dice.below(count / 6 + 1);
  const Duration burst_width = dice.spread(10us, 100ms);
  const Duration spell = dice.between(1ns, phase());
  const Duration spell_start = dice.between(0ns, phase() - spell);

  std::vector<TimedOperation> all(count);
  for (TimedOperation& operation : all) {
    Duration offset{};
    if (rhythm == Rhythm::steady) {
      offset = dice.between(0ns, phase());
    } else if (rhythm == Rhythm::one_spell) {
      offset = spell_start + dice.between(0ns, spell);
    } else {
      // All nodes and kinds draw on the same burst times, so that their bursts collide.
      const auto burst = static_cast<std::uint32_t>(dice.below(bursts));
      offset = dice_at(hash_name("bursts"), burst).between(0ns, phase());
      offset += dice.between(0ns, burst_width);
    }
    operation.at = Time(on_tick(offset % phase()));
  }
  std::ranges::sort(all, {}, &TimedOperation::at);
  for (std::uint32_t id = 0; id < all.size(); ++id) all[id].id = id;
  return all;
}

std::size_t DiceSource::exposed_nodes() const {
  return std::ranges::count(nodes_->all, false, &Process::spared);
}

std::vector<TimedFault> DiceSource::timed_faults(const Routes& routes) {
  std::vector<TimedFault> all;
  const std::size_t nodes = nodes_->size();
  const std::size_t exposed = exposed_nodes();
  for (std::size_t node = 0; node < nodes; ++node) {
    if (!(*nodes_)[node].spared) {
      roll_for_node(all, node, exposed, Fault::crash, Verb::crash);
      roll_for_node(all, node, exposed, Fault::pause, Verb::pause);
    }
    roll_for_node(all, node, nodes, Fault::clock, Verb::jump);
  }
  if (nodes > 1) {
    roll_partitions(all, routes);
    roll_clogs(all, routes);
  }
  return all;
}

FaultStep DiceSource::roll_step(Verb verb, Dice& dice, Duration shortest) const {
  FaultStep step{.verb = verb, .at = Time(on_tick(dice.between(0ns, phase() - 1ns)))};
  step.length = outage_length(dice, shortest);
  const Rate long_ones{plan_.long_outages.millionths / (verb == Verb::crash ? 2 : 1)};
  if (long_ones && dice.chance(long_ones)) {
    step.length = round_length(dice.between(phase() / 8, phase() / 3 * 2));
  }
  return step;
}

void DiceSource::roll_for_node(std::vector<TimedFault>& all, std::size_t node, std::size_t among,
                               Fault fault, Verb verb) const {
  constexpr Duration longest_jump = 10min;
  const Rate mean{plan_.rates[fault].millionths / among};
  if (!mean) return;
  const Label name = Label::of_lasting(all_faults[place(fault)].name);
  const Draw stream = timed_stream(name, (*nodes_)[node].label);
  Dice dice = dice_at(stream.site.key);
  const std::uint64_t count = dice.count_around(mean);
  for (std::uint32_t index = 0; index < count; ++index) {
    FaultStep step = roll_step(verb, dice, verb == Verb::pause ? 10ms : 1ms);
    step.left.nodes = {Address(node)};
    if (verb == Verb::jump) {
      step.length.reset();
      step.amount = round_length(dice.spread(1ms, longest_jump));
      if (dice.below(2) == 0) step.amount = -step.amount;
    }
    all.push_back({std::move(step), stream.stream(), index});
  }
}

// A flapping partition is several short ones, so that a shrinker can drop each.
void DiceSource::roll_partitions(std::vector<TimedFault>& all, const Routes& routes) const {
  enum class Form { full, one_way, bridged, flapping };
  constexpr int most_flaps = 6;
  constexpr Label name = "partition";
  const Draw stream = timed_stream(name);
  Dice dice = dice_at(stream.site.key);
  std::uint32_t index = 0;
  for (auto left = dice.count_around(plan_.rates[Fault::partition]); left > 0; --left) {
    const auto form = static_cast<Form>(dice.below(4));
    FaultStep step = roll_step(form == Form::one_way ? Verb::cut_one_way : Verb::cut, dice, 10ms);
    std::vector<Address> order = split_order(routes, nodes_->size(), dice);
    if (plan_.partitions_around_spared && exposed_nodes() > 1 &&
        dice.chance(plan_.partitions_around_spared)) {
      std::erase_if(order, [&](Address node) { return (*nodes_)[node].spared; });
    }
    const auto middle = order.begin() + dice.spread(1, std::ssize(order) - 1);
    step.left.nodes.assign(order.begin(), middle);
    step.right.nodes.assign(middle, order.end());
    if (form == Form::bridged) {
      auto& larger = (step.left.nodes.size() > step.right.nodes.size() ? step.left : step.right);
      if (larger.nodes.size() > 1) larger.nodes.pop_back();
    }
    if (dice.below(2) == 0) std::swap(step.left, step.right);
    std::ranges::sort(step.left.nodes);
    std::ranges::sort(step.right.nodes);

    const std::int64_t flaps = form == Form::flapping ? dice.between(2, most_flaps) : 1;
    step.length = round_length(*step.length / flaps);
    for (std::int64_t flap = 0; flap < flaps; ++flap) {
      if (step.at < run_->heal_at) all.push_back({step, stream.stream(), index++});
      step.at += *step.length + round_length(dice.between(0ns, *step.length));
    }
  }
}

void DiceSource::roll_clogs(std::vector<TimedFault>& all, const Routes& routes) const {
  constexpr Label name = "clog";
  const Draw stream = timed_stream(name);
  Dice dice = dice_at(stream.site.key);
  const std::uint64_t count = dice.count_around(plan_.rates[Fault::clog]);
  for (std::uint32_t index = 0; index < count; ++index) {
    FaultStep step = roll_step(Verb::clog, dice, 10ms);
    const Address from(dice.below(nodes_->size()));
    const std::vector<Address> neighbours = routes.neighbours(from);
    step.left.nodes = {from};
    step.right.nodes = {neighbours[dice.below(neighbours.size())]};
    all.push_back({std::move(step), stream.stream(), index});
  }
}

}  // namespace derail::detail

#include <derail/sim/source/internal/pursuer.hpp>
#include <derail/sim/world/internal/run_state.hpp>
#include <derail/sim/world/nodes/internal/roster.hpp>
#include <derail/sim/world/settings/internal/rules.hpp>

#include <algorithm>
#include <chrono>
#include <utility>

namespace derail::detail {
namespace {

/// More than these would make a long run's case too large to shrink.
constexpr std::uint32_t most_strikes = 100;
/// A program's threads take time, so the messages of its broadcast leave a little apart.
constexpr Duration burst_of_a_program = 1ms;

struct BlowInfo {
  FaultStep::Verb verb;
  Fault fault;
};

// In the order of Pursuit::Blow.
constexpr std::array<BlowInfo, Pursuit::blows> all_blows{{
    {FaultStep::Verb::cut, Fault::partition},
    {FaultStep::Verb::cut, Fault::partition},
    {FaultStep::Verb::cut_one_way, Fault::partition},
    {FaultStep::Verb::clog, Fault::clog},
    {FaultStep::Verb::crash, Fault::crash},
    {FaultStep::Verb::pause, Fault::pause},
}};

bool is_outage(Pursuit::Blow blow) { return blow >= Pursuit::Blow::crash; }

// Nodes that one line of a scenario adds have functions of one type.
bool are_peers(const Process& one, const Process& other) {
  return !one.spared && !other.spared && one.main.target_type() == other.main.target_type() &&
         one.make.target_type() == other.make.target_type();
}

}  // namespace

std::size_t most_replicas(const Roster& nodes) {
  std::vector<std::pair<const Process*, std::size_t>> groups;
  std::size_t most = 0;
  for (const auto& node : nodes.all) {
    if (node->spared) continue;
    auto group = std::ranges::find_if(
        groups, [&](const auto& known) { return are_peers(*known.first, *node); });
    if (group == groups.end()) group = groups.insert(group, {node.get(), 0});
    most = std::max(most, ++group->second);
  }
  return most;
}

Pursuer::Pursuer(const Pursuit& pursuit, const WorldView& world, std::uint64_t seed)
    : pursuit_(pursuit),
      world_(world),
      dice_(combine(seed, hash_name("pursuit"))),
      hop_(std::clamp<Duration>(std::max(world.rules.latency.most, world.rules.call_latency.most),
                                1us, longest_duration / 64)),
      nodes_(world.nodes.size()) {
  // A fault whose rate a setting fixes, or turns off, gets no more strikes.
  for (std::size_t blow = 0; blow < all_blows.size(); ++blow) {
    if (world.rules.rates[all_blows[blow].fault]) pursuit_.weights[blow] = 0;
  }
  const std::size_t blow = Dice(pursuit.seed).weighted(pursuit_.weights);
  if (blow < all_blows.size()) blow_ = static_cast<Blow>(blow);
}

void Pursuer::see(const Sign& sign) {
  if (!blow_ || world_.run.healed || strikes_ == most_strikes) return;
  if (!sign.node.spared) {
    switch (sign.type) {
      case Sign::Type::message: see_message(sign); break;
      case Sign::Type::probe: see_cue(sign.node, Cue::probe, sign.family); break;
      case Sign::Type::call: see_cue(sign.node, Cue::call, sign.family); break;
      case Sign::Type::line:
        if (lines_seen_.take(sign.family) == 0) see_cue(sign.node, Cue::new_line);
        see_cue(sign.node, Cue::line, sign.family);
    }
  }
  if (target_ != nullptr && world_.run.now >= due_ && !is_struck(*target_)) strike(0ns);
}

void Pursuer::see_message(const Sign& sign) {
  Watched& sender = nodes_[sign.node.index];
  sender.has_sent = true;
  if (sign.receiver->spared) return see_cue(sign.node, Cue::answer);
  const Duration burst = sign.node.runs_program ? burst_of_a_program : 0ns;
  if (!sender.burst_at || world_.run.now > *sender.burst_at + burst) {
    sender.burst_at = world_.run.now;
    sender.burst_first_to = sign.receiver;
    sender.burst_is_broadcast = false;
    see_cue(sign.node, Cue::message, sign.family);
  } else if (sign.receiver != sender.burst_first_to &&
             !std::exchange(sender.burst_is_broadcast, true)) {
    see_cue(sign.node, Cue::broadcast);
  }
}

// A world does not say beforehand which cues it has. Ranking them by a hash picks one evenly among
// those that have come. A broadcast is the best stand-in, as it is mostly a leader that makes one.
void Pursuer::see_cue(const Process& node, Cue cue, std::uint64_t family) {
  const std::uint64_t preference = cue == pursuit_.cue ? 3 : cue == Cue::broadcast ? 2 : 1;
  const std::uint64_t rank =
      preference << 62 | Dice(~pursuit_.seed + family, place(cue)).bits() >> 2;
  if (rank < cue_rank_) return;
  if (std::exchange(cue_rank_, rank) < rank) {
    target_ = nullptr;
    usual_length_ = roll_usual_length();
    if (strikes_ == 0) due_ = world_.run.now + dice_.between(0ns, usual_length_);
  }
  // A leader that has been cut off still acts as one. The pursuit waits for its successor.
  if (is_struck(node)) return;
  streak_ = std::exchange(target_, &node) == &node ? streak_ + 1 : 1;
  const bool is_rare = cue == Cue::probe || cue == Cue::line || cue == Cue::new_line;
  if (streak_ == (is_rare ? 1 : pursuit_.streak) && dice_.chance(pursuit_.on_arrival)) {
    strike(dice_.between(0ns, hop_ * pursuit_.within_hops));
  }
}

Duration Pursuer::roll_usual_length() const {
  Dice dice(pursuit_.seed, 1);
  const Duration phase = world_.run.heal_at.time_since_epoch();
  Duration length = world_.run.now.time_since_epoch() / 2 * 3;
  if (pursuit_.scale == Pursuit::Scale::latency) length = dice.spread(8 * hop_, 40 * hop_);
  if (pursuit_.scale == Pursuit::Scale::fault_phase) length = dice.spread(phase / 24, phase / 4);
  return std::max(std::min(length, phase / 4), 3 * hop_);
}

// With more than two nodes out, most systems do nothing that could go wrong.
void Pursuer::strike(Duration delay) {
  using std::chrono::ceil;
  const Time now = world_.run.now;
  if (latest_ends_.front() > now) return;
  const Duration period(scaled(usual_length_.count(), pursuit_.period.millionths, Rate::one));
  const Time at = ceil<std::chrono::microseconds>(now + delay + 1ns);
  due_ = at + dice_.between(period / 2, period * 2);
  // Cutting off a node that sends nothing would do nothing.
  if (!is_outage(*blow_) && !nodes_[target_->index].has_sent) return;

  const Duration length =
      ceil<std::chrono::milliseconds>(dice_.between(usual_length_ / 2, usual_length_ * 2));
  FaultStep step{.verb = all_blows[place(*blow_)].verb, .at = at, .length = length};
  step.left.nodes = {target_->address()};
  if (!is_outage(*blow_)) step.right.nodes = others(*blow_ != Blow::cut_from_all);
  if (!world_.lookout.add_fault({std::move(step), "fault/strike", strikes_})) return;
  ++strikes_;
  nodes_[target_->index].struck_until = latest_ends_.front() = at + length;
  std::ranges::sort(latest_ends_);
}

std::vector<Address> Pursuer::others(bool only_peers) const {
  std::vector<Address> found;
  for (const auto& node : world_.nodes.all) {
    if (node.get() != target_ && (!only_peers || are_peers(*node, *target_)))
      found.push_back(node->address());
  }
  return found.empty() && only_peers ? others(false) : found;
}

bool Pursuer::is_struck(const Process& node) const {
  return world_.run.now < nodes_[node.index].struck_until;
}

}  // namespace derail::detail

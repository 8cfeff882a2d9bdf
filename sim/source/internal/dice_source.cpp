#include <derail/sim/source/internal/dice_source.hpp>

#include <boost/container/small_vector.hpp>

#include <algorithm>

namespace derail::detail {
namespace {

constexpr std::array message_faults{Fault::loss, Fault::duplicate, Fault::delay};

std::uint64_t out_of_2_32(Rate rate) { return (rate.millionths << 32) / Rate::one; }

// The same call to the same store is one family, whichever node makes it.
std::uint64_t family_of_call(const Draw& draw) {
  return draw.site.names[0]->hash() + draw.site.names[2]->hash();
}

Fault fault_of_call(const Draw& draw) {
  return draw.kind == Kind::store_fault ? Fault::store : Fault::disk;
}

// Gives the simplest outcome if none has any weight.
std::int64_t roll_weighted(const Draw& draw, Dice& dice, auto weight_of) {
  boost::container::small_vector<std::uint64_t, 16> weights;
  for (const NamedOutcome& outcome : draw.outcomes()) {
    const std::uint64_t weight = weight_of(outcome);
    weights.push_back(draw.is_open(weights.size()) ? weight : 0);
  }
  const std::size_t rolled = dice.weighted({weights.data(), weights.size()});
  return rolled == weights.size() ? draw.range.simplest : static_cast<std::int64_t>(rolled);
}

std::int64_t roll_weighted(const Draw& draw, Dice& dice) {
  return roll_weighted(draw, dice, [](const NamedOutcome& outcome) { return outcome.weight; });
}

// Headers and trailers are short, so that is where a write should come apart.
std::int64_t roll_near_ends(Range range, Dice& dice) {
  const std::int64_t depth = dice.spread(range.least, range.most);
  return dice.below(2) == 0 ? depth : range.most + range.least - depth;
}

// Damage at the very start of a record is the easiest to mistake for something else.
std::int64_t roll_near_least(Range range, Dice& dice) {
  switch (dice.below(4)) {
    case 0: return range.least;
    case 1: return dice.between(range.least, range.most);
    default: return dice.spread(range.least, range.most);
  }
}

}  // namespace

LatencyGrid::LatencyGrid(Span span, const Plan& plan)
    : first_((span.least + plan.tick - 1ns) / plan.tick * plan.tick),
      tick_(plan.tick),
      most_(span.most),
      longest_delay_(scaled(longest_delay, plan.longest_delay.millionths, Rate::one)) {
  if (first_ > span.most) {
    first_ = span.least;
  } else {
    count_ = (span.most - first_) / tick_ + 1;
  }
}

Duration LatencyGrid::long_tail(Dice& dice) const {
  const Duration usual = std::max(most_, tick_);
  const Duration longest = std::min(usual * longest_delay_, longest_duration / 8);
  return (dice.spread(usual, std::max(usual, longest)) / tick_ + 1) * tick_;
}

DiceSource::DiceSource(const Plan& plan)
    : seed_(combine(plan.seed, hash_name("seed"))),
      plan_(plan),
      telling_(dice_at(hash_name("telling values"))) {
  for (const KindInfo& info : all_kinds) rolls_[place(info.kind)] = info.roll;
}

// The scenario and the settings have the last word over the strategy.
void DiceSource::begin(const WorldView& world) {
  run_ = &world.run;
  rules_ = &world.rules;
  nodes_ = &world.nodes;
  if (plan_.suit_world != nullptr) {
    plan_.suit_world(plan_, {rules_->has_programs, exposed_nodes(), most_replicas(world.nodes)});
  }
  if (plan_.pursuit) {
    pursuer_.emplace(*plan_.pursuit, world, seed_);
    world.lookout.on_sign = [this](const Sign& sign) { pursuer_->see(sign); };
  }
  for (const FaultInfo& info : all_faults) {
    Rate& planned = plan_.rates[info.fault];
    planned = rules_->rates[info.fault].value_or(planned);
  }
  if (!rules_->allows(Fault::crash)) plan_.crash_at_call = plan_.crash_at_probe = {};
  if (!rules_->allows(Fault::pause)) plan_.pause_at_call = plan_.pause_at_probe = {};
  plan_.tick = rules_->tick.value_or(std::clamp(rules_->latency.most / 2, 1ns, plan_.tick));
  message_grid_ = LatencyGrid(rules_->latency, plan_);
  call_grid_ = LatencyGrid(rules_->call_latency, plan_);
  for (const Fault fault : message_faults) any_message_fault_ += out_of_2_32(plan_.rates[fault]);

  if (!rules_->damage.allows_any()) plan_.rates[Fault::damage] = {};
  plan_damage();
  if (!plan_.rates[Fault::reorder]) std::ranges::replace(rolls_, Roll::order, Roll::never);
  if (!(plan_.crash_at_probe || plan_.pause_at_probe || plan_.aim_at_first ||
        plan_.aim_at_aftermath)) {
    rolls_[place(Kind::probe)] = Roll::never;
  }
}

bool DiceSource::may_differ(Kind kind) const { return rolls_[place(kind)] != Roll::never; }

[[gnu::always_inline]] inline Dice DiceSource::dice_of(const Draw& draw) const {
  const KindInfo& info = info_of(draw.kind);
  return dice_at(info.aspect.empty() ? draw.site.key : combine(draw.site.key, info.aspect_hash),
                 draw.index);
}

// Each frequent roll has a function of its own, so that none pays for another's registers.
Answer DiceSource::decide(const Draw& draw) {
  const Roll roll = rolls_[place(draw.kind)];
  if (roll == Roll::telling) {
    if (draw.kind != Kind::chosen_number || draw.range.most >= few_values)
      return roll_telling(draw);
    return {static_cast<std::int64_t>(dice_of(draw).below(draw.range.most + 1))};
  }
  if (roll == Roll::call_latency) return roll_call_latency(draw);
  if (roll == Roll::call_fault) return roll_call_fault(draw);
  if (roll == Roll::order) return roll_order(draw);
  return roll == Roll::probe ? roll_probe(draw) : roll_seldom(draw);
}

[[gnu::noinline]] Answer DiceSource::roll_seldom(const Draw& draw) {
  const auto [simplest, least, most] = draw.range;
  Dice dice = dice_of(draw);
  switch (rolls_[place(draw.kind)]) {
    case Roll::weighted: return {roll_weighted(draw, dice)};
    case Roll::near_ends: return {roll_near_ends(draw.range, dice)};
    case Roll::near_least: return {roll_near_least(draw.range, dice)};
    case Roll::damage: return {rolls_damage(draw, dice) ? roll_weighted(draw, dice) : simplest};
    case Roll::commit: return roll_commit(draw, dice);
    case Roll::uniform: return {dice.between(least, most)};
    case Roll::generator: return {roll_recipe(dice)};
    case Roll::parameter: return {roll_parameter(draw, dice)};
    case Roll::age: return {roll_age(draw.range, dice)};
    case Roll::size: return {roll_size(draw.range, dice)};
    case Roll::knob: return {roll_knob(draw.range, dice)};
    case Roll::clock: return {roll_clock(info_of(draw.kind).shape, dice)};
    case Roll::exception: return {dice.chance(exceptions_) ? roll_weighted(draw, dice) : simplest};
    case Roll::fault_phase: {
      const auto [shortest, longest] = rules_->fault_phase;
      const auto share = scaled(plan_.length.millionths, plan_.shortened_to.millionths, Rate::one);
      const Duration extra(scaled((longest - shortest).count(), share, Rate::one));
      return {std::max(rules_->phase_for_script(), round_length(shortest + extra)).count()};
    }
    case Roll::message: {
      const auto [latency, copy_latency] = decide_message(draw);
      if (draw.kind == Kind::message_latency) return {std::max(least, latency.count())};
      if (draw.kind == Kind::message_drop) return {latency == no_duration ? 1 : 0};
      return {copy_latency != no_duration ? 1 : 0, copy_latency};
    }
    case Roll::jitter:
      return {std::chrono::floor<std::chrono::microseconds>(Duration(dice.between(least, most))) /
              1ns};
    case Roll::split: {
      const bool splits = most > 0 && dice.chance(rate(Fault::split, draw.site.names[2]->hash()));
      return {splits ? roll_near_ends({simplest, 1, most}, dice) : simplest};
    }
    case Roll::write_fault: return roll_write_fault(draw, dice);
    case Roll::power_cut: {
      constexpr std::array shares{Rate{}, percent(10), percent(50), percent(90)};
      exceptions_ = shares[dice.below(shares.size())];
      return {draw.spared ? simplest : roll_weighted(draw, dice)};
    }
    case Roll::rare_branch: {
      // Each branch is open in half of the runs that have any, unless a setting fixes the rate.
      const bool open =
          rules_->rates[Fault::rare] || dice_at(~draw.site.names[1]->hash()).below(2) == 0;
      return {open && dice.chance(plan_.rates[Fault::rare]) ? 1 : 0};
    }
    default: DERAIL_ASSERT(!may_differ(draw.kind)); return {simplest};
  }
}

[[gnu::noinline]] Answer DiceSource::roll_telling(const Draw& draw) {
  Dice dice = dice_of(draw);
  std::int64_t even = dice.between(draw.range.least, draw.range.most);
  if (draw.kind == Kind::chosen_duration) {
    even = draw.range.least + on_tick(Duration(even - draw.range.least)).count();
  }
  return {telling_.roll(draw, dice, even)};
}

// One hash decides a message: its high bits give the latency, its low bits any fault.
MessageFate DiceSource::decide_message(const Draw& latency) {
  const std::uint64_t bits = dice_at(latency.site.key, latency.index).bits();
  if (static_cast<std::uint32_t>(bits) < any_message_fault_ && latency.is_open(1)) [[unlikely]] {
    return roll_message_fault(latency, bits);
  }
  return {over_hops(message_grid_.usual(bits), latency.hops)};
}

[[gnu::noinline]] MessageFate DiceSource::roll_message_fault(const Draw& draw,
                                                             std::uint64_t bits) const {
  const Duration usual = over_hops(message_grid_.usual(bits), draw.hops);
  std::array<std::uint64_t, message_faults.size()> shares{};
  std::uint64_t threshold = 0;
  for (std::size_t i = 0; i < shares.size(); ++i) {
    shares[i] = rate(message_faults[i], draw.site.names[2]->hash()).millionths;
    threshold += out_of_2_32({shares[i]});
  }
  if (static_cast<std::uint32_t>(bits) >= threshold) return {usual};

  Dice dice = dice_at(draw.site.key, draw.index);
  dice.bits();  // These gave the usual latency.
  const Fault fault = message_faults[dice.weighted(shares)];
  if (fault == Fault::loss) return {no_duration};
  if (fault == Fault::delay) return {usual + message_grid_.long_tail(dice)};
  return {usual,
          dice.below(2) == 0 ? message_grid_.usual(dice.bits()) : message_grid_.long_tail(dice)};
}

Answer DiceSource::roll_write_fault(const Draw& draw, Dice& dice) const {
  const std::uint64_t port = draw.site.names[2]->hash();
  if (dice.chance(rate(Fault::reset, port))) return {place(WriteFate::reset)};
  if (!dice.chance(rate(Fault::delay, port))) return {};
  return {place(WriteFate::stalls), message_grid_.long_tail(dice)};
}

[[gnu::noinline]] Answer DiceSource::roll_order(const Draw& draw) const {
  constexpr std::int64_t furthest_rank = 4;
  Dice dice = dice_of(draw);
  return {dice.chance(plan_.rates[Fault::reorder]) ? dice.between(-furthest_rank, furthest_rank)
                                                   : 0};
}

[[gnu::noinline]] Answer DiceSource::roll_call_latency(const Draw& draw) const {
  Dice dice = dice_of(draw);
  const Duration usual = call_grid_.usual(dice.bits());
  const bool slow = !run_->healed && dice.chance(plan_.rates[Fault::delay]) &&
                    rate(Fault::delay, family_of_call(draw)) &&
                    (draw.thinning == 1 || dice.below(draw.thinning) == 0);
  return {(slow ? call_grid_.long_tail(dice) : usual).count()};
}

[[gnu::noinline]] Answer DiceSource::roll_call_fault(const Draw& draw) {
  const Fault fault = fault_of_call(draw);
  const std::uint64_t family = family_of_call(draw);
  Dice dice = dice_of(draw);
  if (aims_at(draw, family)) {
    const Harms harms{rules_->allows(fault) ? 3U : 0U, rules_->allows(Fault::crash) ? 3U : 0U,
                      rules_->allows(Fault::pause) ? 1U : 0U};
    return roll_harm(draw, harms, dice);
  }
  // Most calls end here, on one roll, without asking which sites this run covers.
  const std::uint64_t error =
      plan_.rates[fault].millionths * (rules_->rates[fault] ? draw.thinning : 1);
  const std::uint64_t crash = plan_.crash_at_call.millionths;
  const std::uint64_t roll = dice.below(Rate::one * draw.thinning);
  if (roll >= error + crash + plan_.pause_at_call.millionths) return {};
  Harms harms;
  if (roll < error) {
    harms.error = rate(fault, family) ? 1 : 0;
  } else if (covers(family)) {
    (roll < error + crash ? harms.crash : harms.pause) = 1;
  }
  return roll_harm(draw, harms, dice);
}

[[gnu::noinline]] Answer DiceSource::roll_harm(const Draw& draw, Harms harms, Dice dice) {
  if (draw.spared) harms = {harms.error};
  const std::array<std::uint64_t, 4> by_strike{0, harms.error, harms.crash, harms.pause};
  Dice in_use = dice_at(hash_name("call outcomes") + family_of_call(draw));
  const std::int64_t rolled = roll_weighted(draw, dice, [&](const NamedOutcome& outcome) {
    const bool used = in_use.chance(plan_.outcome_share) || rules_->rates[fault_of_call(draw)];
    return used ? outcome.weight * by_strike[place(outcome.strike)] : 0;
  });
  if (rolled != 0) aftermath_ = plan_.aftermath;
  switch (draw.outcomes()[rolled].takes) {
    case Takes::a_delay: return {rolled, call_grid_.long_tail(dice)};
    case Takes::a_length: return {rolled, outage_length(dice)};
    default: return {rolled};
  }
}

[[gnu::noinline]] Answer DiceSource::roll_probe(const Draw& draw) {
  if (draw.spared) return {};
  const std::uint64_t family = draw.site.names[1]->hash();
  const bool aimed = aims_at(draw, family);
  const std::uint64_t nothing = aimed ? 0 : Rate::one;
  const std::uint64_t crash =
      aimed ? rules_->allows(Fault::crash) : plan_.crash_at_probe.millionths;
  const std::uint64_t pause =
      aimed ? rules_->allows(Fault::pause) : plan_.pause_at_probe.millionths;
  Dice dice = dice_of(draw);
  const std::uint64_t roll = dice.below(nothing + crash + pause);
  if (roll < nothing || crash + pause == 0 || !(aimed || covers(family))) return {};
  return {roll < nothing + crash ? 1 : 2, outage_length(dice)};
}

std::int64_t DiceSource::roll_clock(Shape shape, Dice& dice) const {
  constexpr Duration largest_skew = 10s;
  constexpr std::int64_t largest_drift_ppm = 50'000;
  if (!dice.chance(std::min(plan_.rates[Fault::clock], percent(50)))) return 0;
  const std::int64_t size = shape == Shape::duration
                                ? round_length(dice.spread(1ms, largest_skew)).count()
                                : dice.spread(1, largest_drift_ppm);
  return dice.below(2) == 0 ? size : -size;
}

bool DiceSource::covers(std::uint64_t family) const {
  return dice_at(family).chance(plan_.site_share);
}

Rate DiceSource::rate(Fault fault, std::uint64_t family) const {
  const Rate planned = plan_.rates[fault];
  if (!planned || rules_->rates[fault]) return planned;
  return covers(family + place(fault)) ? planned : Rate{};
}

bool DiceSource::aims_at(const Draw& draw, std::uint64_t family) {
  if (std::exchange(recoveries_, run_->recoveries) != run_->recoveries)
    aftermath_ = plan_.aftermath;
  // The division is in 32 bits, which is several times as fast.
  std::uint64_t chance = static_cast<std::uint32_t>(plan_.aim_at_first.millionths) /
                         ((draw.index + 1) * draw.aim_thinning);
  if (aftermath_ > 0) {
    --aftermath_;
    chance += plan_.aim_at_aftermath.millionths;
  }
  return chance != 0 && dice_at(~draw.site.key, draw.index).chance({chance}) && covers(family);
}

Duration DiceSource::round_length(Duration length) const {
  const Duration unit = std::max<Duration>(plan_.tick, 1ms);
  return std::max(unit, length - length % unit);
}

Duration DiceSource::outage_length(Dice& dice, Duration shortest) const {
  const Duration longest = phase() / static_cast<std::int64_t>(Rate::one) *
                           static_cast<std::int64_t>(plan_.longest_outage.millionths);
  return round_length(dice.spread(shortest, std::max(shortest, longest)));
}

}  // namespace derail::detail

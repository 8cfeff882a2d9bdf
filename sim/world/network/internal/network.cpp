#include <derail/sim/engine/input_error.hpp>
#include <derail/sim/world/internal/simulation.hpp>

#include <stdexcept>

namespace derail {
namespace detail {
namespace {

constexpr std::int64_t longest_tail = 256;  // Times the longest usual latency.
constexpr std::array message_faults{Fault::loss, Fault::duplicate, Fault::delay};
constexpr std::array<std::string_view, 2> drop_names{"delivered", "dropped"};
constexpr std::array<std::string_view, 2> duplicate_names{"once", "copy delayed"};

std::uint64_t out_of_2_32(Rate rate) { return (rate.millionths << 32) / Rate::one; }

Duration over_hops(Duration latency, std::int64_t hops) {
  const __int128_t whole = __int128_t{latency.count()} * hops;
  return whole < longest_duration.count() ? latency * hops : longest_duration;
}

Routes connected_routes(const Simulation& sim, std::span<const Link> links) {
  Routes routes(sim.processes.size(), links);
  const std::vector<Address> cut_off = routes.cut_off();
  if (cut_off.empty()) return routes;
  throw InputError(fmt::format("the topology has no path from {} to: {:.400}",
                               sim.name_of(Address(0)), sim.names_of(cut_off)));
}

Routes choose_routes(Simulation& sim) {
  const std::size_t nodes = sim.processes.size();
  std::vector<Link> links = sim.rules.links;
  for (const auto& [one, other] : sim.rules.named_links) {
    const Process* const first = sim.find(one);
    const Process* const second = sim.find(other);
    if (first != nullptr && second != nullptr)
      links.push_back({first->address(), second->address()});
  }
  if (!links.empty()) return connected_routes(sim, links);

  const auto& shapes = sim.rules.shapes;
  if (shapes.size() < 2) return {nodes, shapes.empty() ? Topology::mesh : shapes[0]};
  std::vector<std::string_view> names;
  names.reserve(shapes.size());
  for (const Topology shape : shapes) names.push_back(topology_names[static_cast<int>(shape)]);
  const Pick pick = sim.decider.pick(Stream("world") / "topology", 0, names,
                                     [&](Dice& dice) { return Pick{dice.below(names.size())}; });
  return {nodes, shapes[pick.choice]};
}

}  // namespace

LatencyGrid::LatencyGrid(Span span, Duration tick)
    : first_((span.least + tick - 1ns) / tick * tick), tick_(tick), most_(span.most) {
  if (first_ > span.most) {
    first_ = span.least;
  } else {
    count_ = (span.most - first_) / tick + 1;
  }
}

Duration LatencyGrid::long_tail(Dice& dice) const {
  const Duration usual = std::max(most_, tick_);
  const Duration longest = std::min(usual * longest_tail, longest_duration / 8);
  return (dice.spread(usual, std::max(usual, longest)) / tick_ + 1) * tick_;
}

Network::~Network() {
  while (Event* event = clogged_.pop()) sim_.scheduler.discard(event);
}

void Network::open() {
  grid_ = LatencyGrid(sim_.rules.latency, sim_.plan.tick);
  routes_ = choose_routes(sim_);
  review_paths();
}

void Network::review_paths() {
  watchful_ = sim_.tracer.on() || blocks_[0].total > 0 || blocks_[1].total > 0;
  careful_ = watchful_ || sim_.decider.keeps_books() || !routes_->is_mesh();
}

Rate Network::rate(Fault fault, const MessageKind& kind) const {
  return sim_.aim.rate(fault, kind.name.hash());
}

// One hash decides a message: its high bits give the latency, its low bits any fault.
DERAIL_INLINE void Network::send(Process& from, Address to, Event* event) {
  const Lane* const found = lanes_.find(event->kind->name_number, from.index);
  if (found == nullptr || found->sent == nullptr || to.index() >= sim_.name_hashes.size())
      [[unlikely]] {
    return open_lane(from, to, event);
  }
  const Lane& lane = *found;
  event->from = from.index;
  event->to = static_cast<std::uint16_t>(to.index());
  event->index = lane.sent[to.index()]++;
  const std::uint64_t bits = Dice(lane.key + sim_.name_hashes[to.index()], event->index).bits();
  if (careful_ || static_cast<std::uint32_t>(bits) < lane.fault_threshold) [[unlikely]] {
    return send_far(event, lane, bits);
  }
  send_plainly(event, grid_.usual(bits));
}

DERAIL_INLINE void Network::send_plainly(Event* event, Duration latency) {
  sim_.digest.add(static_cast<std::uint64_t>(latency.count()));
  event->time = sim_.now + latency;
  sim_.scheduler.push(event);
}

// Most messages that travel several hops, or while some link is blocked, still meet no fault.
[[gnu::noinline]] void Network::send_far(Event* event, const Lane& lane, std::uint64_t bits) {
  const bool struck = static_cast<std::uint32_t>(bits) < lane.fault_threshold && !sim_.healed;
  if (struck || sim_.tracer.on() || sim_.decider.keeps_books() || blocked(Block::cut, *event)) {
    return send_carefully(event, lane);
  }
  send_plainly(event, over_hops(grid_.usual(bits), hops(*event)));
}

[[gnu::noinline]] void Network::open_lane(Process& from, Address to, Event* message) {
  const MessageKind& kind = *message->kind;
  if (to.index() >= sim_.name_hashes.size()) {
    sim_.scheduler.discard(message);
    throw std::out_of_range(
        fmt::format("{} was sent to node number {}, but there are only {} nodes", kind.name.text(),
                    to.index(), sim_.name_hashes.size()));
  }
  const std::size_t nodes = sim_.name_hashes.size();
  Lane& lane = lanes_.make(kind.name_number, from.index, nodes);
  lane.key = sim_.decider.seeded((Stream("net") / from.label / kind.name).key());
  lane.sent = std::pmr::polymorphic_allocator<std::uint32_t>(&sim_.arena).allocate(nodes);
  std::uninitialized_fill_n(lane.sent, nodes, 0);
  for (const Fault fault : message_faults) lane.fault_threshold += out_of_2_32(rate(fault, kind));
  send(from, to, message);
}

[[gnu::noinline]] void Network::send_carefully(Event* event, const Lane& lane) {
  const Process& from = *sim_.processes[event->from];
  if (sim_.tracer.on()) {
    sim_.tracer.origin(event) = {};
    sim_.tracer.origin(event).step = sim_.tracer.add_passage(*event, from, StepKind::send);
  }
  if (blocked(Block::cut, *event)) return lose(event, from, Loss::link_cut);

  const std::int64_t distance = hops(*event);
  const Fate fate = decide_fate(*event, roll_fate(*event, lane, distance), distance);
  if (fate.dropped) {
    ++sim_.fired[Fault::loss];
    if (sim_.tracer.on()) sim_.tracer.origin(event).fault = true;
    return lose(event, from, Loss::dropped);
  }
  launch(event, fate.latency, distance);
  if (fate.copy_latency) {
    ++sim_.fired[Fault::duplicate];
    Event* const copy = sim_.scheduler.new_event();
    *copy = *event;
    copy->payload = event->kind->copy(event->payload);
    if (sim_.tracer.on()) {
      sim_.tracer.origin(copy) = {sim_.tracer.origin(event).step, true};
      sim_.tracer.origin(copy).step = sim_.tracer.add_passage(*copy, from, StepKind::duplicate);
    }
    launch(copy, *fate.copy_latency, distance);
  }
}

Network::Fate Network::roll_fate(const Event& event, const Lane& lane, std::int64_t hops) {
  if (sim_.decider.replaying()) return {};
  const std::uint64_t key = lane.key + sim_.name_hashes[event.to];
  Dice dice(key, event.index);
  const std::uint64_t bits = dice.bits();
  Fate fate{.latency = over_hops(grid_.usual(bits), hops)};
  if (sim_.healed || static_cast<std::uint32_t>(bits) >= lane.fault_threshold) return fate;

  std::array<std::uint64_t, message_faults.size()> shares{};
  for (std::size_t i = 0; i < shares.size(); ++i) {
    shares[i] = rate(message_faults[i], *event.kind).millionths;
  }
  switch (message_faults[dice.weighted(shares)]) {
    case Fault::loss: fate.dropped = true; break;
    case Fault::duplicate:
      fate.copy_latency = dice.below(2) == 0 ? grid_.usual(dice.bits()) : grid_.long_tail(dice);
      break;
    default: fate.latency += grid_.long_tail(dice);
  }
  return fate;
}

Network::Fate Network::decide_fate(const Event& event, const Fate& rolled, std::int64_t hops) {
  Decider& decider = sim_.decider;
  const Stream stream = sim_.stream_of(event);
  const Duration least = over_hops(sim_.rules.latency.least, hops);
  Fate fate;
  if (!sim_.healed) {
    const auto roll = [&](Dice&) { return Pick{rolled.dropped ? 1U : 0U}; };
    fate.dropped = decider.pick(stream / "drop", event.index, drop_names, roll).choice != 0;
    if (fate.dropped) return fate;
  }
  fate.latency = decider.amount(stream / "latency", event.index, {least, least},
                                [&](Dice&) { return rolled.latency; });
  if (!sim_.healed) {
    const Pick copy = decider.pick(stream / "duplicate", event.index, duplicate_names, [&](Dice&) {
      return Pick{rolled.copy_latency ? 1U : 0U, rolled.copy_latency};
    });
    if (copy.choice != 0) fate.copy_latency = copy.duration().value_or(fate.latency);
  }
  return fate;
}

void Network::launch(Event* event, Duration latency, std::int64_t hops) {
  event->time = sim_.now + latency;
  if (latency > over_hops(sim_.rules.latency.most, hops)) {
    ++sim_.fired[Fault::delay];
    sim_.judge.expect_activity_until(event->time);
    if (sim_.tracer.on()) sim_.tracer.origin(event).fault = true;
  }
  sim_.scheduler.push(event);
}

bool Network::admit(Event* event) {
  Process& to = *sim_.processes[event->to];
  if (blocked(Block::cut, *event)) {
    lose(event, to, Loss::link_cut);
  } else if (blocked(Block::clog, *event)) {
    clogged_.push(event);
  } else if (to.state == Process::State::down) {
    lose(event, to, Loss::node_down);
  } else if (to.state == Process::State::paused) {
    to.held.push(event);
  } else {
    if (sim_.tracer.on()) sim_.tracer.add_passage(*event, to, StepKind::deliver);
    return true;
  }
  return false;
}

void Network::lose(Event* event, const Process& where, Loss why) {
  if (sim_.tracer.on()) sim_.tracer.add_passage(*event, where, StepKind::loss, why);
  sim_.scheduler.discard(event);
}

std::int64_t Network::hops(const Event& event) {
  return routes_->is_mesh() ? 1 : routes_->ways_to(event.to)[event.from].hops;
}

// A block between the two ends counts as well as one on the way.
bool Network::blocked(Block block, const Event& event) {
  const Blocks& blocks = blocks_[static_cast<int>(block)];
  if (blocks.total == 0) return false;
  const auto on_link = [&](std::size_t from, std::size_t to) {
    return blocks.by_link[from * sim_.name_hashes.size() + to] != 0;
  };
  if (on_link(event.from, event.to)) return true;
  if (routes_->is_mesh()) return false;
  const auto& ways = routes_->ways_to(event.to);
  for (std::size_t node = event.from; node != event.to; node = ways[node].next) {
    if (on_link(node, ways[node].next)) return true;
  }
  return false;
}

void Network::change(Block block, std::span<const Address> from, std::span<const Address> to,
                     int delta) {
  Blocks& blocks = blocks_[static_cast<int>(block)];
  const std::size_t nodes = sim_.name_hashes.size();
  blocks.by_link.resize(nodes * nodes);
  blocks.total += delta;
  for (const Address one : from) {
    for (const Address other : to) {
      auto& count = blocks.by_link[one.index() * nodes + other.index()];
      if (one != other) count = static_cast<std::uint16_t>(count + delta);
    }
  }
  if (block == Block::clog && delta < 0) sim_.scheduler.requeue(clogged_);
  review_paths();
}

}  // namespace detail

namespace {

DERAIL_INLINE detail::Event* filled(detail::Event* event, const detail::MessageKind& kind,
                                    std::uint64_t first, std::uint64_t second,
                                    std::uint64_t third) {
  event->kind = &kind;
  event->payload.words[0] = first;
  event->payload.words[1] = second;
  event->payload.words[2] = third;
  return event;
}

[[gnu::noinline]] void post_with_care(detail::Process& from, const detail::MessageKind& kind,
                                      Address to, std::uint64_t first, std::uint64_t second,
                                      std::uint64_t third) {
  detail::Scheduler& scheduler = from.sim.scheduler;
  detail::Event* const event = filled(scheduler.new_event(), kind, first, second, third);
  if (!scheduler.muted()) return from.sim.network.send(from, to, event);
  scheduler.discard(event);
  scheduler.unwind_if_possible();
}

}  // namespace

// Every rare path is a tail call, so the usual one saves no registers.
void Node::post(const detail::MessageKind& kind, Address to, std::uint64_t first,
                std::uint64_t second, std::uint64_t third) {
  detail::Process& process = detail::Process::of(*this);
  detail::Scheduler& scheduler = process.sim.scheduler;
  if (scheduler.muted() || !scheduler.has_spare_event()) [[unlikely]] {
    return post_with_care(process, kind, to, first, second, third);
  }
  process.sim.network.send(process, to, filled(scheduler.new_event(), kind, first, second, third));
}

}  // namespace derail

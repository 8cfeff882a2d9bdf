#include <derail/sim/engine/input_error.hpp>
#include <derail/sim/world/network/internal/network.hpp>

#include <stdexcept>
#include <utility>

namespace derail::detail {
namespace {

Routes choose_routes(const Rules& rules, const Roster& nodes, Decider& decider) {
  std::vector<Link> links = rules.links;
  for (const auto& [one, other] : rules.named_links) {
    const Process* const first = nodes.find(one);
    const Process* const second = nodes.find(other);
    if (first != nullptr && second != nullptr)
      links.push_back({first->address(), second->address()});
  }
  if (!links.empty()) {
    Routes routes(nodes.size(), links);
    const std::vector<Address> cut_off = routes.cut_off();
    if (cut_off.empty()) return routes;
    throw InputError(fmt::format("the topology has no path from {} to: {:.400}", nodes[0].name(),
                                 nodes.names_of(cut_off)));
  }
  const auto& shapes = rules.shapes;
  if (shapes.size() < 2) return {nodes.size(), shapes.empty() ? Topology::mesh : shapes[0]};
  std::vector<NamedOutcome> choices;
  choices.reserve(shapes.size());
  for (const Topology shape : shapes) choices.push_back({topology_names[place(shape)], 1});
  return {nodes.size(), shapes[decider.choice("topology", choices)]};
}

Draw draw_about(const Event& message, Kind kind, const Roster& nodes) {
  return {kind,
          site_of(kind, nodes[message.from].label, nodes[message.to].label, message.kind->name),
          message.index};
}

}  // namespace

Network::~Network() {
  clogged_.append(held_for_pauses_);
  for (auto& [ends, link] : ordered_links_) clogged_.append(link.behind);
  while (Event* event = clogged_.pop()) scheduler_.discard(event);
}

void Network::open(const Rules& rules) {
  hop_latency_ = rules.latency;
  orders_links_ = rules.link_order == LinkOrder::fifo;
  set_hops(1);
  routes_ = choose_routes(rules, nodes_, run_.decider);
  strikes_receivers_ = run_.decider.source().may_differ(Kind::message_receiver);
  scheduler_.admit = [this](Event* event) { return admit(event); };
  review_screening();
}

void Network::review_screening() {
  scheduler_.screens_all = run_.tracer.on() || strikes_receivers_ || orders_links_ ||
                           blocks_[0].total > 0 || blocks_[1].total > 0;
  all_depart_alike_ = !scheduler_.screens_all && routes_->is_mesh() && !run_.lookout.on_sign;
}

void Network::set_hops(std::uint16_t hops) {
  const Duration least = over_hops(hop_latency_.least, hops);
  latency_draw_.range = durations(least, least);
  latency_draw_.hops = hops;
  longest_usual_ = over_hops(hop_latency_.most, hops);
}

DERAIL_INLINE void Network::dispatch(Event* event) {
  const MessageFate fate = run_.decider.source().decide_message(latency_draw_);
  if (fate.latency == no_duration || fate.latency > longest_usual_ ||
      fate.copy_latency != no_duration) [[unlikely]] {
    return suffer(event, fate);
  }
  run_.digest.add(static_cast<std::uint64_t>(fate.latency.count()));
  event->time = run_.now + fate.latency;
  scheduler_.push(event);
}

void Network::send(Process& from, Address to, Event* event) {
  const Lane* const lane = lanes_.find(event->kind->name_number, from.index);
  if (lane == nullptr || lane->sent == nullptr || to.index() >= nodes_.size()) [[unlikely]] {
    return open_lane(from, to, event);
  }
  event->from = from.index;
  event->to = static_cast<std::uint16_t>(to.index());
  latency_draw_.index = event->index = lane->sent[to.index()]++;
  latency_draw_.site = {lane->key + nodes_.name_hashes.data()[to.index()],
                        {&from.label, &nodes_[to].label, &event->kind->name}};
  all_depart_alike_ ? dispatch(event) : depart(event);
}

[[gnu::noinline]] void Network::open_lane(Process& from, Address to, Event* message) {
  const MessageKind& kind = *message->kind;
  const std::size_t nodes = nodes_.size();
  if (to.index() >= nodes) {
    scheduler_.discard(message);
    throw std::out_of_range(
        fmt::format("{} was sent to node number {}, but there are only {} nodes", kind.name.text(),
                    to.index(), nodes));
  }
  Lane& lane = lanes_.make(kind.name_number, from.index, nodes);
  lane.key = site_of(Kind::message_latency, from.label, kind.name).key;
  lane.sent = std::pmr::polymorphic_allocator<std::uint32_t>(&run_.arena).allocate(nodes);
  std::uninitialized_fill_n(lane.sent, nodes, 0);
  send(from, to, message);
}

// Its fate is decided first, so that the step of the send can tell of that.
[[gnu::noinline]] void Network::depart(Event* event) {
  run_.show(
      {Sign::Type::message, nodes_[event->from], event->kind->name.hash(), &nodes_[event->to]});
  std::optional<MessageFate> fate;
  if (!blocked(Block::cut, event->from, event->to)) {
    if (!routes_->is_mesh()) set_hops(hops(event->from, event->to));
    fate = run_.decider.source().decide_message(latency_draw_);
  }
  if (run_.tracer.on()) {
    run_.tracer.origin(event) = {};
    run_.tracer.origin(event).step =
        run_.tracer.add_passage(*event, nodes_[event->from], StepKind::send);
  }
  fate ? suffer(event, *fate) : lose(event, Loss::link_cut);
}

[[gnu::noinline]] void Network::suffer(Event* event, MessageFate fate) {
  const Process& sender = nodes_[event->from];
  if (fate.latency == no_duration) {
    run_.digest.add(draw_about(*event, Kind::message_drop, nodes_).key() + 1);
    ++run_.fired[Fault::loss];
    if (run_.tracer.on()) run_.tracer.origin(event).fault = true;
    return lose(event, Loss::dropped);
  }
  run_.digest.add(static_cast<std::uint64_t>(fate.latency.count()));
  launch(event, fate.latency);
  if (fate.copy_latency == no_duration) return;

  run_.digest.add(draw_about(*event, Kind::message_duplicate, nodes_).key() + 1);
  ++run_.fired[Fault::duplicate];
  Event* const copy = scheduler_.new_event();
  *copy = *event;
  copy->payload = event->kind->copy(event->payload);
  if (run_.tracer.on()) {
    run_.tracer.origin(copy) = {run_.tracer.origin(event).step, true};
    run_.tracer.origin(copy).step = run_.tracer.add_passage(*copy, sender, StepKind::duplicate);
  }
  launch(copy, fate.copy_latency);
}

void Network::launch(Event* event, Duration latency) {
  event->time = run_.now + latency;
  if (latency > longest_usual_) {
    ++run_.fired[Fault::delay];
    run_.expect_activity_until(event->time);
    if (run_.tracer.on()) run_.tracer.origin(event).fault = true;
  }
  if (orders_links_) {
    OrderedLink& link = ordered_links_[{event->from, event->to}];
    if (std::exchange(link.is_busy, true)) return link.behind.push(event);
  }
  scheduler_.push(event);
}

void Network::make_way(const Event& arrived) {
  if (!orders_links_) return;
  OrderedLink& link = ordered_links_[{arrived.from, arrived.to}];
  Event* const next = link.behind.pop();
  link.is_busy = next != nullptr;
  if (next == nullptr) return;
  next->time = std::max(next->time, run_.now);
  scheduler_.push(next);
}

bool Network::admit(Event* event) {
  Process& to = nodes_[event->to];
  if (blocked(Block::cut, event->from, event->to)) {
    make_way(*event);
    turn_away(event, Loss::link_cut);
  } else if (blocked(Block::clog, event->from, event->to)) {
    clogged_.push(event);
  } else if (to.state == Process::State::down) {
    make_way(*event);
    turn_away(event, Loss::node_down);
  } else if (to.state == Process::State::paused) {
    (orders_links_ ? held_for_pauses_ : to.held).push(event);
  } else {
    make_way(*event);
    if (run_.tracer.on()) trace_arrival(*event, StepKind::deliver);
    if (strikes_receivers_) {
      const Draw draw = draw_about(*event, Kind::message_receiver, nodes_);
      outages_.strike_after_step(to, draw.kind, draw.site, draw.index);
    }
    return true;
  }
  return false;
}

void Network::turn_away(Event* event, Loss why) {
  if (run_.tracer.on()) trace_arrival(*event, StepKind::loss, why);
  scheduler_.discard(event);
}

[[gnu::noinline]] void Network::trace_arrival(const Event& message, StepKind kind, Loss why) {
  Tracer& tracer = run_.tracer;
  tracer.begin_activity(no_step);
  tracer.expect_step_of(draw_about(message, Kind::message_order, nodes_));
  tracer.origin(&message).step = tracer.add_passage(message, nodes_[message.to], kind, why);
}

void Network::lose(Event* event, Loss why) {
  if (run_.tracer.on()) run_.tracer.add_passage(*event, nodes_[event->from], StepKind::loss, why);
  scheduler_.discard(event);
}

bool Network::blocked(Block block, std::size_t from, std::size_t to) {
  const Blocks& blocks = blocks_[place(block)];
  if (blocks.total == 0) return false;
  const auto on_link = [&](std::size_t one, std::size_t other) {
    return blocks.by_link[one * nodes_.size() + other] != 0;
  };
  if (on_link(from, to)) return true;
  if (routes_->is_mesh()) return false;
  const auto& ways = routes_->ways_to(to);
  for (std::size_t node = from; node != to; node = ways[node].next) {
    if (on_link(node, ways[node].next)) return true;
  }
  return false;
}

void Network::change(Block block, std::span<const Address> from, std::span<const Address> to,
                     int delta) {
  Blocks& blocks = blocks_[place(block)];
  const std::size_t nodes = nodes_.size();
  blocks.by_link.resize(nodes * nodes);
  blocks.total += delta;
  DERAIL_ASSERT(blocks.total >= 0);
  for (const Address one : from) {
    for (const Address other : to) {
      auto& count = blocks.by_link[one.index() * nodes + other.index()];
      if (one != other) count = static_cast<std::uint16_t>(count + delta);
    }
  }
  if (block == Block::clog && delta < 0) scheduler_.requeue(clogged_);
  review_screening();
  after_change();
}

}  // namespace derail::detail

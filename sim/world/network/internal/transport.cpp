#include <derail/sim/world/network/internal/transport.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <utility>

namespace derail::detail {

Acceptor::Acceptor(Transport& transport, Process& node, SocketAddress address)
    : transport_(transport), node_(node), address_(address) {
  Transport::Machine& machine = transport.machine(node);
  machine.uses_connections = true;
  machine.acceptors.emplace(address, this);
}

Acceptor::~Acceptor() {
  if (!is_listening_) return;
  auto& acceptors = transport_.machine(node_).acceptors;
  acceptors.erase(std::find_if(acceptors.lower_bound(address_), acceptors.end(),
                               [&](const auto& one) { return one.second == this; }));
  for (const auto& endpoint : queue_) endpoint->close(Endpoint::Closing::reset);
}

std::shared_ptr<Endpoint> Acceptor::take() {
  DERAIL_ASSERT(!queue_.empty());
  std::shared_ptr<Endpoint> endpoint = std::move(queue_.front());
  queue_.pop_front();
  return endpoint;
}

void Transport::Machine::stop_listening() {
  for (const auto& [address, acceptor] : acceptors) acceptor->is_listening_ = false;
  acceptors.clear();
}

Transport::~Transport() {
  for (Machine& machine : machines_) {
    machine.stop_listening();
    for (Endpoint& endpoint : machine.endpoints) endpoint.closed_ = true;
  }
}

Transport::Machine& Transport::machine(const Process& node) {
  if (machines_.empty()) machines_ = std::vector<Machine>(nodes_.size());
  return machines_[node.index];
}

Process* Transport::node_at(Process& from, Ip ip) const {
  if (is_loopback(ip)) return &from;
  const Ip index = ip - ip_of(Address(0));
  return index < nodes_.size() ? &nodes_[index] : nullptr;
}

bool Transport::listens(const Process& node, std::uint16_t port) {
  return machine(node).acceptors.contains({any_ip, port});
}

std::uint16_t Transport::next_port(const Process& node) {
  return static_cast<std::uint16_t>(first_ephemeral_port +
                                    machine(node).ports_given++ % ephemeral_ports);
}

std::shared_ptr<Endpoint> Transport::connect(Process& from, SocketAddress local,
                                             SocketAddress remote) {
  struct Ends {
    Ends(Transport& transport, Process& from, SocketAddress local, Process& to,
         SocketAddress remote)
        : active(transport, from, local), passive(transport, to, remote) {}
    Endpoint active, passive;
  };
  Process* const to = node_at(from, remote.ip);
  DERAIL_ASSERT(to != nullptr);
  if (!port_names_.contains(remote.port)) {
    port_names_.emplace(remote.port, run_.label(fmt::format("port {}", remote.port)));
  }
  if (to != &from) ++connections_;
  const auto ends = std::make_shared<Ends>(*this, from, local, *to, remote);
  for (Endpoint* const end : {&ends->active, &ends->passive}) {
    end->self_ = std::shared_ptr<Endpoint>(ends, end);
    end->peer_ = end == &ends->active ? &ends->passive : &ends->active;
    end->port_name_ = &port_names_.at(remote.port);
    end->number_ = connections_;
    machine(end->node_).endpoints.push_back(*end);
  }
  machine(from).uses_connections = true;
  ends->active.state_ = Endpoint::State::connecting;
  ends->active.send({Segment::Kind::connect});
  return {ends, &ends->active};
}

Acceptor* Transport::acceptor_for(const Endpoint& unopened) {
  const auto& acceptors = machine(unopened.node_).acceptors;
  for (const Ip ip : {unopened.local_.ip, any_ip}) {
    const auto [first, last] = acceptors.equal_range({ip, unopened.local_.port});
    if (first == last) continue;
    return std::next(first, unopened.remote().port % std::distance(first, last))->second;
  }
  return nullptr;
}

bool Transport::backlog_is_full(const Endpoint& unopened) {
  const Acceptor* const acceptor = acceptor_for(unopened);
  return acceptor != nullptr && acceptor->waiting() >= acceptor->backlog;
}

bool Transport::offer(Endpoint& unopened) {
  Acceptor* const acceptor = acceptor_for(unopened);
  if (acceptor == nullptr) return false;
  acceptor->queue_.push_back(unopened.self_.lock());
  if (acceptor->on_change) acceptor->on_change();
  return true;
}

// One decision gives a link's jitter, of which each segment takes a share that follows from the
// time of its sending. A decision for each would bury the few that matter among thousands.
Duration Transport::latency(const Endpoint& sender) {
  if (sender.is_local()) return 0ns;
  const Process &from = sender.node_, &to = sender.peer_node();
  const Site site = site_of(Kind::link_jitter, from.label, to.label);
  const auto [least, most] = rules_.latency;
  const auto [jitter, is_new] = machine(from).jitters.try_emplace(to.index);
  if (is_new) {
    jitter->second =
        run_.decider.duration({Kind::link_jitter, site, 0, durations(0ns, 0ns, most - least)});
  }
  Dice dice(site.key, static_cast<std::uint64_t>(run_.now.time_since_epoch().count()));
  const auto extra =
      std::chrono::floor<std::chrono::microseconds>(dice.between(0ns, jitter->second));
  return over_hops(least + extra, network_.hops(from.index, to.index));
}

Duration Transport::split_gap() const { return std::max<Duration>(rules_.latency.least, 1ms); }

Loss Transport::obstacle(const Endpoint& sender) {
  if (sender.is_local()) return Loss::none;
  const std::uint16_t from = sender.node_.index, to = sender.peer_node().index;
  if (network_.blocked(Network::Block::cut, from, to)) return Loss::link_cut;
  if (network_.blocked(Network::Block::clog, from, to)) return Loss::link_clogged;
  return machines_[to].is_off ? Loss::node_down : Loss::none;
}

void Transport::strike_receiver(const Endpoint& sender, std::uint32_t write) {
  constexpr Kind kind = Kind::message_receiver;
  if (!run_.decider.source().may_differ(kind)) return;
  outages_.strike_after_step(sender.peer_node(), kind, sender.site(kind), write);
}

bool Transport::decide_power_cut(Process& node) {
  const Site site = site_of(Kind::machine_crash, node.label);
  return run_.decider.named({Kind::machine_crash, site, node.draws.take(site.key)}).value != 0;
}

void Transport::after_crash(Process& node, bool by_fault) {
  const std::optional<bool> as_its_disk_says = std::exchange(node.lost_power, std::nullopt);
  if (machines_.empty()) return;
  Machine& own = machine(node);
  const bool was_in_use = std::exchange(own.uses_connections, false);
  own.is_off =
      as_its_disk_says ? *as_its_disk_says : by_fault && was_in_use && decide_power_cut(node);
  if (own.is_off && was_in_use && run_.tracer.on()) {
    run_.tracer.add(&node, {.kind = StepKind::note,
                            .text = "is without power, so its connections fall silent",
                            .fault = true});
  }
  own.stop_listening();
  std::vector<std::shared_ptr<Endpoint>> opened;
  for (Endpoint& endpoint : own.endpoints) {
    if (endpoint.state_ == Endpoint::State::unopened) continue;
    endpoint.on_change = nullptr;
    opened.push_back(endpoint.self_.lock());
  }
  for (const auto& endpoint : opened) own.is_off ? endpoint->lose_power() : endpoint->close();
  std::erase_if(left_by_crash_, [](const auto& endpoint) { return endpoint->closed_; });
}

void Transport::after_recovery(const Process& node) {
  if (!machines_.empty() && std::exchange(machine(node).is_off, false)) review();
}

void Transport::review() {
  for (Machine& machine : machines_) {
    for (Endpoint& endpoint : machine.endpoints) {
      if (!endpoint.segments_.empty()) endpoint.wake_by(run_.now);
    }
  }
}

}  // namespace derail::detail

#include <derail/sim/engine/input_error.hpp>
#include <derail/sim/engine/text.hpp>
#include <derail/sim/world/internal/simulation.hpp>
#include <derail/sim/world/world.hpp>

#include <algorithm>
#include <cctype>
#include <stdexcept>

namespace derail {
namespace {

using detail::Process;
using detail::Simulation;

void list_once(Simulation& sim, std::vector<std::string> Outline::* list, std::string_view name) {
  if (sim.outliner != nullptr) sim.outliner->list(list, name);
}

void require(bool condition, const char* what) {
  if (!condition) throw std::invalid_argument(what);
}

bool is_node_name(std::string_view name) {
  const auto fits = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '-' || c == '_' || c == '.';
  };
  return !name.empty() && std::ranges::all_of(name, fits) && !detail::is_step_keyword(name);
}

Process& new_node(Simulation& sim, std::string_view name) {
  Process& process = sim.nodes[sim.address(name)];
  if (process.main || process.make) {
    throw std::invalid_argument(fmt::format("two nodes are named {}", name));
  }
  return process;
}

detail::Span checked_span(Duration least, Duration most) {
  require(0ns <= least && least <= most && most <= longest_duration / 10,
          "a span of time needs 0 <= least <= most <= 365d");
  return {least, most};
}

}  // namespace

Address World::address(std::string_view name) {
  Simulation& sim = Simulation::of(*this);
  if (const Process* known = sim.nodes.find(name)) return known->address();
  if (!is_node_name(name)) {
    throw std::invalid_argument(fmt::format(
        "\"{}\" cannot name a node: use letters, digits, '-', '_' and '.', and none of the words "
        "at, for, by, from, to and and",
        name));
  }
  if (sim.run.heal_at != Time{}) {
    throw std::invalid_argument(fmt::format("there is no node {}, and the run has begun", name));
  }
  if (sim.nodes.size() == most_nodes) {
    throw InputError(fmt::format("a world can have at most {} nodes", most_nodes));
  }
  list_once(sim, &Outline::nodes, name);
  sim.nodes.all.push_back(
      std::make_unique<Process>(sim, sim.scheduler, sim.nodes.size(), label(name)));
  sim.nodes.name_hashes.push_back(sim.nodes.all.back()->label.hash());
  return sim.nodes.all.back()->address();
}

Address World::add_task_node(std::string_view name, std::function<void(Node&)> main) {
  Process& process = new_node(Simulation::of(*this), name);
  process.main = std::move(main);
  return process.address();
}

Address World::add_object_node(std::string_view name,
                               std::function<std::shared_ptr<void>(Node&)> make) {
  Process& process = new_node(Simulation::of(*this), name);
  process.make = std::move(make);
  return process.address();
}

std::string_view World::name_of(Address node) const {
  return Simulation::of(*this).nodes.all.at(node.index())->label.text();
}

void World::spare(Address node) { Simulation::of(*this).nodes.all.at(node.index())->spared = true; }

bool World::is_running(Address node) const {
  return Simulation::of(*this).nodes.all.at(node.index())->state == Process::State::running;
}

void World::role(std::string_view name, std::function<std::optional<Address>()> holder) {
  Simulation& sim = Simulation::of(*this);
  require(std::ranges::none_of(split(name, " "), detail::is_step_keyword),
          "a role's name cannot hold the words at, for, by, from, to or and");
  sim.timed_faults.roles.push_back({normalized(name), std::move(holder)});
  list_once(sim, &Outline::roles, sim.timed_faults.roles.back().name);
}

detail::Device& World::add_store(std::string_view name) {
  Simulation& sim = Simulation::of(*this);
  auto device = std::make_unique<detail::Device>(sim.calls, label(name), Fault::store);
  if (sim.store_names.take(device->key) > 0) {
    throw std::invalid_argument(fmt::format("two stores are named {}", name));
  }
  return *sim.stores.emplace_back(std::move(device));
}

void World::hold(std::shared_ptr<void> object) {
  Simulation::of(*this).owned.push_back(std::move(object));
}

detail::Scheduler& World::scheduler() { return Simulation::of(*this).scheduler; }
const bool& World::halted() const { return Simulation::of(*this).scheduler.halted(); }

Law World::always(std::string_view name) {
  Simulation& sim = Simulation::of(*this);
  list_once(sim, &Outline::always, name);
  return sim.judge.law(sim.run.keep_text(name));
}

void World::add_invariant(std::string_view name, std::function<Verdict()> check) {
  Simulation& sim = Simulation::of(*this);
  list_once(sim, &Outline::always, name);
  sim.judge.add_invariant(sim.run.keep_text(name), std::move(check));
}

void World::add_goal(std::string_view name, std::function<Verdict()> check) {
  Simulation& sim = Simulation::of(*this);
  list_once(sim, &Outline::eventually, name);
  sim.judge.add_goal(sim.run.keep_text(name), std::move(check));
}

void World::add_final_check(std::string_view name, std::function<Verdict()> check) {
  Simulation& sim = Simulation::of(*this);
  list_once(sim, &Outline::finally, name);
  sim.judge.add_final_check(sim.run.keep_text(name), std::move(check));
}

void World::inconclusive(std::string_view why) {
  Simulation::of(*this).judge.mark_inconclusive(why);
}

Probe World::essential(std::string_view name) {
  const Probe probe = sometimes(name);
  Simulation::of(*this).judge.make_essential(probe);
  return probe;
}

Probe World::sometimes(std::string_view name) {
  Simulation& sim = Simulation::of(*this);
  const Label probe = label(name);
  list_once(sim, &Outline::probes, probe.text());
  return sim.judge.add_probe(probe);
}

void World::sometimes(std::string_view name, std::function<bool()> condition) {
  Simulation::of(*this).judge.watch(sometimes(name), std::move(condition));
}

void World::never(std::initializer_list<std::string_view> probes) {
  Simulation& sim = Simulation::of(*this);
  for (const std::string_view name : probes) {
    const Label probe = label(name);
    sim.judge.rule_out(probe);
    if (sim.outliner != nullptr) std::erase(sim.outliner->found.probes, probe.text());
  }
}

void World::without(std::initializer_list<Fault> faults) {
  for (const Fault fault : faults) Simulation::of(*this).rules.rates[fault] = Rate{};
}

void World::allow(Escape escape) { Simulation::of(*this).libc.allow(escape); }

void World::latency(Duration least, Duration most) {
  Simulation::of(*this).rules.latency = checked_span(least, most);
}

void World::ordered_links() { Simulation::of(*this).rules.link_order = detail::LinkOrder::fifo; }

void World::tcp_timeout(Duration timeout) {
  require(timeout >= 1ms, "tcp_timeout is at least 1ms");
  Simulation::of(*this).rules.tcp_timeout = checked_span(timeout, timeout).most;
}

void World::call_latency(Duration least, Duration most) {
  Simulation::of(*this).rules.call_latency = checked_span(least, most);
}

void World::fault_phase(Duration shortest, Duration longest) {
  require(shortest >= 1ms, "a fault phase lasts at least 1ms");
  detail::Rules& rules = Simulation::of(*this).rules;
  rules.fault_phase = checked_span(shortest, longest);
  rules.longest_usual_phase = longest;
}

void World::settle_within(Duration budget) {
  Simulation::of(*this).rules.settle = checked_span(budget, budget).most;
}

void World::step_budget(std::uint64_t steps) {
  constexpr std::uint64_t largest = std::uint64_t{1} << 40;
  Simulation::of(*this).rules.steps = std::min(steps, largest);
}

void World::topology(std::initializer_list<Topology> shapes) {
  Simulation::of(*this).rules.shapes = shapes;
}

void World::topology(std::vector<Link> links) {
  Simulation& sim = Simulation::of(*this);
  for (const auto& [one, other] : links) {
    require(std::max(one, other).index() < sim.nodes.size(), "a link names no known node");
  }
  sim.rules.links = std::move(links);
}

Time World::now() const { return Simulation::of(*this).run.now; }
bool World::healed() const { return Simulation::of(*this).run.healed; }

Time World::settle_by() const {
  const Simulation& sim = Simulation::of(*this);
  return sim.run.heal_at + sim.rules.settle;
}

void World::on_heal(std::function<void()> action) {
  Simulation::of(*this).heal_actions.push_back(std::move(action));
}

Label World::label(std::string_view text) { return Simulation::of(*this).run.label(text); }

}  // namespace derail

// Node's calls, except the hot ones: sending is in network.cpp, receiving in scheduler.cpp.

#include <derail/sim/world/internal/simulation.hpp>
#include <derail/sim/world/nodes/node.hpp>

#include <limits>
#include <stdexcept>

namespace derail {
namespace {

using detail::Alarm;
using detail::Process;
using detail::Simulation;
using detail::Stream;

constexpr std::array<std::string_view, 2> rare_outcomes{"passed over", "taken"};

Simulation& sim_of(const Node& node) { return Process::of(node).sim; }

[[noreturn, gnu::noinline]] void refuse_empty_choice(Label name) {
  throw std::invalid_argument(
      fmt::format("choose(\"{}\") has nothing to choose from", name.text()));
}

// A search needs no name for the stream, so it rolls from a key that is cheaper to make.
DERAIL_INLINE std::size_t roll_choice(Process& process, std::uint64_t key, std::uint32_t index,
                                      std::size_t bound) {
  return process.sim.decider.dice(key, index).below(bound);
}

[[gnu::noinline]] std::size_t choose_with_care(Process& process, Label name, std::size_t bound) {
  Simulation& sim = process.sim;
  if (bound - 1 >= std::numeric_limits<std::int64_t>::max()) refuse_empty_choice(name);
  if (!sim.scheduler.alive()) return 0;
  sim.judge.evidence.chose = true;
  const std::uint64_t key = process.choice_key + name.hash();
  const std::uint32_t index = process.draws.take(key);
  std::size_t chosen = sim.decider.replaying() ? 0 : roll_choice(process, key, index, bound);
  if (sim.decider.keeps_books()) {
    chosen = sim.decider.book_number((Stream("choice") / process.label / name).name(), index,
                                     {0, 0, static_cast<std::int64_t>(bound - 1)},
                                     static_cast<std::int64_t>(chosen));
  }
  sim.digest.add(chosen);
  return chosen;
}

[[gnu::noinline]] void trace_rare_branch(const Process& process, Label name) {
  process.sim.tracer.add(&process,
                         {.kind = StepKind::rare,
                          .subject = std::string(name.text()),
                          .text = fmt::format("takes the rare branch \"{}\"", name.text()),
                          .fault = true});
}

}  // namespace

Address Node::address() const { return Address(Process::of(*this).index); }
std::string_view Node::name() const { return Process::of(*this).label.text(); }
std::string_view Node::name_of(Address node) const { return sim_of(*this).name_of(node); }
int Node::restarts() const { return Process::of(*this).starts - 1; }
Time Node::now() const { return sim_of(*this).now; }
bool Node::healed() const { return sim_of(*this).healed; }

std::span<const Address> Node::peers() const {
  const Process& process = Process::of(*this);
  if (process.peer_list.empty()) {
    for (const auto& other : process.sim.processes) {
      if (other.get() != &process) process.peer_list.push_back(other->address());
    }
  }
  return process.peer_list;
}

std::span<const Address> Node::neighbours() const {
  const Process& process = Process::of(*this);
  if (process.neighbour_list.empty()) {
    process.neighbour_list = process.sim.network.routes().neighbours(address());
  }
  return process.neighbour_list;
}

ClockReading Node::clock() const {
  constexpr auto million = static_cast<std::int64_t>(Rate::one);
  const Process& process = Process::of(*this);
  const Duration passed = process.sim.now.time_since_epoch();
  const Duration drift =
      passed / million * process.drift_ppm + passed % million * process.drift_ppm / million;
  return std::max(ClockReading(), clocks_start + passed + drift + process.clock_offset);
}

void Node::listen(const detail::MessageKind& kind, std::unique_ptr<detail::Handler> handler) {
  sim_of(*this).scheduler.listen(Process::of(*this), kind, std::move(handler));
}

void Node::sleep(Duration duration) {
  Simulation& sim = sim_of(*this);
  const detail::Task* const task = sim.scheduler.current_task();
  sim.scheduler.sleep_until(sim.after(Process::of(*this), duration), Alarm::Kind::sleep,
                            task != nullptr ? task->name : Label("sleep"), "its sleep to end");
}

void Node::serve() {
  detail::Scheduler& scheduler = sim_of(*this).scheduler;
  scheduler.sleep_until(Time::max(), Alarm::Kind::wake, "serve", "");
  scheduler.unwind();
}

void Node::spawn(Label name, std::function<void()> task) {
  sim_of(*this).scheduler.spawn(Process::of(*this), name, std::move(task));
}

Timer Node::after(Label name, Duration delay, std::function<void()> action) {
  return sim_of(*this).scheduler.set_timer(Process::of(*this), name, delay, 0ns, std::move(action));
}

Timer Node::every(Label name, Duration period, std::function<void()> action) {
  if (period <= 0ns) throw std::invalid_argument("Node::every needs a period above zero");
  return sim_of(*this).scheduler.set_timer(Process::of(*this), name, period, period,
                                           std::move(action));
}

void Node::cancel(Timer timer) {
  detail::Scheduler& scheduler = sim_of(*this).scheduler;
  if (!scheduler.muted()) scheduler.cancel(timer);
}

void Node::restart(Duration delay) {
  Simulation& sim = sim_of(*this);
  if (sim.scheduler.alive()) {
    sim.faults.crash_running(Process::of(*this), std::clamp(delay, 0ns, longest_duration), false);
  }
  sim.scheduler.unwind();
}

Operations Node::operations(Label name, Load load) {
  return Operations(detail::Workload::of(Process::of(*this), name, load));
}

void Node::on_operation(Label name, Load load, std::function<void(int)> action) {
  detail::Workload::of(Process::of(*this), name, load).drive(std::move(action));
}

std::size_t Node::choose(Label name, std::size_t bound) {
  Process& process = Process::of(*this);
  Simulation& sim = process.sim;
  const std::uint64_t key = process.choice_key + name.hash();
  std::uint32_t* const count = process.draws.at_hand(key);
  if (count == nullptr || static_cast<std::int64_t>(bound) <= 0 || sim.scheduler.muted() ||
      sim.decider.keeps_books()) [[unlikely]] {
    return choose_with_care(process, name, bound);
  }
  const std::size_t chosen = roll_choice(process, key, (*count)++, bound);
  sim.digest.add(chosen);
  return chosen;
}

Duration Node::choose(Label name, Duration least, Duration most) {
  Process& process = Process::of(*this);
  Simulation& sim = process.sim;
  if (least > most) refuse_empty_choice(name);
  if (!sim.scheduler.alive()) return least;
  sim.judge.evidence.chose = true;
  const std::uint32_t index = process.draws.take(process.choice_key + name.hash());
  return sim.decider.amount(
      Stream("choice") / process.label / name, index, {least, least, most},
      [&](Dice& dice) { return least + sim.on_tick(dice.between(0ns, most - least)); });
}

bool Node::rarely(Label name) {
  Process& process = Process::of(*this);
  Simulation& sim = process.sim;
  if (!sim.scheduler.alive() || sim.healed) return false;
  sim.judge.evidence.chose = true;
  const Stream stream = Stream("rare") / process.label / name;
  const auto pick =
      sim.decider.pick(stream, process.draws.take(stream.key()), rare_outcomes, [&](Dice& dice) {
        // Each branch is open in half of the runs that have any, unless a setting fixes the rate.
        const bool open =
            sim.rules.rates[Fault::rare] || sim.decider.dice(~name.hash()).below(2) == 0;
        return detail::Pick{open && dice.chance(sim.plan.rates[Fault::rare]) ? 1U : 0U};
      });
  if (pick.choice == 0) return false;
  ++sim.fired[Fault::rare];
  if (sim.tracer.on()) trace_rare_branch(process, name);
  return true;
}

bool Node::begin_note(std::uint64_t word) {
  Simulation& sim = sim_of(*this);
  if (!sim.scheduler.alive()) return false;
  sim.digest.add(word);
  return sim.tracer.on();
}

void Node::add_note(std::string text) {
  sim_of(*this).tracer.add(&Process::of(*this), {.kind = StepKind::note, .text = std::move(text)});
}

}  // namespace derail

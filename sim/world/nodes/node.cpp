// Node's calls, except receiving, which is in scheduler.cpp with the loop that it runs.

#include <derail/sim/world/internal/simulation.hpp>
#include <derail/sim/world/nodes/node.hpp>

#include <limits>
#include <stdexcept>

namespace derail {
namespace {

using detail::Alarm;
using detail::Kind;
using detail::Process;
using detail::Simulation;

Simulation& sim_of(const Node& node) { return Process::of(node).sim; }

[[noreturn, gnu::noinline]] void refuse_empty_choice(Label name) {
  throw std::invalid_argument(
      fmt::format("choose(\"{}\") has nothing to choose from", name.text()));
}

[[gnu::noinline]] void trace_rare_branch(const Process& process, Label name) {
  process.sim.run.tracer.add(&process,
                             {.kind = StepKind::rare,
                              .subject = std::string(name.text()),
                              .text = fmt::format("takes the rare branch \"{}\"", name.text()),
                              .fault = true});
}

DERAIL_INLINE void send_message(Process& from, const detail::MessageKind& kind, Address to,
                                std::uint64_t first, std::uint64_t second, std::uint64_t third) {
  Simulation& sim = from.sim;
  detail::Event* const event = sim.scheduler.new_event();
  event->kind = &kind;
  event->payload.words[0] = first;
  event->payload.words[1] = second;
  event->payload.words[2] = third;
  if (!sim.scheduler.halted()) return sim.network.send(from, to, event);
  sim.scheduler.discard(event);
  sim.scheduler.unwind_if_possible();
}

[[gnu::noinline]] void send_with_care(Process& from, auto... message) {
  send_message(from, message...);
}

}  // namespace

Address Node::address() const { return Address(Process::of(*this).index); }
std::string_view Node::name() const { return Process::of(*this).label.text(); }
std::string_view Node::name_of(Address node) const { return sim_of(*this).name_of(node); }
int Node::restarts() const { return Process::of(*this).starts - 1; }
Time Node::now() const { return sim_of(*this).run.now; }
bool Node::healed() const { return sim_of(*this).run.healed; }

std::span<const Address> Node::peers() const {
  const Process& process = Process::of(*this);
  if (process.peer_list.empty()) {
    for (const auto& other : process.sim.nodes.all) {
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

ClockReading Node::clock() const { return Process::of(*this).wall_clock(now()); }

// The usual send is compiled apart from the others, so that it saves no registers for them.
[[gnu::flatten]] void Node::post(const detail::MessageKind& kind, Address to, std::uint64_t first,
                                 std::uint64_t second, std::uint64_t third) {
  Process& from = Process::of(*this);
  if (!from.sim.scheduler.has_spare_event() || from.sim.scheduler.halted()) [[unlikely]]
    return send_with_care(from, std::cref(kind), to, first, second, third);
  send_message(from, kind, to, first, second, third);
}

void Node::listen(const detail::MessageKind& kind, std::unique_ptr<detail::Handler> handler) {
  sim_of(*this).scheduler.listen(Process::of(*this), kind, std::move(handler));
}

void Node::sleep(Duration duration) {
  Simulation& sim = sim_of(*this);
  const detail::Task* const task = sim.scheduler.current_task();
  sim.scheduler.sleep_until(sim.scheduler.after(Process::of(*this), duration), Alarm::Kind::sleep,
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
  if (!scheduler.halted()) scheduler.cancel(timer);
}

void Node::restart(Duration delay) {
  Simulation& sim = sim_of(*this);
  if (sim.scheduler.alive()) {
    sim.outages.crash_running(Process::of(*this), std::clamp(delay, 0ns, longest_duration), false);
  }
  sim.scheduler.unwind();
}

Operations Node::operations(Label name, Load load) {
  return Operations(detail::OperationQueue::of(sim_of(*this).run, Process::of(*this), name, load));
}

void Node::on_operation(Label name, Load load, std::function<void(int)> action) {
  detail::OperationQueue::of(sim_of(*this).run, Process::of(*this), name, load)
      .drive(std::move(action));
}

std::size_t Node::choose(Label name, std::size_t bound) {
  Process& process = Process::of(*this);
  detail::RunState& run = process.sim.run;
  if (bound - 1 >= std::numeric_limits<std::int64_t>::max()) refuse_empty_choice(name);
  if (!process.sim.scheduler.alive()) return 0;
  run.evidence.chose = true;
  // A sum is a good enough key, and much cheaper to make than the stream's own.
  const detail::Site site{process.choice_key + name.hash(), {&process.label, &name}};
  return run.decider.own_number(site, process.draws.take(site.key),
                                static_cast<std::int64_t>(bound - 1));
}

Duration Node::choose(Label name, Duration least, Duration most) {
  Process& process = Process::of(*this);
  detail::RunState& run = process.sim.run;
  if (least > most) refuse_empty_choice(name);
  if (!process.scheduler.alive()) return least;
  run.evidence.chose = true;
  return run.decider.duration({Kind::chosen_duration,
                               site_of(Kind::chosen_duration, process.label, name),
                               process.draws.take(process.choice_key + name.hash()),
                               detail::durations(least, least, most)});
}

bool Node::rarely(Label name) {
  Process& process = Process::of(*this);
  detail::RunState& run = process.sim.run;
  if (!process.scheduler.alive() || run.healed) return false;
  run.evidence.chose = true;
  const detail::Site site = site_of(Kind::rare_branch, process.label, name);
  if (run.decider.named({Kind::rare_branch, site, process.draws.take(site.key)}).value == 0)
    return false;
  ++run.fired[Fault::rare];
  if (run.tracer.on()) trace_rare_branch(process, name);
  return true;
}

bool Node::begin_note(std::uint64_t word, std::string_view format) {
  Simulation& sim = sim_of(*this);
  if (!sim.scheduler.alive()) return false;
  sim.run.digest.add(word);
  if (sim.run.lookout.on_sign && !format.empty()) [[unlikely]]
    sim.run.show({detail::Sign::Type::line, Process::of(*this), hash_name(format)});
  return sim.run.tracer.on();
}

void Node::add_note(std::string text) {
  sim_of(*this).run.tracer.add(&Process::of(*this),
                               {.kind = StepKind::note, .text = std::move(text)});
}

void Node::add_landmark(std::string text) {
  sim_of(*this).run.tracer.add(&Process::of(*this),
                               {.kind = StepKind::note, .text = std::move(text), .landmark = true});
}

void Node::add_record(std::string_view workload,
                      std::pair<std::string, std::string> note_and_line) {
  sim_of(*this).run.tracer.add(&Process::of(*this), {.kind = StepKind::note,
                                                     .subject = std::string(workload),
                                                     .text = std::move(note_and_line.first),
                                                     .recorded = std::move(note_and_line.second)});
}

}  // namespace derail

#include <derail/sim/world/internal/simulation.hpp>
#include <derail/sim/world/nodes/internal/workload.hpp>

#include <algorithm>
#include <limits>
#include <utility>

namespace derail {
namespace detail {
namespace {

constexpr std::int64_t most_operations = 10'000'000;

enum class Rhythm { steady, bursts, one_spell };

}  // namespace

Workload& Workload::of(Process& process, const Label& name, const Load& load) {
  for (const auto& workload : process.workloads) {
    if (workload->name_.hash() == name.hash()) return *workload;
  }
  return *process.workloads.emplace_back(std::make_unique<Workload>(process, name, load));
}

Workload::Workload(Process& owner, const Label& name, const Load& load)
    : process(owner), name_(name), stream_(Stream("op") / owner.label / name) {
  if (process.sim.decider.replaying()) {
    read_script();
  } else {
    roll(load);
  }
  if (!load.one_per) {
    std::erase_if(operations_, [&](const Operation& operation) {
      return std::cmp_greater_equal(operation.id, load.most);
    });
  }
}

void Workload::roll(const Load& load) {
  const Simulation& sim = process.sim;
  if (!sim.decider.dice((Stream("op") / name_).key()).chance(sim.plan.operation_share)) return;

  const Duration phase = sim.heal_at.time_since_epoch();
  const std::int64_t allowed = load.one_per ? phase / std::max(*load.one_per, 1ns) + 1 : load.most;
  const std::int64_t most = std::clamp<std::int64_t>(allowed, 0, most_operations);
  Dice dice = sim.decider.dice(stream_.key());
  const std::int64_t count = dice.below(4) == 0 ? dice.spread(0, most) : dice.between(0, most);
  const auto rhythm = static_cast<Rhythm>(dice.below(3));
  const std::uint64_t bursts = 1 + dice.below(count / 6 + 1);
  const Duration burst_width = dice.spread(10us, 100ms);
  const Duration spell = dice.between(1ns, phase);
  const Duration spell_start = dice.between(0ns, phase - spell);

  std::vector<Time> times(count);
  for (Time& time : times) {
    Duration offset{};
    if (rhythm == Rhythm::steady) {
      offset = dice.between(0ns, phase);
    } else if (rhythm == Rhythm::one_spell) {
      offset = spell_start + dice.between(0ns, spell);
    } else {
      // All nodes and kinds draw on the same burst times, so that their bursts collide.
      const auto burst = static_cast<std::uint32_t>(dice.below(bursts));
      offset = sim.decider.dice(hash_name("bursts"), burst).between(0ns, phase);
      offset += dice.between(0ns, burst_width);
    }
    time = Time(sim.on_tick(offset % phase));
  }
  std::ranges::sort(times);
  operations_.reserve(times.size());
  for (const Time time : times) {
    operations_.push_back({static_cast<std::uint32_t>(operations_.size()), time, 0});
  }
}

void Workload::read_script() {
  Simulation& sim = process.sim;
  for (const std::size_t position : sim.decider.timed_entries(stream_.name(), false)) {
    const Decision& listed = sim.decider.entry(position);
    const auto at = listed.outcome.at;
    if (!at || listed.outcome != Outcome{.at = at} || listed.index > most_operations) {
      sim.decider.reject(position, "a time, such as `at 20ms`");
    } else if (*at < sim.heal_at) {
      operations_.push_back({listed.index, *at, position});
    }
  }
}

// An operation is decided as soon as it is waited for. Even if the run fails before it is due,
// it has kept the node from whatever follows its loop, and must do so in the replay.
Time Workload::decide_next() {
  Decider& decider = process.sim.decider;
  const Operation& operation = operations_[next_];
  if (std::exchange(recorded_, next_ + 1) != next_) return operation.at;
  ++process.sim.judge.evidence.operations_awaited;
  if (decider.keeps_books()) {
    if (decider.replaying()) decider.use(operation.listed_at);
    decider.record(stream_.name().text(), operation.id, {.at = operation.at});
  }
  return operation.at;
}

int Workload::take() {
  Simulation& sim = process.sim;
  const Operation& operation = operations_[next_++];
  sim.digest.add(stream_.key() + operation.id);
  if (sim.tracer.on()) {
    sim.tracer.add(&process, {.kind = StepKind::operation,
                              .subject = std::string(name_.text()),
                              .text = fmt::format("begins {} {}", name_.text(), operation.id)});
  }
  return static_cast<int>(operation.id);
}

void Workload::complete() {
  if (!process.sim.scheduler.muted()) ++process.sim.judge.evidence.operations_completed;
}

std::optional<int> Workload::await_next() {
  Scheduler& scheduler = process.sim.scheduler;
  while (scheduler.alive() && next_ < operations_.size()) {
    const Time due = decide_next();
    if (due <= process.sim.now) return take();
    scheduler.sleep_until(due, Alarm::Kind::sleep, name_, "its next operation");
  }
  return std::nullopt;
}

void Workload::drive(std::function<void(int)> action) {
  if (!process.sim.scheduler.alive() || next_ == operations_.size()) return;
  const Time due = std::max(decide_next(), process.sim.now);
  process.sim.scheduler.set_chore(process, name_, due, [this, act = std::move(action)]() mutable {
    if (next_ < operations_.size() && decide_next() <= process.sim.now) {
      ++process.sim.events;
      act(take());
      complete();
    }
    drive(std::move(act));
  });
}

}  // namespace detail

Operations::Operations(detail::Workload& workload) : workload_(workload) {
  ++workload_.process.open_workloads;
}

Operations::~Operations() {
  if (under_way_) workload_.complete();
  --workload_.process.open_workloads;
}

std::optional<int> Operations::next() {
  if (std::exchange(under_way_, false)) workload_.complete();
  const std::optional<int> id = workload_.await_next();
  under_way_ = id.has_value();
  return id;
}

}  // namespace derail

#include <derail/sim/world/faults/internal/timed_faults.hpp>

#include <algorithm>
#include <tuple>

namespace derail::detail {
namespace {

using Verb = FaultStep::Verb;

}  // namespace

void TimedFaults::schedule(const Routes& routes, std::span<const Outcome> script, Judge& judge) {
  for (const auto& process : nodes_.all) set_clock(*process);
  for (TimedFault& fault : run_.decider.source().timed_faults(routes))
    scheduled_.push_back({std::move(fault)});
  // Faults of one instant must fall in the same order, whichever source gave them.
  std::ranges::sort(scheduled_, {}, [](const Scheduled& fault) {
    return std::tie(fault.step.at, fault.stream, fault.index);
  });
  for (const Outcome& typed : script) {
    Scheduled& fault = scheduled_.emplace_back(Scheduled{{parse_fault_step(typed)}});
    // A role may have no holder when its step is due. The probe shows a campaign if none ever has.
    for (const NodeRole& role : roles) {
      if (role.name != fault.step.left.phrase && role.name != fault.step.right.phrase) continue;
      fault.probes.push_back(judge.add_probe(run_.label("the script strikes " + role.name)));
    }
  }
  for (const Scheduled& fault : scheduled_) {
    if (fault.step.at < run_.heal_at)
      scheduler_.at(fault.step.at, [this, &fault] { apply(fault); });
  }
}

// A replay lists it from the start, which puts it before all but other faults in its instant.
bool TimedFaults::add(TimedFault fault) {
  const auto clashes = [&](const Scheduled& other) {
    return other.step.at == fault.step.at ||
           (other.index == fault.index && other.stream == fault.stream);
  };
  const Time at = fault.step.at;
  if (at >= run_.heal_at || scheduler_.has_first_alarm() ||
      std::ranges::any_of(scheduled_, clashes))
    return false;
  scheduler_.first_at(at, [this, added = Scheduled{std::move(fault)}] { apply(added); });
  return true;
}

void TimedFaults::set_clock(Process& process) {
  const Site site = site_of(Kind::clock_skew, process.label);
  process.clock_offset =
      run_.decider.duration({Kind::clock_skew, site, 0, durations(0ns, -1h, 24h)});
  process.drift_ppm = run_.decider.number({Kind::clock_drift, site, 0, {0, -500'000, 500'000}});
  if (process.clock_offset == 0ns && process.drift_ppm == 0) return;
  ++run_.fired[Fault::clock];
  if (run_.tracer.on()) {
    run_.tracer.add(&process,
                    {.kind = StepKind::clock,
                     .text = fmt::format("has a clock that is off by {} and drifts {} ppm",
                                         to_string(process.clock_offset), process.drift_ppm),
                     .fault = true});
  }
}

// Names that this run does not have are passed over, so that a case survives losing a node.
std::vector<Address> TimedFaults::resolve(const FaultStep::Party& party,
                                          std::span<const Address> other) const {
  std::vector<Address> nodes = party.nodes;
  if (party.phrase == everyone_else) {
    for (const auto& process : nodes_.all) {
      if (std::ranges::count(other, process->address()) == 0) nodes.push_back(process->address());
    }
    return nodes;
  }
  const auto add = [&](Address node) {
    if (std::ranges::count(nodes, node) == 0) nodes.push_back(node);
  };
  for (const std::string& item : items_in(party.phrase)) {
    if (const auto role = std::ranges::find(roles, item, &NodeRole::name); role != roles.end()) {
      if (const auto holder = role->holder()) add(*holder);
      continue;
    }
    for (const std::string_view name : split(item, " ")) {
      if (const Process* process = nodes_.find(name)) add(process->address());
    }
  }
  return nodes;
}

void TimedFaults::apply(const Scheduled& scheduled) {
  const FaultStep& step = scheduled.step;
  if (run_.tracer.on()) run_.tracer.begin_activity(no_step);
  std::vector<Address> left = resolve(step.left, resolve(step.right, {}));
  std::vector<Address> right = resolve(step.right, left);
  const bool two_sided =
      step.verb == Verb::cut || step.verb == Verb::cut_one_way || step.verb == Verb::clog;
  if ((left.empty() && step.verb != Verb::mend) || (right.empty() && two_sided)) {
    if (scheduled.stream.empty() && run_.tracer.on()) trace_skip(step);
    return;
  }
  for (const Probe& probe : scheduled.probes) probe.reach();

  if (!scheduled.stream.empty()) {
    run_.decider.source().took([&]() -> Decision {
      return {scheduled.stream, scheduled.index,
              outcome_of(step, nodes_.names_of(left), nodes_.names_of(right))};
    });
  }
  run_.digest.add(static_cast<std::uint64_t>(run_.now.time_since_epoch().count()) +
                  static_cast<std::uint64_t>(step.verb));
  for (const auto& side : {std::span(left), std::span(right)}) {
    for (const Address node : side) run_.digest.add(nodes_[node].label.hash());
  }

  if (step.verb == Verb::mend) {
    blockages_.mend_all();
  } else if (two_sided) {
    blockages_.add(step, std::move(left), std::move(right));
  } else {
    for (const Address node : left) {
      strike(step, nodes_[node]);
      if (run_.tracer.on()) run_.tracer.begin_activity(no_step);
    }
  }
}

void TimedFaults::trace_skip(const FaultStep& step) {
  const Outcome typed = outcome_of(step, step.left.phrase, step.right.phrase);
  run_.tracer.add(nullptr, {.kind = StepKind::note,
                            .text = fmt::format("the step `{}` finds no node", to_string(typed))});
}

void TimedFaults::strike(const FaultStep& step, Process& process) {
  switch (step.verb) {
    case Verb::crash: return outages_.crash(process, step.length);
    case Verb::pause: return outages_.pause(process, step.length);
    case Verb::restart: outages_.crash(process, std::nullopt); return outages_.recover(process);
    case Verb::resume:
      if (process.state == Process::State::paused) outages_.recover(process);
      return;
    default:
      ++run_.fired[Fault::clock];
      process.clock_offset =
          std::clamp(process.clock_offset + step.amount, -longest_duration, longest_duration);
      if (run_.tracer.on()) {
        run_.tracer.add(&process, {.kind = StepKind::clock,
                                   .text = "has its clock jump by " + to_string(step.amount),
                                   .fault = true});
      }
  }
}

void TimedFaults::heal() {
  blockages_.mend_all();
  for (const auto& process : nodes_.all) outages_.recover(*process);
}

}  // namespace derail::detail

#include <derail/sim/engine/text.hpp>
#include <derail/sim/world/internal/simulation.hpp>

#include <boost/core/demangle.hpp>
#include <cxxabi.h>

#include <exception>
#include <ranges>
#include <stdexcept>
#include <typeinfo>

namespace derail {
namespace detail {
namespace {

constexpr Duration first_goal_check = 50ms;
constexpr int fewest_goal_checks = 32;
constexpr std::size_t most_waits_shown = 12;

Failure escaped_exception() {
  Failure found{.kind = Failure::Kind::exception, .law = std::string(no_exception_law)};
  const std::type_info* const type = abi::__cxa_current_exception_type();
  found.violation = {boost::core::demangle(type->name()), "no exception", "an exception"};
  try {
    throw;
  } catch (const std::exception& error) {
    found.violation.actual = error.what();
  } catch (...) {  // NOLINT(bugprone-empty-catch): its type is all that can be said of it
  }
  return found;
}

}  // namespace

Verdict plain_failure() { return broken("does not hold", "true", "false"); }

void Judge::add_invariant(std::string_view name, std::function<Verdict()> check) {
  invariants_.push_back({name, std::move(check)});
  watches_steps_ = true;
}

void Judge::add_goal(std::string_view name, std::function<Verdict()> check) {
  goals_.push_back({name, std::move(check)});
}

Probe Judge::add_probe(const Label& name) {
  const auto known = std::ranges::find(probes_, name.hash(),
                                       [](const ProbeState& probe) { return probe.name.hash(); });
  const Probe probe(*this, static_cast<std::size_t>(known - probes_.begin()));
  if (known == probes_.end()) probes_.push_back({name});
  return probe;
}

void Judge::rule_out(const Label& probe) {
  const std::size_t declared = probes_.size();
  const std::size_t index = add_probe(probe).index_;
  if (index == declared)
    throw std::invalid_argument(fmt::format("no probe is named \"{}\"", probe.text()));
  probes_[index].ruled_out = true;
}

std::vector<ProbeResult> Judge::take_probes() {
  std::vector<ProbeResult> results;
  results.reserve(probes_.size());
  for (const auto& [name, reached, ruled_out] : probes_) {
    if (!ruled_out) results.push_back({std::string(name.text()), reached});
  }
  return results;
}

void Judge::watch(Probe probe, std::function<bool()> condition) {
  watched_probes_.push_back({probe.index_, std::move(condition)});
  watches_steps_ = true;
}

// This may run on the stack of a task that is blocking, which must not see a law's exception.
void Judge::check_step() {
  if (sim_.scheduler.muted()) return;
  try {
    for (const auto& [name, check] : invariants_) {
      evidence.checked = true;
      if (const Verdict verdict = check(); !verdict.holds()) [[unlikely]] {
        report({.law = std::string(name), .violation = verdict.violation()});
        return;
      }
    }
    for (const auto& [index, condition] : watched_probes_) {
      if (!probes_[index].reached && condition()) reach(index);
    }
  } catch (...) {
    report_exception();
  }
}

void Judge::await_settling(Time deadline) {
  deadline_ = deadline;
  sim_.scheduler.at(sim_.now + first_goal_check, [this] { check_goals(first_goal_check); });
}

void Judge::check_goals(Duration interval) {
  const Duration budget = deadline_ - sim_.heal_at;
  const bool idle = sim_.scheduler.idle();
  const bool last = idle || sim_.now >= std::max(deadline_, quiet_at_ + budget / 2);
  const NamedCheck* unmet_goal = nullptr;
  for (const NamedCheck& goal : goals_) {
    evidence.checked = true;
    const Verdict verdict = goal.check();
    if (verdict.holds()) continue;
    if (verdict.violation() != unmet_) unmet_since_ = sim_.now;
    unmet_ = verdict.violation();
    unmet_goal = &goal;
    break;
  }

  const auto is_working = [](const auto& process) { return process->open_workloads > 0; };
  const bool quiet = sim_.now > quiet_at_ && std::ranges::none_of(sim_.processes, is_working);
  if (unmet_goal == nullptr && (last || quiet)) {
    sim_.scheduler.finish();
  } else if (last) {
    // Nodes that poll never fall idle. They are stuck if the law has long said the same thing.
    const bool says_why = unmet_ != plain_failure().violation();
    const bool stuck = idle || (says_why && sim_.now - unmet_since_ >= budget / 2);
    report({.kind = stuck ? Failure::Kind::stuck : Failure::Kind::out_of_budget,
            .law = std::string(unmet_goal->name),
            .violation = unmet_,
            .waits = waits()});
  } else {
    if (unmet_goal == nullptr) unmet_ = {};
    const Duration wait = std::max(budget, quiet_at_ - sim_.heal_at);
    const Duration next =
        std::min(interval + interval / 2, std::max(first_goal_check, wait / fewest_goal_checks));
    sim_.scheduler.at(sim_.now + std::chrono::floor<std::chrono::milliseconds>(next),
                      [this, next] { check_goals(next); });
  }
}

std::vector<std::string> Judge::waits() const {
  std::vector<std::string> lines;
  for (const auto& process : sim_.processes) {
    for (const Task& task : process->tasks) {
      if (task.wanted.empty() && task.waits_for.empty()) continue;
      const auto name_of_kind = [](const MessageKind* kind) { return kind->name.text(); };
      const std::string what =
          task.wanted.empty() ? std::string(task.waits_for)
                              : joined(task.wanted | std::views::transform(name_of_kind), " or ");
      const bool is_main = task.name.text() == "main";
      lines.push_back(fmt::format("{}{} waits for {} since {}", process->label.text(),
                                  is_main ? "" : fmt::format(" ({})", task.name.text()), what,
                                  to_string(task.waiting_since)));
    }
  }
  if (lines.size() > most_waits_shown) {
    lines[most_waits_shown - 1] = fmt::format("and {} more", lines.size() - most_waits_shown + 1);
    lines.resize(most_waits_shown);
  }
  return lines;
}

void Judge::record(Failure found) {
  const Process* const node = sim_.scheduler.current();
  found.time = sim_.now;
  if (node != nullptr) found.node = node->label.text();
  sim_.digest.add(hash_name(found.law));
  if (sim_.tracer.on()) {
    sim_.tracer.end_call();
    sim_.tracer.add(node,
                    {.kind = StepKind::violation,
                     .subject = found.law,
                     .text = fmt::format("breaks \"{}\": {}", found.law, found.violation.cause)});
  }
  failure = std::move(found);
  sim_.scheduler.finish();
}

void Judge::report(Failure found) {
  if (!sim_.scheduler.alive()) return;
  record(std::move(found));
  sim_.scheduler.interrupt();
}

void Judge::report_exception() {
  if (!sim_.scheduler.muted()) record(escaped_exception());
}

void Judge::report_endless_task(const Task& task, std::string_view expected,
                                std::string_view actual) {
  if (failure) return;
  record({.kind = Failure::Kind::exception,
          .law = std::string(no_exception_law),
          .violation = {
              "a task will not end", std::string(expected),
              fmt::format("the task {} of {} {}", task.name.text(), task.process.name(), actual)}});
}

void Judge::observe(std::uint64_t word) {
  if (!sim_.scheduler.muted()) sim_.digest.add(word);
}

void Judge::reach(std::size_t probe) {
  if (!sim_.scheduler.alive()) return;
  ProbeState& state = probes_[probe];
  if (state.ruled_out) [[unlikely]]
    return report_ruled_out(state.name);
  evidence.chose = true;
  const bool first = !std::exchange(state.reached, true);
  Process* const node = sim_.scheduler.current();
  const bool struck =
      node != nullptr && !sim_.healed && sim_.faults.strike_at_probe(*node, state.name);
  if (sim_.tracer.on() && (first || struck)) trace_probe(state.name);
}

[[gnu::noinline]] void Judge::report_ruled_out(const Label& probe) {
  report({.law = std::string(ruled_out_law),
          .violation = {std::string(probe.text()), "that this never happens", "it does"}});
}

[[gnu::noinline]] void Judge::trace_probe(const Label& probe) {
  sim_.tracer.add(sim_.scheduler.current(), {.kind = StepKind::probe,
                                             .subject = std::string(probe.text()),
                                             .text = fmt::format("reaches \"{}\"", probe.text())});
}

}  // namespace detail

void Law::report(const Violation& violation) const {
  judge_->report({.law = std::string(name_), .violation = violation});
}

void Law::observe_word(std::uint64_t word) const { judge_->observe(word); }

void Probe::reach() const { judge_->reach(index_); }

}  // namespace derail

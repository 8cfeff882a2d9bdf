#include <derail/sim/engine/text.hpp>
#include <derail/sim/world/laws/internal/judge.hpp>

#include <algorithm>
#include <map>
#include <ranges>
#include <stdexcept>

namespace derail {
namespace detail {
namespace {

constexpr Duration first_goal_check = 50ms;
constexpr int fewest_goal_checks = 32;
constexpr std::size_t most_waits_shown = 6;

}  // namespace

Verdict plain_failure() { return broken("does not hold", "true", "false"); }

void Judge::add_invariant(std::string_view name, std::function<Verdict()> check) {
  invariants_.push_back({name, std::move(check)});
  scheduler_.watch_steps([this] { check_step(); });
}

void Judge::add_goal(std::string_view name, std::function<Verdict()> check) {
  goals_.push_back({name, std::move(check)});
}

void Judge::add_final_check(std::string_view name, std::function<Verdict()> check) {
  final_checks_.push_back({name, std::move(check)});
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
  for (const ProbeState& probe : probes_) {
    if (!probe.ruled_out) results.push_back({std::string(probe.name.text()), probe.reached});
  }
  return results;
}

bool Judge::has_missed_essential() const {
  return std::ranges::any_of(probes_, [](const ProbeState& probe) {
    return probe.essential && !probe.reached && !probe.ruled_out;
  });
}

void Judge::watch(Probe probe, std::function<bool()> condition) {
  watched_probes_.push_back({probe.index_, std::move(condition)});
  scheduler_.watch_steps([this] { check_step(); });
}

// This may run on the stack of a task that is blocking, which must not see a law's exception.
void Judge::check_step() {
  if (scheduler_.halted()) return;
  try {
    for (const auto& [name, check] : invariants_) {
      run_.evidence.checked = true;
      if (const Verdict verdict = check(); !verdict.holds()) [[unlikely]] {
        report(name, verdict);
        return;
      }
    }
    for (const auto& [index, condition] : watched_probes_) {
      if (!probes_[index].reached && condition()) reach(index);
    }
  } catch (...) {
    scheduler_.fail_with_exception();
  }
}

void Judge::await_settling(Time deadline) {
  deadline_ = deadline;
  scheduler_.at(run_.now + first_goal_check, [this] { check_goals(first_goal_check); });
}

void Judge::check_goals(Duration interval) {
  if (are_goals_excused()) return end_run();
  if (run_.tracer.on()) run_.tracer.begin_activity(no_step);
  const Duration budget = deadline_ - run_.heal_at;
  const bool idle = scheduler_.idle();
  const bool last = idle || run_.now >= std::max(deadline_, run_.quiet_at + budget / 2);
  const NamedCheck* unmet_goal = nullptr;
  Verdict verdict;
  for (const NamedCheck& goal : goals_) {
    run_.evidence.checked = true;
    verdict = goal.check();
    if (verdict.holds()) continue;
    if (verdict.violation() != unmet_) unmet_since_ = run_.now;
    unmet_ = verdict.violation();
    unmet_goal = &goal;
    break;
  }

  const auto is_working = [](const auto& process) { return process->open_loops > 0; };
  const bool quiet = run_.now > run_.quiet_at && std::ranges::none_of(nodes_.all, is_working);
  if (unmet_goal == nullptr && (last || quiet)) {
    end_run();
  } else if (last) {
    // Nodes that poll never fall idle. They are stuck if the law has long said the same thing.
    const bool says_why = unmet_ != plain_failure().violation();
    const bool stuck = idle || (says_why && run_.now - unmet_since_ >= budget / 2);
    report({.kind = stuck ? Failure::Kind::stuck : Failure::Kind::out_of_budget,
            .law = std::string(unmet_goal->name),
            .waits = waits()},
           verdict);
  } else {
    if (unmet_goal == nullptr) unmet_ = {};
    const Duration wait = std::max(budget, run_.quiet_at - run_.heal_at);
    const Duration next =
        std::min(interval + interval / 2, std::max(first_goal_check, wait / fewest_goal_checks));
    scheduler_.at(run_.now + std::chrono::floor<std::chrono::milliseconds>(next),
                  [this, next] { check_goals(next); });
  }
}

// The nodes are still there, so a check may look at what they hold.
void Judge::end_run() {
  for (const auto& [name, check] : final_checks_) {
    run_.evidence.checked = true;
    const Verdict verdict = check();
    if (!verdict.holds()) report(name, verdict);
    if (scheduler_.finished()) return;
  }
  scheduler_.finish();
}

// The nodes that the verdict names come first, and a task that only sleeps comes last.
std::vector<std::string> Judge::waits() const {
  const std::string verdict = unmet_.expected + ' ' + unmet_.actual;
  const std::vector<std::string_view> words = split(verdict, " ,;:'()[]");
  std::multimap<int, std::string> ranked;
  for (const auto& process : nodes_.all) {
    for (const Task& task : process->tasks) {
      if (task.wanted.empty() && task.waits_for.empty()) continue;
      const auto name_of_kind = [](const MessageKind* kind) { return kind->name.text(); };
      const std::string what =
          task.wanted.empty() ? std::string(task.waits_for)
                              : joined(task.wanted | std::views::transform(name_of_kind), " or ");
      const bool is_main = task.name.text() == "main";
      const bool is_named = std::ranges::count(words, process->label.text()) > 0;
      const bool sleeps = task.wanted.empty() && task.queue == nullptr;
      ranked.emplace((is_named ? 0 : 2) + (sleeps ? 1 : 0),
                     fmt::format("{}{} waits for {} since {}", process->label.text(),
                                 is_main ? "" : fmt::format(" ({})", task.name.text()), what,
                                 to_string(task.waiting_since)));
    }
  }
  std::vector<std::string> lines;
  lines.reserve(ranked.size());
  for (auto& [rank, line] : ranked) lines.push_back(std::move(line));
  if (lines.size() > most_waits_shown) {
    lines[most_waits_shown - 1] = fmt::format("and {} more", lines.size() - most_waits_shown + 1);
    lines.resize(most_waits_shown);
  }
  return lines;
}

void Judge::report(Failure found) {
  if (!scheduler_.alive()) return;
  scheduler_.fail(std::move(found));
  scheduler_.interrupt();
}

void Judge::report(std::string_view law, const Verdict& verdict) {
  report({.law = std::string(law)}, verdict);
}

void Judge::report(Failure found, const Verdict& verdict) {
  if (!scheduler_.alive()) return;
  found.violation = verdict.violation();
  found.operations = verdict.operations();
  if (run_.tracer.on()) run_.tracer.cite(verdict);
  report(std::move(found));
}

void Judge::mark_inconclusive(std::string_view why) {
  if (scheduler_.halted()) return;
  run_.evidence.inconclusive = true;
  if (run_.tracer.on()) {
    run_.tracer.add(scheduler_.current(), {.text = fmt::format("proves nothing: {}", why)});
  }
}

void Judge::observe(std::uint64_t word) {
  if (!scheduler_.halted()) run_.digest.add(word);
}

void Judge::reach(std::size_t probe) {
  if (!scheduler_.alive()) return;
  ProbeState& state = probes_[probe];
  if (state.ruled_out) [[unlikely]]
    return report_ruled_out(state.name);
  run_.evidence.chose = true;
  const bool first = !std::exchange(state.reached, true);
  Process* const node = scheduler_.current();
  if (node != nullptr) run_.show({Sign::Type::probe, *node, state.name.hash()});
  bool struck = false;
  if (node != nullptr && run_.decider.source().may_differ(Kind::probe)) {
    const Site site = site_of(Kind::probe, node->label, state.name);
    struck = outages_.strike_after_step(*node, Kind::probe, site, node->draws.take(site.key));
  }
  if (run_.tracer.on() && (first || struck)) trace_probe(state.name);
}

[[gnu::noinline]] void Judge::report_ruled_out(const Label& probe) {
  report({.law = std::string(ruled_out_law),
          .violation = {std::string(probe.text()), "that this never happens", "it does"}});
}

[[gnu::noinline]] void Judge::trace_probe(const Label& probe) {
  run_.tracer.add(scheduler_.current(), {.kind = StepKind::probe,
                                         .subject = std::string(probe.text()),
                                         .text = fmt::format("reaches \"{}\"", probe.text())});
}

}  // namespace detail

void Law::report(const Verdict& verdict) const { judge_->report(name_, verdict); }

void Law::observe_word(std::uint64_t word) const { judge_->observe(word); }

void Probe::reach() const { judge_->reach(index_); }

}  // namespace derail

#include <derail/sim/engine/text.hpp>
#include <derail/sim/program/internal/hooks.hpp>
#include <derail/sim/program/internal/life.hpp>
#include <derail/sim/program/internal/programs.hpp>
#include <derail/sim/program/internal/warm_start.hpp>
#include <derail/sim/world/disk/internal/drive.hpp>
#include <derail/sim/world/internal/simulation.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <tuple>

namespace derail::detail {
namespace {

// Each start costs real time, so a program that keeps exiting waits longer each time.
constexpr std::array<Duration, 6> restart_delays{100ms, 200ms, 500ms, 1500ms, 4s, 7s};
/// One or two exits may be a program's way to recover, or a client that met a server's restart.
constexpr int exits_that_break_the_law = 3;

/// With this a check says that a server has told it of damage. The status is EX_IOERR.
constexpr std::string_view exit_for_damage = "exits with status 74";

bool is_pending_check(const ProgramNode& program) {
  return program.is_check && !program.has_finished;
}

InputError cannot_start(const ProgramNode& program, const std::vector<std::string>& missing_calls) {
  const ProgramExit& exit = program.last_exit;
  std::string text = fmt::format("{} cannot start, even with no fault: it {} each time",
                                 program.node.name(), exit.how);
  if (exit.succeeded && !program.driver) text += ". A server must stay in the foreground";
  if (exit.succeeded && program.driver) text += ". A client must keep reading its standard input";
  if (const std::string file = file_left_behind(program.launch); !file.empty()) {
    text +=
        fmt::format(". It starts in /data, so write {{here}}/{} for the file of that name", file);
  }
  text += fmt::format(".\nIts command: {}\n", joined(program.launch.arguments, " "));
  text += exit.last_lines.empty() ? "It printed nothing."
                                  : "Its output ends:\n  " + joined(exit.last_lines, "\n  ");
  if (!missing_calls.empty()) text += "\nBeware: " + missing_calls_warning(missing_calls) + ".";
  return InputError(text);
}

// What the scenario has already chosen stays.
void use_defaults_of_programs(Rules& rules) {
  const Rules usual;
  // Each system call is a step.
  if (rules.steps == usual.steps) rules.steps = 2'000'000;
  // A cluster needs a second or two to elect a leader.
  if (rules.fault_phase.least == usual.fault_phase.least &&
      rules.fault_phase.most == usual.fault_phase.most) {
    rules.fault_phase = {2s, 10s};
    rules.longest_usual_phase = rules.fault_phase.most;
  }
  // Under POSIX's own rule most real programs lose data at nearly every power cut.
  rules.disk_names = DiskNames::ext4;
  rules.has_programs = true;
}

}  // namespace

Programs::Programs(Simulation& its_simulation)
    : sim(its_simulation),
      assertions(its_simulation),
      compute_limit_(sim.parameter(
          compute_limit_key, between(Duration(10s), 10s).allowing(100ms, 1h),
          "The real CPU time that a program's thread may use between two system calls")) {
  for (const std::string_view law :
       {no_program_crash_law, no_program_hang_law, program_limits_law, programs_stay_up_law}) {
    sim.always(law);
  }
  sim.scheduler.at(Time(), [this] { warm_up(); });
  sim.on_heal([this] { heal(); });
  // The thread that takes the last step is most likely the one that took the others.
  sim.scheduler.explain_exceeded_budget = [this](Failure& failure) {
    for (const ProgramNode& program : programs_) {
      if (program.life == nullptr || &program.node != sim.scheduler.current()) continue;
      const std::vector<Frame> frames = program.life->running_frames();
      failure.violation.actual += where(frames);
      failure.backtrace = lines_of(frames);
    }
  };
}

Programs::~Programs() = default;

Programs& Programs::of(Simulation& sim) {
  if (sim.programs == nullptr) {
    use_defaults_of_programs(sim.rules);
    const auto made = std::make_shared<Programs>(sim);
    sim.owned.push_back(made);
    sim.programs = made.get();
  }
  return *sim.programs;
}

ProgramNode& Programs::add(ProgramNode program) {
  if (program.is_check && std::ranges::none_of(programs_, &ProgramNode::is_check)) {
    // This keeps the run going. A check that is late is reported before the goal can be.
    sim.eventually(checks_pass_law,
                   [this] { return std::ranges::none_of(programs_, is_pending_check); });
  }
  ProgramNode& added = programs_.emplace_back(std::move(program));
  added.node.runs_program = true;
  added.node.make = [this, &added](Node& /*self*/) { return std::make_shared<Life>(*this, added); };
  return added;
}

// A warm start has the same randomness in every run. That suits a mere client, but would narrow the
// search of a program that is under test.
void Programs::warm_up() try {
  for (ProgramNode& program : programs_) {
    const bool is_client =
        program.driver && program.node.spared && program.launch.data_folder.empty();
    if (is_client && !only_starting_) program.warm_start = warm_start_of(*this, program);
  }
} catch (const std::exception&) {
  sim.scheduler.give_up(std::current_exception());
}

AddClient& Programs::clients_of(const ProgramWorkload& workload) {
  AddClient& add_client = workloads_[workload.name];
  if (!add_client) add_client = workload.begin(sim);
  return add_client;
}

// A world that is only being looked at must not touch the machine, so this is made late.
kernel::Platform& Programs::platform() {
  if (platform_) return *platform_;
  platform_ = std::make_unique<kernel::Platform>(sim);
  platform_->longest_computation = compute_limit_;
  return *platform_;
}

Life* Programs::life_of(std::string_view node) const {
  const auto found =
      std::ranges::find(programs_, node, [](const ProgramNode& one) { return one.node.name(); });
  return found == programs_.end() ? nullptr : found->life;
}

Duration Programs::time_to_start() const { return std::min<Duration>(1s, sim.rules.settle / 4); }
Duration Programs::time_to_stay() const { return std::min<Duration>(3s, sim.rules.settle / 2); }
Time Programs::deadline() const { return sim.run.heal_at + sim.rules.settle; }

void Programs::heal() {
  for (ProgramNode& program : programs_) program.quick_exits = 0;
  if (!std::ranges::all_of(programs_, &ProgramNode::is_check)) {
    sim.run.expect_activity_until(sim.run.now + time_to_stay());
  }
  if (only_starting_) return end_if_all_started();
  if (std::ranges::any_of(programs_, is_pending_check)) {
    sim.scheduler.at(deadline(), [this] { report_late_check(); });
  }
}

void Programs::await_turn_of_check() {
  const RunState& run = sim.run;
  const auto is_ready = [&](const ProgramNode& other) {
    return other.is_check || other.has_finished ||
           (other.life != nullptr && run.now - other.started >= time_to_start());
  };
  const auto sleep_until = [&](Time time) {
    sim.scheduler.sleep_until(time, Alarm::Kind::wake, "check", "the world to heal");
  };
  while (!run.healed && sim.scheduler.alive()) sleep_until(std::max(run.heal_at, run.now));
  const Time latest = run.heal_at + sim.rules.settle / 4;
  while (run.now < latest && !std::ranges::all_of(programs_, is_ready) && sim.scheduler.alive()) {
    sleep_until(std::min(latest, run.now + restart_delays.front()));
  }
}

void Programs::started(ProgramNode& program) {
  program.started = sim.run.now;
  if (program.is_check) return;
  sim.scheduler.at(sim.run.now + time_to_start(), [this, &program, life = program.node.starts] {
    if (program.life == nullptr || program.node.starts != life) return;
    program.has_lasted = true;
    program.quick_exits = 0;
    sim.run.evidence.checked = true;
    end_if_all_started();
  });
}

void Programs::end_if_all_started() {
  const auto has_started = [](const ProgramNode& program) {
    return program.is_check || program.has_lasted || program.has_finished;
  };
  if (only_starting_ && std::ranges::all_of(programs_, has_started)) sim.scheduler.finish();
}

void Programs::finish(ProgramNode& program) {
  program.has_finished = true;
  if (only_starting_) sim.scheduler.at(sim.run.now, [this] { end_if_all_started(); });
  sim.outages.exit_running(program.node, std::nullopt, program.last_exit.how);
}

bool Programs::has_damaged_disk(const ProgramNode& program) const {
  return sim.disks.of(program.node).damager.is_damaged();
}

void Programs::accept_report_of_damage(const ProgramNode& reporter, const ProgramNode& damaged) {
  Drive& drive = sim.disks.of(damaged.node);
  drive.damager.accept_report(
      reporter.node, fmt::format("gives up, as disk {} is damaged", drive.device.name.text()));
}

bool Programs::excuses_failure_of(const ProgramNode& check) {
  const auto loud = std::ranges::find_if(programs_, [&](const ProgramNode& server) {
    const bool is_up = server.life != nullptr && sim.run.now - server.started >= time_to_start();
    return !server.is_check && has_damaged_disk(server) &&
           (check.last_exit.how == exit_for_damage || (server.healed_exits > 0 && !is_up));
  });
  if (loud != programs_.end()) accept_report_of_damage(check, *loud);
  return sim.disks.has_excuse_for_goals();
}

void Programs::exited(ProgramNode& program, ProgramExit exit) {
  RunState& run = sim.run;
  const ProgramExit& last = program.last_exit = std::move(exit);
  if (last.succeeded && (program.is_check || (run.healed && !last.was_serving))) {
    return finish(program);
  }
  if (program.is_check) {
    if (excuses_failure_of(program)) return finish(program);
    return sim.judge.report(
        {.law = std::string(checks_pass_law),
         .violation = {fmt::format("{} {}", program.kind, last.how), "an exit with status 0",
                       fmt::format("{} {}{}", program.node.name(), last.how,
                                   after_printing(last.last_lines))}});
  }

  const Duration delay =
      std::min(restart_delays[std::min(program.quick_exits++, restart_delays.size() - 1)],
               sim.rules.settle / 4);
  if (run.healed) {
    // A program that keeps refusing to run on a damaged disk has stopped loudly.
    if (program.healed_exits + 1 >= exits_that_break_the_law && !last.succeeded &&
        has_damaged_disk(program)) {
      accept_report_of_damage(program, program);
      return finish(program);
    }
    // The next life must outlast this one, or a program that always dies late would pass.
    const Duration to_stay =
        std::clamp(2 * (run.now - program.started), time_to_stay(), sim.rules.settle / 2);
    run.expect_activity_until(run.now + delay + to_stay);
    if (++program.healed_exits >= exits_that_break_the_law &&
        run.now + delay + to_stay > deadline()) {
      sim.scheduler.at(run.now, [this] { report_not_staying_up(); });
    }
  }
  sim.outages.exit_running(program.node, delay, last.how);
}

// Clients often exit only because their server is down, so a server is blamed first.
void Programs::report_not_staying_up() {
  const ProgramNode& program =
      *std::ranges::min_element(programs_, {}, [&](const ProgramNode& one) {
        const bool is_up = one.life != nullptr && sim.run.now - one.started >= time_to_stay();
        return std::tuple(one.healed_exits < exits_that_break_the_law, one.has_finished || is_up,
                          one.driver != nullptr, one.node.spared);
      });
  if (only_starting_ && !program.has_lasted) {
    return sim.scheduler.give_up(
        std::make_exception_ptr(cannot_start(program, sim.run.missing_calls)));
  }
  const ProgramExit& exit = program.last_exit;
  sim.judge.report(
      {.law = std::string(programs_stay_up_law),
       .violation = {fmt::format("{} {}", program.kind, exit.how),
                     fmt::format("{} to stay up for {}", program.node.name(),
                                 to_string(time_to_stay())),
                     fmt::format("it ended {} times since the world healed{}", program.healed_exits,
                                 after_printing(exit.last_lines))},
       .node = std::string(program.node.name())});
}

void Programs::report_late_check() {
  const auto late = std::ranges::find_if(programs_, is_pending_check);
  if (late == programs_.end()) return;
  DERAIL_ASSERT(late->life != nullptr);
  late->life->report(checks_pass_law,
                     {fmt::format("{} does not finish", late->kind),
                      fmt::format("an exit with status 0 within {}", to_string(sim.rules.settle)),
                      fmt::format("{} is still running", late->node.name())},
                     late->life->main_frames());
}

}  // namespace derail::detail

#include <derail/sim/campaign/internal/folder.hpp>
#include <derail/sim/campaign/internal/investigator.hpp>
#include <derail/sim/case/internal/toml_file.hpp>
#include <derail/sim/engine/input_error.hpp>
#include <derail/sim/isolation/internal/packet.hpp>
#include <derail/sim/search/score/internal/hunt.hpp>
#include <derail/sim/shrink/investigation.hpp>

#include <utility>

namespace derail::campaign {

using detail::packed;
using detail::Unpacker;

namespace {

// `replay` would refuse a much larger file. Until a case is this small, its seed stands for it.
bool fits_a_file(const Finding& finding) {
  return finding.smallest.decisions.size() <= detail::most_toml_values / 2;
}

TaskReport report_of(const Finding& finding, const std::string& folder) {
  return {.law = finding.failure.law,
          .violation = finding.failure.violation,
          .decisions = finding.smallest.decisions.size(),
          .case_text = to_toml(finding.smallest, folder)};
}

bool fails_without_bug(Target target, const Case& found, const Limits& limits) {
  if (std::exchange(target.bug, "").empty()) return false;
  try {
    const auto failure = replay_isolated(target, found, limits).failure;
    return failure && found.is_about(*failure);
  } catch (const InputError&) {
    return false;  // The case names a law or a parameter that only the bug's world has.
  }
}

Duration in_nanoseconds(Seconds time) { return std::chrono::duration_cast<Duration>(time); }

void inquire(const Channel& supervisor, const Request& request, const Inquiry& inquiry,
             const Investigator::CommandFor& command_for) {
  const Target& target = request.targets[inquiry.target];
  const FailureGroup& seen = inquiry.group;
  // The cases of every campaign lie equally deep, so any number gives the same relative paths.
  const std::string folder = path_in(request.folder, cases_folder(0));
  const Finding finding = investigate(
      target, seen.seed, {.law = seen.law, .violation = seen.violation},
      {.limits = request.limits,
       .budget = in_nanoseconds(inquiry.budget),
       .on_progress =
           [&](const Finding& so_far) {
             if (fits_a_file(so_far)) supervisor.send(packed(report_of(so_far, folder)));
           },
       .cpu_time = in_nanoseconds(inquiry.cpu_time),
       .real_time =
           inquiry.real_time ? std::optional(in_nanoseconds(*inquiry.real_time)) : std::nullopt});
  if (!fits_a_file(finding)) return;

  TaskReport report = report_of(finding, folder);
  Limits limits = request.limits;
  if (report.law == no_hang_law) limits.hang = std::min(limits.hang, known_hang_limit);
  report.fails_without_bug = fails_without_bug(target, finding.smallest, limits);
  report.explanation =
      request.explain(target, finding, limits, command_for(report), report.fails_without_bug);
  supervisor.send(packed(report));
}

std::optional<Failure> repeat_sample(const Request& request, const Audit& audit) {
  Target target = request.targets[audit.target];
  std::optional digest = audit.sample.digest;
  if (audit.sample.events > audit.most_steps) {
    target.settings["steps"] = std::to_string(audit.most_steps);
    digest.reset();
  }
  return check_determinism(target, audit.sample.seed, digest, request.limits);
}

std::optional<Failure> fail_again(const Request& request, const Retry& retry) {
  const Target& target = request.targets[retry.target];
  if (retry.law == determinism_law)
    return check_determinism(target, retry.seed, std::nullopt, request.limits);
  const auto seen =
      hunt(target, {.first_seed = retry.seed, .seeds = 1, .limits = request.limits}).sighting;
  return seen ? std::optional(seen->failure) : std::nullopt;
}

void send_failure(const Channel& supervisor, const std::optional<Failure>& failure) {
  if (failure) supervisor.send(packed(TaskReport{failure->law, failure->violation}));
}

}  // namespace

Investigator::Investigator(const Request& request, const Inquiry& inquiry,
                           const CommandFor& command_for)
    : child_([&](const Channel& parent) { inquire(parent, request, inquiry, command_for); }) {}

Investigator::Investigator(const Request& request, const Audit& audit)
    : child_([&](const Channel& parent) { send_failure(parent, repeat_sample(request, audit)); }) {}

Investigator::Investigator(const Request& request, const Retry& retry)
    : child_([&](const Channel& parent) { send_failure(parent, fail_again(request, retry)); }) {}

std::optional<TaskReport> Investigator::next() {
  if (const auto message = child_.channel().receive()) return Unpacker(*message).take<TaskReport>();
  try {
    const Ending ending = child_.wait();
    if (ending.kind == Ending::Kind::returned) return std::nullopt;
    throw Unfinished(ending.failure ? ending.failure->violation.actual : Killed().what());
  } catch (const Killed& killed) {
    throw Unfinished(killed.what());
  }
}

}  // namespace derail::campaign

#include <derail/sim/campaign/internal/examiner.hpp>
#include <derail/sim/case/internal/toml_file.hpp>
#include <derail/sim/isolation/internal/packet.hpp>
#include <derail/sim/shrink/investigation.hpp>

namespace derail::campaign {

using detail::packed;
using detail::Unpacker;

void fields(auto& archive, Report& report) {
  archive(report.law, report.violation.cause, report.violation.expected, report.violation.actual,
          report.decisions, report.case_text, report.explanation.story, report.explanation.page);
}

namespace {

// `replay` would refuse a much larger file. Until a case is this small, its seed stands for it.
bool fits_a_file(const Finding& finding) {
  return finding.smallest.decisions.size() <= detail::most_toml_values / 2;
}

Report report_of(const Finding& finding) {
  return {.law = finding.failure.law,
          .violation = finding.failure.violation,
          .decisions = finding.smallest.decisions.size(),
          .case_text = to_toml(finding.smallest)};
}

void inquire(const Channel& supervisor, const Request& request, const Inquiry& inquiry,
             const Examiner::CommandFor& command_for) {
  const Target& target = request.targets[inquiry.target];
  const Sighting& seen = inquiry.sighting;
  const Finding finding =
      investigate(target, seen.seed, {.law = seen.law, .violation = seen.violation},
                  {.limits = request.limits,
                   .budget = std::chrono::duration_cast<Duration>(inquiry.budget),
                   .on_progress = [&](const Finding& so_far) {
                     if (fits_a_file(so_far)) supervisor.send(packed(report_of(so_far)));
                   }});
  if (!fits_a_file(finding)) return;

  Report report = report_of(finding);
  Limits limits = request.limits;
  if (report.law == no_hang_law) limits.hang = std::min(limits.hang, known_hang_limit);
  report.explanation = request.explain(target, finding, limits, command_for(report));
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

}  // namespace

Examiner::Examiner(const Request& request, const Inquiry& inquiry, const CommandFor& command_for)
    : child_([&](const Channel& parent) { inquire(parent, request, inquiry, command_for); }) {}

Examiner::Examiner(const Request& request, const Audit& audit)
    : child_([&](const Channel& parent) {
        const auto failure = repeat_sample(request, audit);
        if (failure) parent.send(packed(Report{failure->law, failure->violation}));
      }) {}

std::optional<Report> Examiner::next() {
  if (const auto message = child_.channel().receive()) return Unpacker(*message).take<Report>();
  try {
    const Ending ending = child_.wait();
    if (ending.kind == Ending::Kind::returned) return std::nullopt;
    throw Unfinished(ending.failure ? ending.failure->violation.actual : Killed().what());
  } catch (const Killed& killed) {
    throw Unfinished(killed.what());
  }
}

}  // namespace derail::campaign

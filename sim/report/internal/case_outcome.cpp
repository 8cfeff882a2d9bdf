#include <derail/sim/campaign/judgement.hpp>
#include <derail/sim/report/counts.hpp>
#include <derail/sim/report/internal/case_outcome.hpp>
#include <derail/sim/report/story.hpp>

#include <fmt/format.h>

namespace derail::detail {
namespace {

constexpr std::size_t most_listed = 20;

std::string list(const Case& found, const Replayed& result, bool misfits) {
  std::string lines;
  std::size_t count = 0;
  for (const auto& [position, misfit] : result.unused) {
    if (misfit.empty() == misfits || ++count > most_listed) continue;
    const auto& numbers = found.location.decision_lines;
    lines += fmt::format(
        "  {}{}\n", position < numbers.size() ? fmt::format("line {}: ", numbers[position]) : "",
        inert(to_string(found.decisions[position])));
    if (misfits) lines += fmt::format("    allowed: {}\n", inert(misfit));
  }
  if (count == 0) return "";
  if (count > most_listed) lines += fmt::format("  and {} more\n", count - most_listed);
  return (misfits ? "These decisions do not fit:\n" : "These decisions were never reached:\n") +
         lines;
}

}  // namespace

std::string case_outcome(const Case& found, const Replayed& result) {
  std::string unused = list(found, result, false) + list(found, result, true);
  if (!result.failure) {
    const campaign::Judgement judgement = campaign::judge(found, result);
    if (judgement.passes() && unused.empty())
      return "The case holds, and every decision was used.\n";
    if (judgement.passes()) return unused + "The case holds, and needs none of those now.\n";
    if (result.unused.size() <= found.allow_unreached)
      return "This proved nothing: " + judgement.reason + ".\n";
    return fmt::format(
        "This proved nothing: {}.\n{}If a name has changed, edit the case. If the fix itself took "
        "those places away, add `allow_unreached = {}` above its decisions.\n",
        judgement.reason, unused, result.unused.size());
  }
  if (found.law.empty() || found.is_about(*result.failure)) return unused;
  const std::string& cause = found.violation.cause;
  return fmt::format("{}: the case is about \"{}\"{}.\n{}",
                     result.failure->law == found.law ? "The law broke for a different cause"
                                                      : "A different law broke",
                     inert(found.law), cause.empty() ? "" : " (" + inert(cause) + ")", unused);
}

std::string moved_case_offer(const Case& moved) {
  return "The case holds as written, but the code has moved under it: its law still breaks when "
         "its\n"
         "faults strike a little earlier or later. Save this in its place, or let `shrink` do "
         "so:\n\n" +
         to_toml(moved) + "\n";
}

}  // namespace derail::detail

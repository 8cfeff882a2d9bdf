#include <derail/sim/report/internal/citations.hpp>

#include <fmt/format.h>

#include <algorithm>

namespace derail::detail {
namespace {

// A client may end one operation and begin the next in one instant, so their words decide.
Place step_at(std::span<const Step> steps, const CitedOperation& operation, Time time,
              bool is_end) {
  const auto instant = std::ranges::equal_range(steps, time, {}, &Step::time);
  const auto is_own = [&](const Step& step) { return step.node == operation.node; };
  auto found = std::ranges::find_if(instant, [&](const Step& step) {
    if (!is_own(step) || step.recorded.empty()) return false;
    const std::string words = step.text.substr(step.text.find(": ") + 2);
    return is_end ? operation.text == words : operation.text.starts_with(words + ' ');
  });
  if (found == instant.end()) found = std::ranges::find_if(instant, is_own);
  if (found == instant.end()) found = instant.begin();
  return std::min<Place>(found - steps.begin(), steps.size() - 1);
}

}  // namespace

CitedSteps steps_of(const TraceLog& trace, const CitedOperation& operation) {
  if (trace.steps().empty()) return {};
  const Place begin = step_at(trace.steps(), operation, operation.begin, false);
  if (!operation.end) return {begin};
  return {begin, std::max(begin, step_at(trace.steps(), operation, *operation.end, true))};
}

std::string times_of(const CitedOperation& operation) {
  if (!operation.end) return "from " + to_string(operation.begin);
  return fmt::format("{} to {}", to_string(operation.begin), to_string(*operation.end));
}

}  // namespace derail::detail

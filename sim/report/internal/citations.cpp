#include <derail/sim/report/internal/citations.hpp>

#include <fmt/format.h>

#include <algorithm>

namespace derail::detail {
namespace {

Place nearest_step(std::span<const Step> steps, std::string_view node, Time time) {
  const auto instant = std::ranges::equal_range(steps, time, {}, &Step::time);
  auto found = std::ranges::find(instant, node, &Step::node);
  if (found == instant.end()) found = instant.begin();
  return std::min<Place>(found - steps.begin(), steps.size() - 1);
}

}  // namespace

CitedSteps steps_of(const TraceLog& trace, const Failure& failure, std::size_t index) {
  const std::span<const Step> steps = trace.steps();
  if (steps.empty()) return {};
  const CitedOperation& operation = failure.operations[index];
  const std::vector<OperationSteps>& all = steps.back().cited_operations;
  const OperationSteps known = index < all.size() ? all[index] : OperationSteps{};
  const auto find = [&](StepNumber number, Time time) {
    const Place place = place_of(trace, number);
    return place != nowhere ? place : nearest_step(steps, operation.node, time);
  };
  const Place begin = find(known.begin, operation.begin);
  if (!operation.end) return {begin};
  return {begin, std::max(begin, find(known.end, *operation.end))};
}

std::string times_of(const CitedOperation& operation) {
  if (!operation.end) return "from " + to_string(operation.begin);
  return fmt::format("{} to {}", to_string(operation.begin), to_string(*operation.end));
}

}  // namespace derail::detail

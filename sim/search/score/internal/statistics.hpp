#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

namespace derail::detail {

/// Of at least one value.
inline double median(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

/// Estimates the standard deviation of at least one value from their median absolute deviation,
/// which a few outliers do not move.
inline double robust_deviation(std::vector<double> values) {
  constexpr double deviations_in_a_mad = 1.4826;
  const double middle = median(values);
  for (double& value : values) value = std::abs(value - middle);
  return deviations_in_a_mad * median(values);
}

}  // namespace derail::detail

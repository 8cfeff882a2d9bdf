#pragma once

#include <initializer_list>
#include <string_view>

namespace derail {

/// A bound on settings that are each allowed, but that sound code cannot meet together: a timeout
/// shorter than what it waits for, or more operations than fit in memory.
///
/// The product of `times`, divided by the product of `per`, may be at most `most`. Each names a
/// number or duration parameter of the world, or is `duration`, `latency` or `call_latency`.
/// Durations count in seconds, and a range counts as the end that makes the result larger.
struct SettingLimit {
  std::initializer_list<std::string_view> times;
  std::initializer_list<std::string_view> per;
  double most = 0;
  /// The refusal ends with this reason.
  std::string_view because;
};

}  // namespace derail

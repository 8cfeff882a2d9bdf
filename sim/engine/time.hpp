#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

namespace derail {

using namespace std::chrono_literals;

using Duration = std::chrono::nanoseconds;

/// The simulator's true time, which starts at zero in each run.
struct VirtualClock {
  using duration = Duration;
};
using Time = std::chrono::time_point<VirtualClock, Duration>;

/// What a node's own clock shows. It may be skewed, drift, and jump either way.
struct NodeClock {
  using duration = Duration;
};
using ClockReading = std::chrono::time_point<NodeClock, Duration>;
/// What a clock with no skew shows as a run begins. It leaves room to jump back.
inline constexpr ClockReading clocks_start{1h};

/// The longest duration that text may name. Sums of a few such cannot overflow.
inline constexpr Duration longest_duration = std::chrono::days(3650);

/// Writes a duration exactly and briefly, as "40ms", "1.25s", "-3us", "2h".
std::string to_string(Duration duration);
inline std::string to_string(Time time) { return to_string(time.time_since_epoch()); }

/// Reads "40ms", "1.5 s", "1h30m" or "-2S", in ns, us, ms, s, m, h and d or those words in full.
/// Gives nothing for any other text, for a number without a unit (except 0), and past
/// `longest_duration`.
std::optional<Duration> parse_duration(std::string_view text);

/// The forms that parse_duration takes, for error messages.
inline constexpr std::string_view duration_forms =
    "a number and a unit (ns, us, ms, s, m, h or d), such as 250ms or 1h30m, up to 3650d";

}  // namespace derail

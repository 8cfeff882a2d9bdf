#include <derail/sim/cli/internal/figures.hpp>

#include <fmt/format.h>

#include <cmath>

namespace derail::cli {

std::string rough(double number) {
  if (number < 999.5) return fmt::format("{:.0f}", number);
  std::string_view units = "kMGT";
  number /= 1000;
  while (number >= 999.5 && units.size() > 1) {
    number /= 1000;
    units.remove_prefix(1);
  }
  const int decimals = number < 9.995 ? 2 : number < 99.95 ? 1 : 0;
  return fmt::format("{:.{}f}{}", number, decimals, units.front());
}

std::string rough(campaign::Seconds time) {
  using namespace std::chrono;
  const auto in = [time](auto unit) { return time / unit; };
  if (time < 999.5ms) return fmt::format("{:.0f}ms", in(1ms));
  if (time < 59.95s) return fmt::format("{:.1f}s", in(1s));
  if (time >= years(1)) return fmt::format("{:.1f} years", in(years(1)));
  if (time >= days(2)) return fmt::format("{:.1f} days", in(days(1)));
  const long whole = std::lround(in(1s));
  if (whole < 3600) return fmt::format("{}m {}s", whole / 60, whole % 60);
  return fmt::format("{}h {}m", whole / 3600, whole / 60 % 60);
}

}  // namespace derail::cli

#include <derail/sim/engine/time.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cstdint>

namespace derail {
namespace {

struct Unit {
  Duration length;
  std::array<std::string_view, 5> spellings;
};

constexpr std::array<Unit, 7> units{{
    {24h, {"d", "day", "days"}},
    {1h, {"h", "hr", "hrs", "hour", "hours"}},
    {1min, {"m", "min", "mins", "minute", "minutes"}},
    {1s, {"s", "sec", "secs", "second", "seconds"}},
    {1ms, {"ms", "msec", "millisecond", "milliseconds"}},
    {1us, {"us", "µs", "μs", "microsecond", "microseconds"}},
    {1ns, {"ns", "nanosecond", "nanoseconds"}},
}};

constexpr std::string_view digits = "0123456789";

std::string_view take(std::string_view& text, std::size_t count) {
  const auto taken = text.substr(0, count);
  text.remove_prefix(taken.size());
  return taken;
}

void skip_spaces(std::string_view& text) { take(text, text.find_first_not_of(" \t")); }

std::optional<Duration> take_unit(std::string_view& text) {
  std::string word(take(text, text.find_first_of("0123456789. \t")));
  for (char& c : word) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  for (const Unit& unit : units) {
    if (!word.empty() && std::ranges::find(unit.spellings, word) != unit.spellings.end()) {
      return unit.length;
    }
  }
  return std::nullopt;
}

// One number and its unit, in integers so that printed durations read back exactly.
std::optional<Duration> take_term(std::string_view& text) {
  const auto whole = take(text, text.find_first_not_of(digits));
  std::string_view fraction;
  if (text.starts_with('.')) {
    text.remove_prefix(1);
    fraction = take(text, text.find_first_not_of(digits));
  }
  skip_spaces(text);
  const auto unit = take_unit(text);
  if (!unit || (whole.empty() && fraction.empty())) return std::nullopt;

  std::int64_t count = 0;
  for (const char digit : whole) {
    count = count * 10 + (digit - '0');
    if (count > longest_duration / *unit) return std::nullopt;
  }
  Duration total = count * *unit;
  Duration place = *unit;
  for (const char digit : fraction) {
    place /= 10;
    total += (digit - '0') * place;
  }
  return total;
}

}  // namespace

std::string to_string(Duration duration) {
  if (duration == 0ns) return "0s";
  if (duration < 0ns) return "-" + to_string(-std::max(duration, -Duration::max()));
  const auto& unit = *std::ranges::find_if(units, [&](const Unit& candidate) {
    const bool is_decimal = candidate.length <= 1s;
    return duration >= candidate.length && (is_decimal || duration % candidate.length == 0ns);
  });
  std::string text = std::to_string(duration / unit.length);
  if (const auto rest = duration % unit.length; rest != 0ns) {
    // Adding the unit pads the fraction with its leading zeros.
    const std::string padded = std::to_string((unit.length + rest).count());
    text += "." + padded.substr(1, padded.find_last_not_of('0'));
  }
  return fmt::format("{}{}", text, unit.spellings[0]);
}

std::optional<Duration> parse_duration(std::string_view text) {
  skip_spaces(text);
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.remove_prefix(1);
  if (text == "0") return 0ns;
  Duration total{};
  do {
    const auto term = take_term(text);
    if (!term) return std::nullopt;
    total += *term;
    if (total > longest_duration) return std::nullopt;
    skip_spaces(text);
  } while (!text.empty());
  return negative ? -total : total;
}

}  // namespace derail

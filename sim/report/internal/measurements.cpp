#include <derail/sim/case/internal/read_file.hpp>
#include <derail/sim/engine/input_error.hpp>
#include <derail/sim/engine/text.hpp>
#include <derail/sim/report/internal/measurements.hpp>
#include <derail/sim/search/score/internal/statistics.hpp>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <ctime>
#include <map>

namespace derail {
namespace {

using Json = nlohmann::json;

constexpr std::size_t largest_file = std::size_t{64} << 20;
constexpr int deepest_nesting = 32;
constexpr std::uint64_t newest_score_version = 1;

// Google Benchmark writes NaN and Infinity, which JSON does not have. This also checks nesting.
std::string strict_json(std::string_view text) {
  std::string strict;
  std::size_t copied = 0;
  int depth = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '"') {
      for (++i; i < text.size() && text[i] != '"'; ++i) i += text[i] == '\\' ? 1 : 0;
    } else if (text[i] == ']' || text[i] == '}') {
      --depth;
    } else if ((text[i] == '[' || text[i] == '{') && ++depth > deepest_nesting) {
      throw InputError(fmt::format("it is nested more than {} deep", deepest_nesting));
    } else if (text[i] == '-' || text[i] == 'N' || text[i] == 'I') {
      for (const std::string_view word : {"NaN", "-NaN", "Infinity", "-Infinity"}) {
        if (i < copied || !text.substr(i).starts_with(word)) continue;
        (strict += text.substr(copied, i - copied)) += "null";
        copied = i + word.size();
      }
    }
  }
  return strict += text.substr(copied);
}

Json parse(const std::string& text) {
  if (trimmed(text).empty()) throw InputError("it is empty");
  try {
    return Json::parse(strict_json(text));
  } catch (const Json::exception& error) {
    const std::string_view why = error.what();
    throw InputError(fmt::format("it is not JSON: {:.200}", why.substr(why.find("] ") + 2)));
  }
}

// Null if it is absent, or null itself.
const Json* member(const Json& object, const char* key) {
  const auto found = object.find(key);
  return found == object.end() || found->is_null() ? nullptr : &*found;
}

std::string text_at(const Json& object, const char* key) {
  const Json* const value = member(object, key);
  if (value == nullptr) return "";
  if (!value->is_string()) throw InputError(fmt::format("`{}` must be a string", key));
  return value->get<std::string>();
}

std::optional<double> number_at(const Json& object, const char* key) {
  constexpr double largest = 1e18;
  const Json* const value = member(object, key);
  if (value == nullptr) return std::nullopt;
  if (!value->is_number() || *value < 0 || *value > largest) {
    throw InputError(fmt::format("`{}` must be a number from 0 to {}", key, largest));
  }
  return value->get<double>();
}

std::uint64_t count_at(const Json& object, const char* key) {
  const auto count = number_at(object, key);
  if (!count) throw InputError(fmt::format("`{}` is missing", key));
  return static_cast<std::uint64_t>(*count);
}

void for_each_entry(const Json& root, const char* key,
                    const std::function<void(const Json& entry, std::string name)>& take) {
  if (!root[key].is_array()) throw InputError(fmt::format("`{}` must be a list", key));
  std::size_t position = 0;
  for (const Json& entry : root[key]) {
    ++position;
    try {
      std::string name = text_at(entry, "name");
      if (name.empty()) throw InputError("`name` is missing");
      take(entry, std::move(name));
    } catch (const InputError& error) {
      throw InputError(fmt::format("entry {} of `{}`: {}", position, key, error.what()));
    }
  }
}

Provenance provenance_of(const Json& object, const std::string& file) {
  Provenance from{.file = file, .commit = text_at(object, "commit")};
  const std::string date(trimmed(text_at(object, "date")));
  if (date.empty()) return from;
  for (const char* form : {"%FT%T%z", "%FT%T", "%F %T%z", "%F %T", "%F"}) {
    std::tm parts{};
    const char* const rest = strptime(date.c_str(), form, &parts);
    if (rest == nullptr || (*rest != '\0' && *rest != '.')) continue;
    const std::chrono::seconds offset(parts.tm_gmtoff);
    from.time = std::chrono::sys_seconds(std::chrono::seconds(timegm(&parts)) - offset);
    return from;
  }
  throw InputError(
      fmt::format("`date` must look like 2030-12-31T23:59:00+01:00, not `{:.80}`", date));
}

double nanoseconds_in(const std::string& unit) {
  static const std::map<std::string, double> units{
      {"", 1}, {"ns", 1}, {"us", 1e3}, {"ms", 1e6}, {"s", 1e9}};
  const auto found = units.find(normalized(unit));
  if (found != units.end()) return found->second;
  throw InputError(fmt::format("`time_unit` must be ns, us, ms or s, not `{:.80}`", unit));
}

using Aggregates = std::map<std::string, double>;

// The deviation of `count` repetitions as a share, from their aggregates alone. One outlier that
// pulls the mean away from the median by d adds count * d * d to the variance, which is taken off.
double spread_of(Aggregates& of, std::uint64_t count) {
  const double middle = of[of.contains("median") ? "median" : "mean"];
  const double pull = of.contains("mean") ? of["mean"] - middle : 0;
  const double variance = of["stddev"] * of["stddev"] - static_cast<double>(count) * pull * pull;
  return variance > 0 && middle > 0 ? std::sqrt(variance) / middle : 0;
}

/// The entries of one benchmark.
struct Samples {
  std::vector<double> repetitions;
  Aggregates aggregates, rates;
  std::optional<double> peak_bytes;
  std::uint64_t declared = 1;
  bool per_item = false;

  void add(const Json& entry, std::string_view name) {
    const std::string aggregate = text_at(entry, "aggregate_name");
    const auto rate = number_at(entry, "items_per_second");
    if (rate) rates[aggregate] = *rate;
    peak_bytes = std::max(peak_bytes, number_at(entry, "peak_bytes"));
    const bool by_wall = name.find("/real_time") != name.npos ||
                         name.find("/manual_time") != name.npos || !member(entry, "cpu_time");
    const auto time = number_at(entry, by_wall ? "real_time" : "cpu_time");
    const bool counts_items = rate > 0 && aggregate != "stddev";
    if (!time && !counts_items) {
      if (aggregate.empty()) throw InputError("`cpu_time` is missing");
      return;
    }
    const double value =
        counts_items ? 1e9 / *rate : *time * nanoseconds_in(text_at(entry, "time_unit"));
    if (aggregate.empty()) repetitions.push_back(value);
    if (aggregate.empty() || aggregate == "mean" || aggregate == "median") per_item = counts_items;
    aggregates[aggregate] = value;
    declared = static_cast<std::uint64_t>(number_at(entry, "repetitions").value_or(1));
  }

  // Nothing for the entries of a complexity fit.
  std::optional<Timing> summary(const std::string& name) {
    Timing timing{.name = name, .per_item = per_item, .peak_bytes = peak_bytes};
    if (!repetitions.empty()) {
      timing.median = detail::median(repetitions);
      timing.low = std::ranges::min(repetitions);
      timing.high = std::ranges::max(repetitions);
      timing.deviation = detail::robust_deviation(repetitions);
      timing.repetitions = repetitions.size();
    } else if (aggregates.contains("median") || aggregates.contains("mean")) {
      timing.median = aggregates[aggregates.contains("median") ? "median" : "mean"];
      timing.deviation = timing.median * spread_of(per_item ? rates : aggregates, declared);
      timing.low = std::max(0.0, timing.median - timing.deviation);
      timing.high = timing.median + timing.deviation;
      timing.repetitions = declared;
    }
    return timing.median > 0 ? std::optional(timing) : std::nullopt;
  }
};

BenchmarkRun read_benchmarks(const Json& root, const std::string& file) {
  const Json* const context = member(root, "context");
  BenchmarkRun run{provenance_of(context != nullptr ? *context : root, file)};
  // As they were registered, even if their repetitions were shuffled.
  std::multimap<std::array<double, 2>, std::string> order;
  std::map<std::string, Samples> samples;
  for_each_entry(root, "benchmarks", [&](const Json& entry, std::string name) {
    if (member(entry, "run_name") != nullptr) name = text_at(entry, "run_name");
    const auto is_set = [&](const char* key) {
      return member(entry, key) != nullptr && entry[key] == true;
    };
    if (const bool errored = is_set("error_occurred"); errored || is_set("skipped")) {
      if (std::ranges::count(run.untimed, name, &Untimed::name) > 0) return;
      const std::string message = text_at(entry, errored ? "error_message" : "skip_message");
      run.untimed.push_back({name,
                             (errored ? "it failed" : "it was skipped") +
                                 (message.empty() ? "" : " (" + message + ")"),
                             errored});
      return;
    }
    const auto [found, added] = samples.try_emplace(name);
    const auto index = [&](const char* key) { return number_at(entry, key).value_or(0); };
    if (added)
      order.emplace(std::array{index("family_index"), index("per_family_instance_index")}, name);
    found->second.add(entry, name);
  });
  for (const auto& [place, name] : order) {
    if (auto timing = samples[name].summary(name)) run.timings.push_back(std::move(*timing));
  }
  return run;
}

ScoreRun read_score(const Json& root, const std::string& file) {
  if (number_at(root, "version") > newest_score_version) {
    throw InputError("it was written by a newer derail");
  }
  ScoreRun run{provenance_of(root, file), text_at(root, "strategy")};
  for_each_entry(root, "bugs", [&](const Json& entry, std::string name) {
    run.bugs.push_back({std::move(name), text_at(entry, "scenario"), count_at(entry, "found"),
                        count_at(entry, "trials"), number_at(entry, "median_cpu_seconds"),
                        number_at(entry, "median_decisions")});
    if (run.strategy.empty()) run.strategy = text_at(entry, "strategy");
  });
  return run;
}

}  // namespace

void Measurements::read(const std::string& file) {
  const std::string text = detail::read_file(file, largest_file);
  try {
    const Json root = parse(text);
    if (root.contains("benchmarks")) {
      benchmarks.push_back(read_benchmarks(root, file));
    } else if (root.contains("bugs")) {
      scores.push_back(read_score(root, file));
    } else {
      throw InputError(
          "it has neither `benchmarks`, as from Google Benchmark's --benchmark_out, nor `bugs`, "
          "as from `score --json`");
    }
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", file, error.what()));
  }
}

}  // namespace derail

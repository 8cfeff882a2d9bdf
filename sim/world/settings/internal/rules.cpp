#include <derail/sim/engine/input_error.hpp>
#include <derail/sim/engine/quantity.hpp>
#include <derail/sim/engine/text.hpp>
#include <derail/sim/world/faults/internal/fault_step.hpp>
#include <derail/sim/world/settings/internal/rules.hpp>
#include <derail/sim/world/trace/describe.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <functional>
#include <ranges>

namespace derail::detail {
namespace {

constexpr Duration longest_phase = std::chrono::days(365);
constexpr ParameterRange<Duration> phase_limits{1ms, longest_phase};
constexpr ParameterRange<Duration> latency_limits{0ns, std::chrono::days(30)};
constexpr ParameterRange<Duration> tick_limits{1ns, 1h};
constexpr ParameterRange<int> step_limits{1, 2'000'000'000};
constexpr ParameterRange<int> survived_disk_limits{0, 1'000};
constexpr int most_timed_faults = 10'000;
constexpr std::size_t most_script_steps = 10'000;

constexpr std::string_view size_forms = "a size, such as 4096 or 64KiB";
constexpr std::string_view topology_forms =
    "mesh, ring, star or line, a list of those, or links such as \"a b, b c\"";

template <class T>
ParameterRange<T> parse_bounds(std::string_view key, std::string_view text,
                               ParameterRange<T> limits, auto parse) {
  const auto dots = text.find("..");
  const auto least = parse(trimmed(text.substr(0, dots)));
  const auto most = dots == std::string_view::npos ? least : parse(trimmed(text.substr(dots + 2)));
  if (!least || !most || *least > *most || *least < limits.lowest || *most > limits.highest) {
    refuse_setting(key, allowed_text(limits), text);
  }
  return {static_cast<T>(*least), static_cast<T>(*most), limits.lowest, limits.highest};
}

template <class T>
std::string single_text(ParameterRange<T> limits) {
  return fmt::format("{} from {} to {}", std::integral<T> ? "a number" : "a duration",
                     describe(limits.lowest), describe(limits.highest));
}

template <class T>
T parse_single(std::string_view key, std::string_view text, ParameterRange<T> limits, auto parse) {
  const auto value = parse(trimmed(text));
  if (!value || *value < limits.lowest || *value > limits.highest) {
    refuse_setting(key, single_text(limits), text);
  }
  return static_cast<T>(*value);
}

std::string rate_forms(const FaultInfo& info) {
  return info.timed ? fmt::format("off, auto, or a mean count for a run up to {}, such as 3 or 0.5",
                                  most_timed_faults)
                    : "off, auto, or a chance such as 5% or 0.05";
}

// "off" is a rate of zero; "auto" is no fixed rate.
std::optional<Rate> parse_rate(std::string_view key, const std::string& word, double most,
                               bool takes_percent, std::string_view forms) {
  if (word == "auto" || word == "on" || word == "true") return std::nullopt;
  if (word == "off" || word == "none" || word == "false") return Rate{};
  const bool is_percent = takes_percent && word.ends_with('%');
  const std::string_view number = trimmed({word.data(), word.size() - (is_percent ? 1 : 0)});
  double value = -1;
  const bool whole = std::from_chars(number.begin(), number.end(), value).ptr == number.end();
  if (is_percent) value /= 100;
  if (!whole || !(value >= 0 && value <= most)) refuse_setting(key, forms, word);
  return Rate{static_cast<std::uint64_t>(std::llround(value * Rate::one))};
}

void set_topology(Rules& rules, std::string_view key, std::string_view text) {
  rules.shapes.clear();
  rules.links.clear();
  for (const auto item : split(text, ",;\n")) {
    const auto words = split(item, " \t");
    const auto* const shape = std::ranges::find(topology_names, normalized(item));
    if (shape != topology_names.end()) {
      rules.shapes.push_back(static_cast<Topology>(shape - topology_names.begin()));
    } else if (words.size() == 2) {
      rules.named_links.emplace_back(words[0], words[1]);
    } else {
      refuse_setting(key, topology_forms, text);
    }
  }
  if (rules.shapes.empty() == rules.named_links.empty()) refuse_setting(key, topology_forms, text);
}

std::string usual_topology(const Rules& rules) {
  if (!rules.links.empty()) return "the scenario's own graph";
  const auto name = [](Topology shape) { return topology_names[static_cast<std::size_t>(shape)]; };
  return rules.shapes.empty() ? "mesh" : joined(rules.shapes | std::views::transform(name));
}

void set_script(Rules& rules, std::string_view /*key*/, std::string_view text) {
  const auto steps = steps_of(text);
  if (steps.size() > most_script_steps) {
    throw InputError(fmt::format("a script may have at most {} steps", most_script_steps));
  }
  for (const auto step : steps) {
    try {
      rules.script.push_back(parse_outcome(step));
      if (parse_fault_step(rules.script.back()).at > Time(longest_phase)) {
        throw InputError("a fault phase lasts at most " + to_string(longest_phase));
      }
    } catch (const InputError& error) {
      throw InputError(fmt::format("in the step `{}`: {}", step, error.what()));
    }
  }
}

struct Control {
  std::string name, help, allowed;
  std::function<std::string(const Rules&)> usual;
  std::function<void(Rules&, std::string_view key, std::string_view text)> apply;
};

Control span_control(const char* name, const char* help, Span Rules::* member,
                     ParameterRange<Duration> limits) {
  return {name, help, allowed_text(limits),
          [=](const Rules& rules) {
            return usual_text(between((rules.*member).least, (rules.*member).most));
          },
          [=](Rules& rules, std::string_view key, std::string_view text) {
            const auto range = parse_range(key, text, limits);
            rules.*member = {range.least, range.most};
          }};
}

Control wait_control(const char* name, const char* help, Duration Rules::* member) {
  return {name, help, single_text(phase_limits),
          [=](const Rules& rules) { return to_string(rules.*member); },
          [=](Rules& rules, std::string_view key, std::string_view text) {
            rules.*member = parse_single(key, text, phase_limits, parse_duration);
          }};
}

// `words` are in the order of the enumeration's values.
template <class Enum>
Control word_control(const char* name, const char* help, Enum Rules::* member,
                     const std::vector<std::string_view>& words) {
  const std::string allowed = "one of " + joined(words);
  return {name, help, allowed,
          [=](const Rules& rules) {
            return std::string(words[static_cast<std::size_t>(rules.*member)]);
          },
          [=](Rules& rules, std::string_view key, std::string_view text) {
            const auto found = std::ranges::find(words, normalized(text));
            if (found == words.end()) refuse_setting(key, allowed, text);
            rules.*member = static_cast<Enum>(found - words.begin());
          }};
}

Control fault_control(const FaultInfo& info) {
  return {fmt::format("faults.{}", info.name), std::string(info.summary), rate_forms(info),
          [=](const Rules& rules) { return rules.rates[info.fault] ? "off" : "auto"; },
          [=](Rules& rules, std::string_view key, std::string_view text) {
            rules.rates[info.fault] =
                parse_rate(key, normalized(text), info.timed ? most_timed_faults : 1, !info.timed,
                           rate_forms(info));
            // To fix the rate of damage is to ask for some.
            if (info.fault == Fault::damage && rules.rates[info.fault] > Rate{} &&
                rules.damage.allowed.empty()) {
              rules.damage.allowed.emplace_back();
            }
          }};
}

void set_file_size_limit(Rules& rules, std::string_view key, std::string_view text) {
  // A number alone would be read as so many MiB.
  const auto bytes = parse_integer(text) ? parse_integer(text) : parse_size(text);
  if (bytes.value_or(0) < 1) refuse_setting(key, size_forms, text);
  rules.file_size_limit = *bytes;
}

std::vector<Control> storage_controls() {
  return {
      {"disk.damage", "the kinds of damage that synced data can come to",
       std::string(DamageRules::kind_forms),
       [](const Rules& rules) { return rules.damage.kinds_text(); },
       [](Rules& rules, std::string_view key, std::string_view text) {
         rules.damage.set_kinds(key, text);
       }},
      {"disk.damage_on", "the disks that can be damaged", std::string(DamageRules::disk_forms),
       [](const Rules& rules) { return rules.damage.disks_text(); },
       [](Rules& rules, std::string_view key, std::string_view text) {
         rules.damage.set_disks(key, text);
       }},
      {"disk.survives_damage", "how many damaged disks the system must keep working with",
       single_text(survived_disk_limits),
       [](const Rules& rules) { return std::to_string(rules.damage.survived_disks); },
       [](Rules& rules, std::string_view key, std::string_view text) {
         rules.damage.survived_disks = parse_single(key, text, survived_disk_limits, parse_count);
       }},
      {"disk.file_size_limit", "the size past which no file can grow", std::string(size_forms),
       [](const Rules&) { return "none"; }, set_file_size_limit},
  };
}

std::vector<Control> make_controls() {
  std::vector<Control> all{
      span_control("duration", "how long faults and operations go on", &Rules::fault_phase,
                   phase_limits),
      wait_control("settle", "how long the healed world has to settle", &Rules::settle),
      {"steps", "the step budget of a run", single_text(step_limits),
       [](const Rules& rules) { return std::to_string(rules.steps); },
       [](Rules& rules, std::string_view key, std::string_view text) {
         rules.steps = parse_single(key, text, step_limits, parse_count);
       }},
      span_control("latency", "the usual latency of one hop", &Rules::latency, latency_limits),
      span_control("call_latency", "the usual time of a store or disk call", &Rules::call_latency,
                   latency_limits),
      {"tick", "rolled times are multiples of this: coarse ticks make events collide",
       single_text(tick_limits), [](const Rules&) { return "auto"; },
       [](Rules& rules, std::string_view key, std::string_view text) {
         rules.tick = parse_single(key, text, tick_limits, parse_duration);
       }},
      {"topology", "how nodes are linked", std::string(topology_forms), usual_topology,
       set_topology},
      word_control("link_order", "the order in which the messages of one link arrive",
                   &Rules::link_order, {"any", "fifo"}),
      wait_control("tcp_timeout", "how long a connection's bytes wait before it breaks",
                   &Rules::tcp_timeout),
      {"script", "exact faults, on top of the random ones",
       "steps such as \"at 2s cut a from b; at 3s crash c for 1s\"",
       [](const Rules&) { return "none"; }, set_script},
      word_control("disk.failed_sync", "what a failed sync does with the writes it was to save",
                   &Rules::failed_syncs, {"auto", "keeps", "drops", "late"}),
      word_control("disk.names", "whether any sync also saves earlier names, as on ext4",
                   &Rules::disk_names, {"auto", "posix", "ext4"}),
      word_control("disk.power_cuts", "which crashes are also power cuts", &Rules::power_cuts,
                   {"auto", "all", "never"}),
      {"faults", "every kind of random fault that has no setting of its own", "off or auto",
       [](const Rules&) { return "auto"; },
       [](Rules& rules, std::string_view key, std::string_view text) {
         if (parse_rate(key, normalized(text), 0, false, "off or auto")) {
           rules.rates.values.fill(Rate{});
         }
       }},
  };
  const std::vector<Control> of_storage = storage_controls();
  all.insert(std::ranges::find(all, "faults", &Control::name), of_storage.begin(),
             of_storage.end());
  for (const FaultInfo& info : all_faults) all.push_back(fault_control(info));
  return all;
}

const std::vector<Control>& controls() {
  static const std::vector<Control> all = make_controls();
  return all;
}

const Control* find_control(std::string_view key) {
  const auto found = std::ranges::find(controls(), key, &Control::name);
  return found == controls().end() ? nullptr : &*found;
}

template <class T>
std::string range_text(ParameterRange<T> range) {
  const std::string least = describe(range.least);
  return range.least == range.most ? least : least + ".." + describe(range.most);
}

}  // namespace

void Rules::stretch(std::int64_t factor) {
  constexpr std::int64_t most = 1'000'000;
  stretched = std::min(stretched * std::min(factor, most), most);
}

Duration Rules::phase_for_script() const {
  Duration phase{};
  for (const Outcome& step : script) {
    phase =
        std::max(phase, step.at->time_since_epoch() + step.length.value_or(0ns) + after_last_step);
  }
  return phase;
}

std::int64_t slowdown(const Rules& usual, const Settings& settings) {
  const auto of = [&](std::string_view key, Span span) -> std::int64_t {
    const auto set = settings.find(key);
    if (set == settings.end() || span.most == 0ns) return 1;
    return times_over(parse_range(key, set->second, latency_limits).most, span.most);
  };
  return std::max(of("latency", usual.latency), of("call_latency", usual.call_latency));
}

void apply_stretch(Rules& rules, const Settings& settings) {
  if (!settings.contains("steps")) rules.steps *= rules.stretched;
  if (!settings.contains("settle")) {
    rules.settle = std::min(rules.settle, longest_duration / rules.stretched) * rules.stretched;
  }
}

bool is_control(std::string_view key) { return find_control(key) != nullptr; }

// Keys come in order, so `faults` is applied before `faults.loss`.
void apply_controls(Rules& rules, const Settings& settings) {
  for (const auto& [key, text] : settings) {
    if (const Control* control = find_control(key)) control->apply(rules, key, text);
  }
}

std::vector<ParameterInfo> describe_controls(const Rules& rules) {
  std::vector<ParameterInfo> infos;
  for (const Control& control : controls()) {
    infos.push_back({control.name, control.help, control.usual(rules), control.allowed,
                     [&control](std::string_view text) {
                       Rules scratch;
                       control.apply(scratch, control.name, text);
                     }});
  }
  return infos;
}

ParameterRange<int> parse_range(std::string_view key, std::string_view text,
                                ParameterRange<int> limits) {
  return parse_bounds(key, text, limits, parse_count);
}

ParameterRange<std::int64_t> parse_range(std::string_view key, std::string_view text,
                                         ParameterRange<std::int64_t> limits) {
  return parse_bounds(key, text, limits, parse_count);
}

ParameterRange<Duration> parse_range(std::string_view key, std::string_view text,
                                     ParameterRange<Duration> limits) {
  return parse_bounds(key, text, limits, parse_duration);
}

std::string allowed_text(ParameterRange<int> limits) {
  return single_text(limits) + ", or a range LOW..HIGH";
}

std::string allowed_text(ParameterRange<std::int64_t> limits) {
  return single_text(limits) + ", or a range LOW..HIGH";
}

std::string allowed_text(ParameterRange<Duration> limits) {
  return single_text(limits) + " with its unit, or a range LOW..HIGH";
}

std::string usual_text(ParameterRange<int> range) { return range_text(range); }
std::string usual_text(ParameterRange<std::int64_t> range) { return range_text(range); }
std::string usual_text(ParameterRange<Duration> range) { return range_text(range); }

void refuse_setting(std::string_view key, std::string_view allowed, std::string_view text) {
  throw InputError(fmt::format("`{}` must be {}, not `{:.80}`", key, allowed, text));
}

}  // namespace derail::detail

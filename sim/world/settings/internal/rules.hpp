#pragma once

#include <derail/sim/engine/decision.hpp>
#include <derail/sim/engine/dice.hpp>
#include <derail/sim/world/faults/fault.hpp>
#include <derail/sim/world/network/topology.hpp>
#include <derail/sim/world/settings/internal/damage_rules.hpp>
#include <derail/sim/world/settings/parameter.hpp>

#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace derail::detail {

inline constexpr std::array<std::string_view, 4> topology_names{"mesh", "ring", "star", "line"};

struct Span {
  Duration least, most;
};

/// The time that `hops` hops take, if each takes `latency`.
inline Duration over_hops(Duration latency, std::int64_t hops) {
  if (hops == 1) [[likely]]
    return latency;
  return __int128_t{latency.count()} * hops < longest_duration.count() ? latency * hops
                                                                       : longest_duration;
}

/// A message or call that is delayed takes up to this many times the longest usual latency.
inline constexpr std::int64_t longest_delay = 256;

/// How long the fault phase goes on after the last step that a case or a script names.
inline constexpr Duration after_last_step = 1s;

/// The values of the setting `disk.failed_sync`: `auto`, `keeps`, `drops` and `late`.
enum class FailedSyncs { decided, keep, drop, may_be_late };

/// The values of the setting `disk.names`. Under `auto`, only a program's disk is like ext4.
enum class DiskNames { by_user, posix, ext4 };

/// The values of the setting `disk.power_cuts`. Under `auto`, each disk has its own option.
enum class PowerCutRule { by_disk, all, never };

/// The values of the setting `link_order`.
enum class LinkOrder { any, fifo };

/// The limits and defaults of a world: the scenario's, with the settings laid over them.
struct Rules {
  Span latency{1ms, 10ms};
  LinkOrder link_order = LinkOrder::any;
  Duration tcp_timeout = 30s;
  Span call_latency{50us, 2ms};
  Span fault_phase{100ms, 5s};
  /// A longer run than the scenario's longest gets larger budgets in proportion.
  Duration longest_usual_phase = fault_phase.most;
  Duration settle = 30s;
  std::uint64_t steps = 1'000'000;
  std::optional<Duration> tick;
  std::vector<Topology> shapes;  ///< Empty for a plain mesh.
  std::vector<Link> links;
  std::vector<std::pair<std::string, std::string>> named_links;
  /// A search chooses the rates that are not fixed here.
  PerFault<std::optional<Rate>> rates;
  std::vector<Outcome> script;
  FailedSyncs failed_syncs = FailedSyncs::decided;
  DiskNames disk_names = DiskNames::by_user;
  PowerCutRule power_cuts = PowerCutRule::by_disk;
  DamageRules damage;
  /// If this is set, it stands for DiskOptions::file_size_limit of every disk.
  std::optional<std::uint64_t> file_size_limit;
  /// Programs make many calls for each step of their work, so a search strikes each less often.
  bool has_programs = false;
  /// How many times the usual budgets this run gets, unless a setting fixes them.
  std::int64_t stretched = 1;

  void stretch(std::int64_t factor);
  /// Whether the scenario and the settings leave this kind of fault on.
  [[nodiscard]] bool allows(Fault fault) const { return rates[fault] != Rate{}; }
  /// The shortest fault phase in which every step of the script ends.
  [[nodiscard]] Duration phase_for_script() const;
};

/// How many times `usual` goes into `value`, rounded up. At least 1.
template <class T>
std::int64_t times_over(T value, T usual) {
  return value <= usual ? 1 : (value - T{1}) / std::max(usual, T{1}) + 1;
}

/// How many times as long as `usual` has them the settings make messages or calls.
/// Throws InputError.
std::int64_t slowdown(const Rules& usual, const Settings& settings);

/// Makes `rules.stretched` count for the budgets that `settings` does not fix.
void apply_stretch(Rules& rules, const Settings& settings);

/// Whether `key` is one of the settings that every scenario has.
bool is_control(std::string_view key);

/// Passes over other keys. Throws InputError.
void apply_controls(Rules& rules, const Settings& settings);

std::vector<ParameterInfo> describe_controls(const Rules& rules);

/// Reads "5" or "3..9". Throws InputError for other text, or values that `limits` does not allow.
ParameterRange<int> parse_range(std::string_view key, std::string_view text,
                                ParameterRange<int> limits);
ParameterRange<std::int64_t> parse_range(std::string_view key, std::string_view text,
                                         ParameterRange<std::int64_t> limits);
ParameterRange<Duration> parse_range(std::string_view key, std::string_view text,
                                     ParameterRange<Duration> limits);

std::string allowed_text(ParameterRange<int> limits);
std::string allowed_text(ParameterRange<std::int64_t> limits);
std::string allowed_text(ParameterRange<Duration> limits);
std::string usual_text(ParameterRange<int> range);
std::string usual_text(ParameterRange<std::int64_t> range);
std::string usual_text(ParameterRange<Duration> range);

/// Throws InputError: "`key` must be `allowed`, not `text`".
[[noreturn]] void refuse_setting(std::string_view key, std::string_view allowed,
                                 std::string_view text);

}  // namespace derail::detail

#pragma once

#include <derail/sim/engine/hash.hpp>

#include <array>
#include <bitset>
#include <cstdint>
#include <span>
#include <string_view>

// The kinds of decision that a run takes. Rolling, printing, parsing and shrinking all work from
// this table, so a new kind is one row here, and the place in the world that asks for it.
namespace derail::detail {

enum class Kind : std::uint8_t {
  fault_phase,
  parameter_number,
  parameter_duration,
  parameter_choice,
  parameter_age,
  parameter_size,
  parameter_knob,
  operation,
  timed_fault,
  message_drop,
  message_latency,
  message_duplicate,
  message_order,
  message_receiver,
  link_jitter,
  write_split,
  write_fault,
  machine_crash,
  timer_order,
  store_fault,
  store_latency,
  store_commit,
  disk_fault,
  disk_latency,
  bytes_done,
  failed_sync,
  power_cut,
  write_remains,
  tear,
  truncation_remains,
  creation_remains,
  renaming_remains,
  removal_remains,
  damage,
  damaged_part,
  damaged_write,
  damaged_byte,
  damaged_bit,
  sqlite_randomness,
  entropy,
  thread_schedule,
  probe,
  clock_skew,
  clock_drift,
  chosen_number,
  chosen_duration,
  generated_value,
  rare_branch,
  noise,
};

/// The form of a kind's outcomes in a case.
enum class Shape : std::uint8_t { number, duration, named, time, fault_step, generated };

/// What a kind is to a shrinker.
enum class Category : std::uint8_t {
  parameter,    ///< It sizes the world, and is taken once.
  clock,        ///< It sets a node's clock, and is taken once.
  operation,    ///< It names its own time.
  timed_fault,  ///< It names its own time.
  latency,
  order,
  fault,   ///< It strikes the message, call or probe that its index names.
  detail,  ///< It says more of a fault that has struck.
  choice,  ///< It is a node's own.
  seed,    ///< It stands for many random values, so one number is as good as another.
  noise,   ///< It is the seed of the latencies, orders, choices or seeds that a case does not list.
};

/// How a search rolls a kind. sim/source/internal/dice_source.cpp has a function for each.
enum class Roll : std::uint8_t {
  never,       ///< Only a case takes another value than the simplest.
  uniform,     ///< Any number of the range.
  weighted,    ///< A named outcome, by its weight.
  near_ends,   ///< A number, most often close to either end of the range.
  near_least,  ///< A number, often the least, and most often close to it.
  telling,     ///< A number or a duration, more often an edge, a power of two or an earlier one.
  generator,
  parameter,
  age,
  size,
  knob,
  fault_phase,
  timeline,
  message,
  jitter,
  split,
  write_fault,
  order,
  call_fault,
  call_latency,
  commit,
  damage,
  power_cut,
  exception,  ///< Like `weighted`, but only as often as the latest power cut makes exceptions.
  probe,
  clock,
  rare_branch,
};

/// What an outcome does to the node that it strikes.
enum class Strike : std::uint8_t { none, error, crash, pause };

/// The duration that may follow an outcome's name.
enum class Takes : std::uint8_t { nothing, a_delay /* `by 2s` */, a_length /* `for 2s` */ };

struct NamedOutcome {
  std::string_view name;
  std::uint64_t weight = 0;
  Strike strike = Strike::none;
  Takes takes = Takes::nothing;
};

/// What can come of a store or disk call. The first four are those of CallOutcome.
enum class CallFate : std::uint8_t {
  done,
  refused,
  unconfirmed,
  late,
  crash_before,
  crash_after,
  pause_before,
  pause_after,
  partial,  ///< Only for a write that is divisible.
  full,     ///< Only for a call that needs space.
};
inline constexpr auto call_fates = std::to_array<NamedOutcome>({
    {"done"},
    {"refused", 1, Strike::error},
    {"done but reported failed", 1, Strike::error},
    {"lands late", 1, Strike::error, Takes::a_delay},
    {"crash before", 1, Strike::crash, Takes::a_length},
    {"crash after", 1, Strike::crash, Takes::a_length},
    {"pause before", 1, Strike::pause, Takes::a_length},
    {"pause after", 1, Strike::pause, Takes::a_length},
    {"fails part-way", 1, Strike::error},
    {"disk full", 1, Strike::error, Takes::a_length},
});

/// How a transaction of a store ends.
enum class CommitFate : std::uint8_t { at_once, held_open, rolled_back };
inline constexpr auto commit_fates =
    std::to_array<NamedOutcome>({{"at once"},
                                 {.name = "held open", .takes = Takes::a_length},
                                 {.name = "rolled back", .takes = Takes::a_length}});

/// What a sync that fails does with the writes that it was to save.
enum class SyncLoss : std::uint8_t {
  keeps,    ///< They stay unsynced, for the next sync to save.
  drops,    ///< They stay readable, but their pages are marked clean, as on ext4 and XFS.
  reverts,  ///< The old bytes show at once, as on Btrfs.
  hides,    ///< They are dropped, and only the next sync fails, as on ext4 with data=journal.
};
inline constexpr auto sync_losses = std::to_array<NamedOutcome>({{"keeps its writes", 1},
                                                                 {"drops its writes", 4},
                                                                 {"reverts its writes", 3},
                                                                 {"reported late", 4}});

/// Whether a crash cut the power, and what became of unsynced changes on the whole.
enum class PowerLoss : std::uint8_t { none, loses, keeps };
inline constexpr auto power_losses = std::to_array<NamedOutcome>(
    {{"process only", 2}, {"power cut loses unsynced", 3}, {"power cut keeps unsynced", 2}});

/// What a power cut leaves of one unsynced change.
enum class Remains : std::uint8_t {
  as_the_rest,
  lost,
  kept,
  cut_short,  ///< The file ends inside the write.
  zeros,      ///< The file grew, but the bytes never came.
  garbage,    ///< The same, over blocks that held something else.
  head_only,  ///< Its first sectors came.
  tail_only,
  holed,  ///< All its sectors came but one.
};
inline constexpr auto all_remains = std::to_array<NamedOutcome>({{"as the rest"},
                                                                 {"lost", 4},
                                                                 {"kept", 4},
                                                                 {"cut short", 3},
                                                                 {"zeros", 1},
                                                                 {"garbage", 1},
                                                                 {"head only", 1},
                                                                 {"tail only", 1},
                                                                 {"holed", 1}});
inline constexpr auto lost_or_kept = std::span(all_remains).first<3>();

/// What becomes of synced data. After the first, these are in the order of Damage.
inline constexpr auto damages = std::to_array<NamedOutcome>({{"intact"},
                                                             {"flipped bit", 4},
                                                             {"cut file", 2},
                                                             {"lost file", 1},
                                                             {"unreadable block", 1},
                                                             {"wiped disk", 1}});

/// When damage is decided. It is the last name of the decision's site.
enum class DamageMoment : std::uint8_t { restart, read, sync };
inline constexpr auto damage_moments = std::to_array<std::string_view>({"restart", "read", "sync"});

/// The place in a file from which a damaged byte is counted.
enum class DamagedPart : std::uint8_t { middle, start, end, write };
inline constexpr auto damaged_parts =
    std::to_array<NamedOutcome>({{"middle", 1}, {"start", 2}, {"end", 2}, {"write", 4}});

/// What can come of a write to a connection.
enum class WriteFate : std::uint8_t { sent, stalls, reset };
inline constexpr auto write_fates = std::to_array<NamedOutcome>(
    {{"sent"}, {.name = "stalls", .takes = Takes::a_length}, {"reset"}});

/// Whether a crash cut the power of a node with connections, if no disk has decided that.
inline constexpr auto machine_crashes =
    std::to_array<NamedOutcome>({{"process only", 1}, {"power cut", 1}});

inline constexpr auto node_strikes = std::to_array<NamedOutcome>({
    {"nothing"},
    {"crash", 1, Strike::crash, Takes::a_length},
    {"pause", 1, Strike::pause, Takes::a_length},
});
inline constexpr auto drops = std::to_array<NamedOutcome>({{"delivered"}, {"dropped"}});
inline constexpr auto duplicates =
    std::to_array<NamedOutcome>({{"once"}, {.name = "copy delayed", .takes = Takes::a_delay}});
inline constexpr auto rare_branches = std::to_array<NamedOutcome>({{"passed over"}, {"taken"}});

/// A stream of this kind is named `FAMILY/NAMES.../ASPECT`.
struct KindInfo {
  Kind kind;
  std::string_view family;
  std::string_view aspect;  ///< Empty if the scenario names the last part.
  Shape shape;
  Category category;
  Roll roll;
  std::span<const NamedOutcome> outcomes = {};  ///< A parameter brings its own.

  std::uint64_t family_key = combine(0, hash_name(family));
  std::uint64_t aspect_hash = hash_name(aspect);
};

// clang-format off
inline constexpr auto all_kinds = std::to_array<KindInfo>({
  {Kind::fault_phase,        "world",  "duration",   Shape::duration,   Category::parameter,   Roll::fault_phase},
  {Kind::parameter_number,   "world",  "",           Shape::number,     Category::parameter,   Roll::parameter},
  {Kind::parameter_duration, "world",  "",           Shape::duration,   Category::parameter,   Roll::parameter},
  {Kind::parameter_choice,   "world",  "",           Shape::named,      Category::parameter,   Roll::weighted},
  {Kind::parameter_age,      "world",  "",           Shape::number,     Category::parameter,   Roll::age},
  {Kind::parameter_size,     "world",  "",           Shape::number,     Category::parameter,   Roll::size},
  {Kind::parameter_knob,     "world",  "",           Shape::number,     Category::parameter,   Roll::knob},
  {Kind::operation,          "op",     "",           Shape::time,       Category::operation,   Roll::timeline},
  {Kind::timed_fault,        "fault",  "",           Shape::fault_step, Category::timed_fault, Roll::timeline},
  {Kind::message_drop,       "net",    "drop",       Shape::named,      Category::fault,       Roll::message,      drops},
  {Kind::message_latency,    "net",    "latency",    Shape::duration,   Category::latency,     Roll::message},
  {Kind::message_duplicate,  "net",    "duplicate",  Shape::named,      Category::fault,       Roll::message,      duplicates},
  {Kind::message_order,      "net",    "order",      Shape::number,     Category::order,       Roll::order},
  {Kind::message_receiver,   "net",    "receiver",   Shape::named,      Category::fault,       Roll::never,        node_strikes},
  {Kind::link_jitter,        "net",    "jitter",     Shape::duration,   Category::latency,     Roll::jitter},
  {Kind::write_split,        "net",    "split",      Shape::number,     Category::fault,       Roll::split},
  {Kind::write_fault,        "net",    "fault",      Shape::named,      Category::fault,       Roll::write_fault,  write_fates},
  {Kind::machine_crash,      "net",    "crash",      Shape::named,      Category::detail,      Roll::weighted,     machine_crashes},
  {Kind::timer_order,        "order",  "",           Shape::number,     Category::order,       Roll::order},
  {Kind::store_fault,        "store",  "fault",      Shape::named,      Category::fault,       Roll::call_fault,   std::span(call_fates).first<8>()},
  {Kind::store_latency,      "store",  "latency",    Shape::duration,   Category::latency,     Roll::call_latency},
  {Kind::store_commit,       "store",  "commit",     Shape::named,      Category::fault,       Roll::commit,       commit_fates},
  {Kind::disk_fault,         "disk",   "fault",      Shape::named,      Category::fault,       Roll::call_fault,   call_fates},
  {Kind::disk_latency,       "disk",   "latency",    Shape::duration,   Category::latency,     Roll::call_latency},
  {Kind::bytes_done,         "disk",   "bytes done", Shape::number,     Category::detail,      Roll::near_ends},
  {Kind::failed_sync,        "disk",   "failed sync", Shape::named,     Category::detail,      Roll::weighted,     sync_losses},
  {Kind::power_cut,          "disk",   "crash",      Shape::named,      Category::detail,      Roll::power_cut,    power_losses},
  {Kind::write_remains,      "disk",   "write",      Shape::named,      Category::detail,      Roll::exception,    all_remains},
  {Kind::tear,               "disk",   "tear",       Shape::number,     Category::detail,      Roll::near_ends},
  {Kind::truncation_remains, "disk",   "truncation", Shape::named,      Category::detail,      Roll::exception,    lost_or_kept},
  {Kind::creation_remains,   "disk",   "creation",   Shape::named,      Category::detail,      Roll::exception,    lost_or_kept},
  {Kind::renaming_remains,   "disk",   "renaming",   Shape::named,      Category::detail,      Roll::exception,    lost_or_kept},
  {Kind::removal_remains,    "disk",   "removal",    Shape::named,      Category::detail,      Roll::exception,    lost_or_kept},
  {Kind::damage,             "disk",   "damage",     Shape::named,      Category::fault,       Roll::damage,       damages},
  {Kind::damaged_part,       "disk",   "damaged part", Shape::named,    Category::detail,      Roll::weighted,     damaged_parts},
  {Kind::damaged_write,      "disk",   "damaged write", Shape::number,  Category::detail,      Roll::near_least},
  {Kind::damaged_byte,       "disk",   "damaged byte", Shape::number,   Category::detail,      Roll::near_least},
  {Kind::damaged_bit,        "disk",   "damaged bit", Shape::number,    Category::detail,      Roll::uniform},
  {Kind::sqlite_randomness,  "sqlite", "randomness", Shape::number,     Category::seed,        Roll::uniform},
  {Kind::entropy,            "random", "seed",       Shape::number,     Category::seed,        Roll::uniform},
  {Kind::thread_schedule,    "threads", "schedule",  Shape::number,     Category::seed,        Roll::uniform},
  {Kind::probe,              "probe",  "",           Shape::named,      Category::fault,       Roll::probe,        node_strikes},
  {Kind::clock_skew,         "clock",  "skew",       Shape::duration,   Category::clock,       Roll::clock},
  {Kind::clock_drift,        "clock",  "drift ppm",  Shape::number,     Category::clock,       Roll::clock},
  {Kind::chosen_number,      "choice", "",           Shape::number,     Category::choice,      Roll::telling},
  {Kind::chosen_duration,    "choice", "",           Shape::duration,   Category::choice,      Roll::telling},
  {Kind::generated_value,    "draw",   "",           Shape::generated,  Category::choice,      Roll::generator},
  {Kind::rare_branch,        "rare",   "",           Shape::named,      Category::fault,       Roll::rare_branch,  rare_branches},
  {Kind::noise,              "noise",  "",           Shape::number,     Category::noise,       Roll::never},
});
// clang-format on

/// The number of an enumerator: its row in a table, or its value in an answer.
template <class Enum>
constexpr std::size_t place(Enum value) {
  return static_cast<std::size_t>(value);
}

constexpr const KindInfo& info_of(Kind kind) { return all_kinds[place(kind)]; }

static_assert([] {
  for (const KindInfo& info : all_kinds) {
    if (&info_of(info.kind) != &info) return false;
  }
  return true;
}());

using Kinds = std::bitset<all_kinds.size()>;

/// The kinds that a stream of this name can be. A scenario's parameters and choices have several.
Kinds kinds_of(std::string_view stream);

/// The first of those. A name that no world has counts as a node's choice.
const KindInfo& kind_of_stream(std::string_view stream);

}  // namespace derail::detail

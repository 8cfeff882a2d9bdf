#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <string>
#include <string_view>

// The one place that decides what a set of runs has shown. The store keeps what it says, and the
// summary, JSON, JUnit, exit status, test helpers and dashboard only repeat that.
namespace derail {
struct Case;
struct Replayed;
}  // namespace derail

namespace derail::campaign {

struct Results;
struct ScenarioResults;

struct Judgement {
  /// Each kind outranks those before it.
  enum class Kind {
    held,            ///< Laws were tested, and held.
    known,           ///< Laws were tested, and only known causes broke them.
    proved_nothing,  ///< Nothing new broke, but the runs tested nothing.
    incomplete,      ///< Nothing new broke, but the campaign is unfinished or lacks a shard.
    unreached,       ///< Every probe had to be reached, and one was not.
    failed,          ///< A law broke, for a cause that is not known.
  };
  /// The kinds are spelled so in JSON and in the store.
  static constexpr std::array<std::string_view, 6> names{
      "held", "known", "proved_nothing", "incomplete", "unreached", "failed"};

  Kind kind = Kind::proved_nothing;
  std::string reason;  ///< A clause that says why it does not pass. It is empty if it passes.

  [[nodiscard]] bool passes() const { return kind <= Kind::known; }
  [[nodiscard]] std::string_view name() const { return names[static_cast<std::size_t>(kind)]; }
};

/// Judges the runs of one scenario. With `fail_unreached`, they must reach each of its probes.
Judgement judge(const ScenarioResults& scenario, bool fail_unreached = false);

/// Judges one replay of a case. If it held, search_around must have found nothing.
Judgement judge(const Case& found, const Replayed& replayed);

/// Sets the judgement of each scenario, and then that of the whole campaign.
void judge(Results& results);

/// Gives the worst judgement among campaigns that stand side by side without having been merged.
/// Together they are incomplete if they hold only some shards of a scenario and its settings.
Judgement worst_of(std::span<const Results* const> campaigns);

}  // namespace derail::campaign

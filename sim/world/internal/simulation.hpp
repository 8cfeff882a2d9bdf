#pragma once

#include <derail/sim/engine/internal/decider.hpp>
#include <derail/sim/world/disk/internal/disks.hpp>
#include <derail/sim/world/disk/internal/sqlite_vfs.hpp>
#include <derail/sim/world/faults/internal/faults.hpp>
#include <derail/sim/world/internal/aim.hpp>
#include <derail/sim/world/laws/internal/judge.hpp>
#include <derail/sim/world/network/internal/network.hpp>
#include <derail/sim/world/nodes/internal/scheduler.hpp>
#include <derail/sim/world/settings/internal/rules.hpp>
#include <derail/sim/world/settings/outline.hpp>
#include <derail/sim/world/stores/internal/device.hpp>
#include <derail/sim/world/trace/internal/tracer.hpp>
#include <derail/sim/world/world.hpp>

#include <map>
#include <memory>
#include <memory_resource>
#include <unordered_set>
#include <vector>

namespace derail::detail {

/// The engine's side of a world: the parts of one run, and what they share.
struct Simulation final : World {
  /// A replay has a script, and no use for its plan.
  Simulation(const Settings& given, const Plan& planned, const Script* script,
             const Observers& watchers);
  ~Simulation();

  static Simulation& of(World& world) { return static_cast<Simulation&>(world); }
  static const Simulation& of(const World& world) { return static_cast<const Simulation&>(world); }

  /// An exception from the scenario becomes the run's failure.
  void build(const Setup& setup);
  /// Builds, then runs.
  RunResult run(const Setup& setup);
  /// Called as the run ends: nothing that happens afterwards is recorded.
  void close();

  /// A copy that lasts as long as the run.
  std::span<char> keep_letters(std::string_view text);
  std::string_view keep_text(std::string_view text) {
    return {keep_letters(text).data(), text.size()};
  }

  /// By name, in any letter case. Null if there is none.
  [[nodiscard]] Process* find(std::string_view name) const;

  /// With spaces between.
  [[nodiscard]] std::string names_of(std::span<const Address> nodes) const;

  /// `net/a>b/Put`
  [[nodiscard, gnu::always_inline]] Stream<4> stream_of(const Event& message) const {
    return Stream("net").link(processes[message.from]->label, processes[message.to]->label) /
           message.kind->name;
  }

  /// When `delay` will have passed by that node's drifting clock.
  [[nodiscard]] Time after(const Process& process, Duration delay) const {
    delay = std::clamp(delay, 0ns, longest_duration);
    return now + (process.drift_ppm == 0 ? delay : with_drift(process, delay));
  }
  [[nodiscard]] Duration on_tick(Duration duration) const {
    return duration - duration % plan.tick;
  }
  /// A whole number of ticks and of milliseconds, and not zero.
  [[nodiscard]] Duration round_length(Duration length) const;

  Time now{};
  Digest digest;
  std::uint64_t events = 0;
  bool healed = false;
  Time heal_at{};
  PerFault<std::uint64_t> fired;

  const Settings& settings;
  const Observers& observers;
  Plan plan;
  Rules rules;
  LatencyGrid call_grid;
  /// Set when the world is only being looked at.
  Outline* outline = nullptr;
  /// What each of its lists has had so far.
  using Outlined = std::map<const std::vector<std::string>*, std::unordered_set<std::string>>;
  Outlined* outlined = nullptr;

  SqliteVfs sqlite{*this};                    ///< Outlives all that could own a connection.
  std::pmr::monotonic_buffer_resource arena;  ///< For plain data that lasts as long as the run.
  std::vector<std::unique_ptr<Process>> processes;
  boost::container::vector<std::uint64_t> name_hashes;  ///< Theirs, side by side.
  std::vector<std::unique_ptr<Device>> devices;
  DrawCounts store_names;  ///< How often each has been asked for.
  Decider decider;
  Tracer tracer;
  Scheduler scheduler{*this};
  Network network{*this};
  Aim aim{*this};
  Faults faults{*this};
  Judge judge{*this};
  Disks disks{*this};
  std::vector<std::function<void()>> heal_actions;
  std::vector<std::shared_ptr<void>> possessions;

 private:
  static Duration with_drift(const Process& process, Duration delay);
  void settle_plan();
  Duration decide_duration();
  void begin();
  void heal();

  std::optional<std::uint64_t> final_digest_;
};

}  // namespace derail::detail

#include <derail/sim/program/files/internal/data_folder.hpp>
#include <derail/sim/program/files/internal/host_files.hpp>
#include <derail/sim/program/internal/life.hpp>
#include <derail/sim/program/internal/warm_start.hpp>
#include <derail/sim/program/kernel/internal/snapshot.hpp>
#include <derail/sim/world/internal/simulation.hpp>

#include <algorithm>
#include <deque>

namespace derail::detail {
namespace {

/// A compiled program makes a few dozen calls before `main`, and an interpreter some hundreds.
constexpr std::uint64_t fewest_calls_to_save = 100;
constexpr std::uint64_t most_calls_to_save = 100'000;
/// Each is a stopped process, which holds its memory. A world with more nodes may have one for
/// each.
constexpr std::size_t most_warm_starts = 32;

/// All that a start-up depends on, besides the host.
struct StartUp {
  std::vector<std::string> nodes;
  std::size_t own_node;
  Launch launch;

  bool operator==(const StartUp&) const = default;
};

struct WarmStart {
  StartUp start_up;
  std::shared_ptr<kernel::Snapshot> snapshot;
  std::vector<kernel::SeenFile> seen_files;
  std::uint64_t last_possible_call = 0;  ///< The latest at which a snapshot could have been taken.
};

// Runs the program up to that call, or to an earlier one that no snapshot would survive.
WarmStart rehearse(const StartUp& start_up, const Settings& settings, std::uint64_t last_call) {
  WarmStart result{start_up};
  const Driver watch_calls = [&](Node& /*self*/, Console& console) {
    Life& life = static_cast<Life&>(console);
    kernel::Kernel& kernel = life.kernel();
    kernel.before_call = [&](kernel::Thread& thread) {
      const std::uint64_t call = kernel.run.system_calls;
      const bool can_take = kernel::Snapshot::can_take(thread, life.command());
      if (can_take) result.last_possible_call = call;
      if (call < last_call && kernel::Snapshot::survives_call(thread)) return;
      if (can_take && call >= fewest_calls_to_save) {
        result.snapshot = std::make_shared<kernel::Snapshot>(thread);
      }
      result.seen_files = kernel.platform.host_files->seen;
      kernel.scheduler.finish();
      kernel.scheduler.unwind();
    };
  };
  const auto setup = [&](World& world) {
    Simulation& sim = Simulation::of(world);
    for (const std::string& name : start_up.nodes) world.add_node(name, [](Node& /*self*/) {});
    Process& node = sim.nodes[start_up.own_node];
    Programs::of(sim).add({.node = node, .launch = start_up.launch, .driver = watch_calls});
    kernel::prepare_disk(node, "");
  };
  Source simplest;
  run_world(setup, settings, simplest, {});
  return result;
}

}  // namespace

std::shared_ptr<kernel::Snapshot> warm_start_of(Programs& programs, const ProgramNode& program) {
  // A process that has forked since has a new host, and cannot use what its parent traces.
  static thread_local std::weak_ptr<kernel::Host> host_of_known;
  static thread_local std::deque<WarmStart> known;
  const std::shared_ptr<kernel::Host> host = programs.platform().host.shared_from_this();
  if (std::exchange(host_of_known, host).lock() != host) known.clear();

  StartUp start_up{{}, program.node.index, program.launch};
  for (const auto& node : programs.sim.nodes.all) start_up.nodes.emplace_back(node->name());
  const auto found = std::ranges::find(known, start_up, &WarmStart::start_up);
  if (found != known.end()) {
    if (std::ranges::all_of(found->seen_files, &kernel::SeenFile::is_unchanged))
      return found->snapshot;
    known.erase(found);
  }

  const Settings settings{{"compute_limit", to_string(programs.platform().longest_computation)},
                          {"duration", "1ms"}};
  WarmStart made = rehearse(start_up, settings, most_calls_to_save);
  if (made.snapshot == nullptr && made.last_possible_call >= fewest_calls_to_save) {
    made = rehearse(start_up, settings, made.last_possible_call);
  }
  // The program has crashed or hung, and nothing would tell when it has been mended.
  if (made.seen_files.empty()) return nullptr;
  while (known.size() >= std::max(most_warm_starts, start_up.nodes.size())) known.pop_front();
  return known.emplace_back(std::move(made)).snapshot;
}

}  // namespace derail::detail

#pragma once

#include <derail/sim/world/disk/disk.hpp>
#include <derail/sim/world/faults/fault.hpp>
#include <derail/sim/world/laws/law.hpp>
#include <derail/sim/world/libc/escape.hpp>
#include <derail/sim/world/network/topology.hpp>
#include <derail/sim/world/nodes/kept.hpp>
#include <derail/sim/world/nodes/node.hpp>
#include <derail/sim/world/settings/limit.hpp>
#include <derail/sim/world/settings/parameter.hpp>
#include <derail/sim/world/stores/store.hpp>

#include <functional>
#include <initializer_list>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

namespace derail {

struct ProgramOptions;

/// What a scenario builds, afresh for each run: nodes, stores, laws and limits. The function
/// that builds it returns before the run starts, so its lambdas capture handles by value.
class World {
 public:
  World(const World&) = delete;
  World& operator=(const World&) = delete;

  // Nodes. A name is letters, digits, '-', '_' and '.'. A bad or repeated name throws, and any
  // exception from a scenario is the failure of its run.

  /// Adds a node whose first task is `main(Node&, arguments...)`, with fresh copies of the
  /// arguments at each start.
  template <class Main, class... Arguments>
    requires std::invocable<Main&, Node&, Arguments...>
  Address add_node(std::string_view name, Main main, Arguments... arguments) {
    return add_task_node(
        name, [main = std::move(main), ... arguments = std::move(arguments)](Node& self) {
          Main fresh = main;
          std::invoke(fresh, self, Arguments(arguments)...);
        });
  }

  /// Adds a node that is an object, built as `Logic(Node&, arguments...)` at each start and
  /// destroyed by a crash. Its constructor sets handlers and timers, or spawns tasks.
  template <class Logic, class... Arguments>
    requires std::constructible_from<Logic, Node&, Arguments...>
  Address add_node(std::string_view name, Arguments... arguments) {
    return add_object_node(
        name, [... arguments = std::move(arguments)](Node& self) -> std::shared_ptr<void> {
          return std::make_shared<Logic>(self, Arguments(arguments)...);
        });
  }

  /// Adds a node that runs an unmodified program, or several if the options have a count. Throws
  /// InputError for bad options. The first call gives the world defaults that suit programs.
  std::vector<Address> add_program(std::string_view name, const ProgramOptions& options);

  /// Gives the address of a node that may be added later, so that nodes can know of each other.
  Address address(std::string_view name);
  [[nodiscard]] std::string_view name_of(Address node) const;

  /// Keeps a node from being crashed or paused by chance: an observer, or a test's client.
  void spare(Address node);
  /// Tells whether a node is neither crashed nor paused.
  [[nodiscard]] bool is_running(Address node) const;

  /// Lets scripts name a node by its role, such as "the active router". `holder` is asked when a
  /// step is due.
  void role(std::string_view name, std::function<std::optional<Address>()> holder);

  // State that survives crashes.

  /// Makes a T that nodes reach through calls, which take time and can fail.
  template <class T, class... Arguments>
    requires std::constructible_from<T, Arguments...>
  Store<T> store(std::string_view name, Arguments&&... arguments) {
    T& value = own(std::make_shared<T>(std::forward<Arguments>(arguments)...));
    return Store<T>(add_store(name), value);
  }

  /// Makes a T that nodes and laws reach at once, and with no faults.
  template <class T, class... Arguments>
    requires std::constructible_from<T, const Arguments&...>
  Kept<T> keep(Arguments... arguments) {
    auto& state = own(std::make_shared<detail::KeptState<T>>());
    state.make = [... arguments = std::move(arguments)] {
      return std::make_unique<T>(arguments...);
    };
    state.value = state.make();
    state.scheduler = &scheduler();
    state.halted = &halted();
    return Kept<T>(state);
  }

  /// Gives the disk of that name, and makes it if need be. One with a node's name is that
  /// node's own.
  Disk disk(std::string_view name);
  Disk disk(std::string_view name, const DiskOptions& options);

  /// Lets a search damage what has been synced to disks. Several calls add up. Every law still
  /// holds, except that while a node reports real damage, through Disk::stop_loudly or
  /// Disk::report_damage, no `eventually` law has to, and the run ends early.
  void allow_damage(const DamageOptions& options = {});
  /// Promises that the system keeps working with so many damaged disks, as one with replicas can.
  /// No more are then damaged in a run, and a report of damage excuses nothing.
  void survive_damage(int most_disks);

  // Laws.

  /// Declares a law that nodes check themselves, as things happen.
  Law always(std::string_view name);

  /// Declares a law that is checked after every step, so keep it cheap.
  void always(std::string_view name, Check auto check) {
    add_invariant(name, with_verdict(std::move(check)));
  }

  /// Declares a law that must hold once the world has healed. The run goes on until all such do.
  void eventually(std::string_view name, Check auto check) {
    add_goal(name, with_verdict(std::move(check)));
  }

  /// Declares a law that is checked once, as a run ends with no other law broken. Use it for a
  /// check of the whole history. It does not keep the run going.
  void finally(std::string_view name, Check auto check) {
    add_final_check(name, with_verdict(std::move(check)));
  }

  /// Says that a check could not decide this run, as when it ran out of budget. Unless a law
  /// breaks, the run and its campaign have then proved nothing.
  void inconclusive(std::string_view why);

  /// Declares a probe. Do so whether or not this run can reach it, so that it is always known.
  Probe sometimes(std::string_view name);
  /// Declares a probe that is reached if `condition` holds after any step.
  void sometimes(std::string_view name, std::function<bool()> condition);

  /// Declares a probe without which a run has tested nothing. A campaign has proved nothing unless
  /// some run reaches all such probes.
  Probe essential(std::string_view name);

  /// Rules out probes that the world's parts declare but cannot reach here. They are no longer
  /// reported, and reaching one is a failure.
  void never(std::initializer_list<std::string_view> probes);

  // Each run draws its own value of a parameter, unless a setting fixes it.

  int parameter(std::string_view name, ParameterRange<int> range, std::string_view help);
  Duration parameter(std::string_view name, ParameterRange<Duration> range, std::string_view help);
  /// The first choice is the simplest.
  std::string_view parameter(std::string_view name, std::initializer_list<Choice> choices,
                             std::string_view help);

  /// Gives the value at which a counter, a tick or an offset starts. That is mostly `young`, and in
  /// some runs near a power of two or ten, up to `oldest`, which is at most 2^63.
  std::uint64_t aged(std::string_view name, std::uint64_t young, std::uint64_t oldest,
                     std::string_view help);
  /// Gives the number of rows, ranges or segments that exist before the run begins. That is
  /// nearly always 0, and otherwise near a power of two, up to `most`.
  int aged_size(std::string_view name, int most, std::string_view help);
  /// Gives a limit, such as a batch size. It is `usual` in half of the runs, and in the others
  /// mostly far lower, down to `least`, so that a short run reaches it.
  int knob(std::string_view name, int usual, int least, std::string_view help);

  /// Refuses settings that pass the limit, before any run. It may come before what it names.
  void limit(const SettingLimit& limit);

  // The scenario's own defaults. Settings override each of them.

  /// Turns off faults that this system is not meant to survive.
  void without(std::initializer_list<Fault> faults);
  /// Sets the usual latency of one hop, which is otherwise 1ms to 10ms.
  void latency(Duration least, Duration most);
  /// Makes the messages of each link arrive in the order of their sending. They can still be lost,
  /// and one that is delayed or duplicated holds up those behind it.
  void ordered_links();
  /// Sets how long a connection's bytes wait for a cut link or a silent peer before it breaks,
  /// which is otherwise 30s.
  void tcp_timeout(Duration timeout);
  /// Sets the usual time of a store or disk call, which is otherwise 50us to 2ms.
  void call_latency(Duration least, Duration most);
  /// Sets how long faults and operations go on, which is otherwise 100ms to 5s.
  void fault_phase(Duration shortest, Duration longest);
  /// Sets how long the healed world has to settle, which is otherwise 30s.
  void settle_within(Duration budget);
  /// Sets the steps that a run may take, which are otherwise 1,000,000. Both budgets grow when a
  /// setting makes the fault phase or a latency longer than the scenario's longest.
  void step_budget(std::uint64_t steps);
  /// Each run draws one of these, the first being the simplest. Otherwise it is a mesh.
  void topology(std::initializer_list<Topology> shapes);
  /// Links the nodes so. A run is refused with InputError unless the graph is connected.
  void topology(std::vector<Link> links);

  /// Lets every node act on the real machine in this way, which otherwise fails the run. Runs
  /// must still repeat exactly. Once threads are allowed, a wait for a condition variable, a future
  /// or a semaphore blocks the whole simulation, since only then can a real thread end it.
  void allow(Escape escape);

  // The run.

  [[nodiscard]] Time now() const;
  [[nodiscard]] bool healed() const;
  /// Gives the time by which the healed world must have settled. Call it once the run has begun.
  [[nodiscard]] Time settle_by() const;
  /// Calls `action` as the fault phase ends, to undo faults that the scenario makes itself.
  void on_heal(std::function<void()> action);

  /// Makes a label that lasts as long as the run, from text that is not a literal.
  Label label(std::string_view text);

 protected:
  World() = default;
  ~World() = default;

 private:
  template <class T>
  T& own(std::shared_ptr<T> object) {
    T& kept = *object;
    hold(std::move(object));
    return kept;
  }

  template <class F>
  static std::function<Verdict()> with_verdict(F check) {
    if constexpr (std::same_as<std::invoke_result_t<F&>, Verdict>) {
      return check;
    } else {
      return [check = std::move(check)]() mutable {
        return check() ? Verdict() : detail::plain_failure();
      };
    }
  }

  Address add_task_node(std::string_view name, std::function<void(Node&)> main);
  Address add_object_node(std::string_view name, std::function<std::shared_ptr<void>(Node&)> make);
  detail::Device& add_store(std::string_view name);
  void add_invariant(std::string_view name, std::function<Verdict()> check);
  void add_goal(std::string_view name, std::function<Verdict()> check);
  void add_final_check(std::string_view name, std::function<Verdict()> check);
  void hold(std::shared_ptr<void> object);
  detail::Scheduler& scheduler();
  [[nodiscard]] const bool& halted() const;
};

}  // namespace derail

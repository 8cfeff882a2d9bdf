#pragma once

#include <derail/sim/engine/dice.hpp>
#include <derail/sim/engine/internal/draw_counts.hpp>
#include <derail/sim/engine/internal/event.hpp>
#include <derail/sim/engine/internal/fiber.hpp>
#include <derail/sim/world/nodes/internal/operation_queue.hpp>
#include <derail/sim/world/nodes/node.hpp>
#include <derail/sim/world/trace/trace.hpp>

#include <boost/intrusive/list.hpp>

#include <algorithm>
#include <functional>
#include <list>
#include <memory>
#include <optional>
#include <vector>

namespace derail::detail {

struct Process;
class Scheduler;
struct Simulation;
struct Task;

/// Something that happens at a set time, other than a delivery.
struct Alarm
    : boost::intrusive::list_base_hook<boost::intrusive::link_mode<boost::intrusive::auto_unlink>> {
  enum class Kind : std::uint8_t {
    world,   ///< The simulator's own: faults, phases, writes that land late.
    timer,   ///< Runs `action` as its owner. It counts as an event and shows in the trace.
    hidden,  ///< Runs `action` as its owner, but is no event and no step of the trace.
    sleep,   ///< Resumes `task`, and counts as an event.
    wake,    ///< Resumes `task`, and is no event.
  };

  Kind kind = Kind::world;
  Label label = "world";
  Process* owner = nullptr;
  Task* task = nullptr;
  Event* event = nullptr;  ///< Null unless set.
  std::function<void()> action;
  Duration period{};  ///< Zero unless it repeats.
  Timer id;
  StepNumber cause = no_step;  ///< In a traced run, the step that set it.
};

using Alarms = boost::intrusive::list<Alarm, boost::intrusive::constant_time_size<false>>;

/// What is needed to unwind the code on one stack.
struct Unwinding {
  Unwinder unwinder;
  void* exception = nullptr;  ///< While a thrown one is unwinding it.
  int forbidden = 0;          ///< Open NoUnwinding scopes.
  int attempts = 0;
  int throws = 0;
  int failed_calls = 0;
};

/// A task's place in the line of those that wait for one kind of message at its node.
struct Receiver
    : boost::intrusive::list_base_hook<boost::intrusive::link_mode<boost::intrusive::auto_unlink>> {
  Task* task = nullptr;
};

using Receivers = boost::intrusive::list<Receiver, boost::intrusive::constant_time_size<false>>;

struct Task {
  Task(Process& owner, Label label, std::function<void()> function)
      : process(owner), name(label), body(std::move(function)) {}

  void leave_queue() {
    if (queue != nullptr) std::erase(*std::exchange(queue, nullptr), this);
  }

  Process& process;
  Label name;
  std::uint64_t serial = 0;  ///< It is unique in its run, and not zero.
  std::function<void()> body;
  std::list<Task>::iterator place;  ///< In its node's.
  std::unique_ptr<Fiber> fiber;
  bool started = false;
  Alarm alarm;

  std::span<const MessageKind* const> wanted;  ///< Non-empty while it waits for a message.
  std::vector<Receiver> receivers;             ///< One for each wanted kind, while it is in line.
  Event* mail = nullptr;
  std::uint32_t mail_choice = 0;
  std::vector<Task*>* queue = nullptr;  ///< That of the Signal which it waits for.
  std::string_view waits_for;           ///< When it is not a message.
  Time waiting_since{};
  Unwinding unwinding;
};

/// The engine's side of a node.
struct alignas(64) Process final : Node {
  enum class State : std::uint8_t { down, running, paused };

  Process(Simulation& simulation, Scheduler& its_scheduler, std::size_t place, Label name)
      : sim(simulation),
        label(name),
        choice_key(site_of(Kind::chosen_number, name).key),
        index(static_cast<std::uint16_t>(place)),
        scheduler(its_scheduler) {}

  static Process& of(Node& node) { return static_cast<Process&>(node); }
  static const Process& of(const Node& node) { return static_cast<const Process&>(node); }

  /// How much time has passed at `time` by the node's drifting clock.
  [[nodiscard]] Duration measure(Time time) const {
    const Duration passed = time.time_since_epoch();
    return passed + Duration(scaled(passed.count(), drift_ppm, Rate::one));
  }
  [[nodiscard]] ClockReading wall_clock(Time time) const {
    return std::max(ClockReading(), clocks_start + measure(time) + clock_offset);
  }

  // All that a delivery, a choice and a send need is in the first cache line.
  Simulation& sim;
  Label label;
  std::uint64_t choice_key;
  std::uint16_t index;
  State state = State::down;
  bool spared = false;
  DrawCounts draws;

  // These last as long as the run.
  Scheduler& scheduler;
  std::function<void(Node&)> main;
  std::function<std::shared_ptr<void>(Node&)> make;
  std::vector<std::unique_ptr<OperationQueue>> operation_queues;
  mutable std::vector<Address> peer_list, neighbour_list;
  Duration clock_offset{};
  std::int64_t drift_ppm = 0;
  int starts = 0;
  bool runs_program =
      false;  ///< Its code is derail's kernel, and its tasks are a program's threads.
  std::uint32_t outages = 0;  ///< Tells the end of this crash or pause from an earlier one's.
  StepNumber outage_step = no_step;
  std::optional<bool> lost_power;  ///< As a disk has decided of the crash that is under way.

  // A crash ends these.
  std::size_t unread = 0;  ///< No more messages than this wait in its ports.
  Alarms alarms;           ///< Those that run an action.
  /// The last task to begin a wait for a message. Most nodes have no other, so it gets in line only
  /// when another begins one.
  Task* newest_receiver = nullptr;
  std::size_t tasks_in_line = 0;
  std::list<Task> tasks;
  std::shared_ptr<void> object;
  int open_loops = 0;  ///< Loops over operations that its tasks are in.
  EventList held;      ///< What came due during a pause.
};

}  // namespace derail::detail

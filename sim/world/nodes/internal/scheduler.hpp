#pragma once

#include <derail/sim/engine/internal/event_queue.hpp>
#include <derail/sim/engine/internal/pulse.hpp>
#include <derail/sim/world/internal/run_state.hpp>
#include <derail/sim/world/nodes/internal/by_message_and_node.hpp>
#include <derail/sim/world/nodes/internal/roster.hpp>

#include <array>
#include <deque>
#include <functional>
#include <vector>

namespace derail::detail {

/// Runs events in order: handlers and timers on the thread's own stack, tasks on theirs.
/// Its code is in four files: scheduler.cpp (the loop), alarms.cpp, tasks.cpp and halting.cpp.
class Scheduler {
 public:
  Scheduler(RunState& run, const Roster& nodes) : run_(run), nodes_(nodes) {}
  Scheduler(const Scheduler&) = delete;
  Scheduler& operator=(const Scheduler&) = delete;
  ~Scheduler();

  // The loop.

  /// Runs events until finish() is called, and then ends every node.
  void run();
  /// Ends the run. Nothing that happens afterwards is decided, traced or digested.
  void finish();
  /// Ends the run with that failure, which gets the present time and node.
  void fail(Failure found);
  /// Fails with the exception that is being handled, unless that is unwinding halted code.
  void fail_with_exception();
  /// Ends the run for bad input or an error of derail's own, which breaks no law: the caller of the
  /// run gets that exception. It stops the running node's code, as interrupt() does.
  void give_up(std::exception_ptr error);
  [[nodiscard]] bool finished() const { return finished_; }
  [[nodiscard]] std::uint64_t final_digest() const { return final_digest_; }
  void set_step_budget(std::uint64_t steps) { step_budget_ = steps; }
  [[nodiscard]] bool idle() const { return due_ == nullptr && queue_.size() == cancelled_; }

  /// The node whose code is running, if any.
  [[nodiscard]] Process* current() const { return current_; }
  /// That node, or else the one whose objects kill() is destroying.
  [[nodiscard]] Process* acting() const { return current_ != nullptr ? current_ : victim_; }
  [[nodiscard]] Task* current_task() const { return task_; }

  void count_step() {
    if (++steps_ > step_budget_) [[unlikely]]
      exceed_budget();
  }

  /// Has `check` called after each step of any node.
  void watch_steps(std::function<void()> check) { check_step_ = std::move(check); }
  void end_step() {
    if (check_step_) check_step_();
  }

  // Events.

  /// Is asked about each message that is due, if `screens_all` is set or its node is not running.
  /// It gives false if it has taken the message away.
  std::function<bool(Event*)> admit;
  /// If it is set, it may say more of a run whose steps have run out.
  std::function<void(Failure&)> explain_exceeded_budget;
  bool screens_all = false;

  [[nodiscard]] bool has_spare_event() const { return !pool_.exhausted(); }
  Event* new_event() {
    if (pool_.exhausted()) [[unlikely]]
      grow_pool();
    return pool_.take();
  }
  DERAIL_INLINE void push(Event* event) {
    DERAIL_SLOW_ASSERT(event->time >= run_.now);
    queue_.push(event);
  }
  /// For an event whose message has been taken out.
  void release(Event* event) { pool_.give_back(event); }
  void discard(Event* event);
  /// Makes held events due now, in their order.
  void requeue(EventList& events);

  // Alarms.

  /// When `delay` will have passed by that node's drifting clock.
  [[nodiscard]] Time after(const Process& process, Duration delay) const {
    delay = std::clamp(delay, 0ns, longest_duration);
    return run_.now + (process.drift_ppm == 0 ? delay : with_drift(process, delay));
  }
  /// Runs `action` outside any node.
  Timer at(Time time, std::function<void()>&& action);
  /// Does the same, as if it had been set before all else that is due then. `time` is after now,
  /// and there is one such alarm at a time.
  void first_at(Time time, std::function<void()>&& action);
  [[nodiscard]] bool has_first_alarm() const { return first_ != nullptr; }
  /// Runs `action` as code of `owner`, unless that crashes first. It does not show in the trace.
  Timer run_as(Process& owner, const Label& label, Time time, std::function<void()>&& action);
  Timer set_timer(Process& owner, const Label& label, Duration delay, Duration period,
                  std::function<void()>&& action);
  void cancel(Timer timer);

  // Nodes and their tasks.

  void start(Process& process);
  /// Ends the node's code now. Only from the thread's own stack, outside any node.
  void kill(Process& process);
  /// Is called just before and just after kill() runs the node's destructors.
  std::function<void(const Process&)> around_kill;
  void spawn(Process& process, const Label& name, std::function<void()> body);
  void listen(Process& process, const MessageKind& kind, std::unique_ptr<Handler> handler);

  /// The running task. Throws std::logic_error in a handler.
  Task& blocking_task();
  Jump await_mail(std::span<const MessageKind* const> wanted, Duration timeout);
  Mail take_mail(bool must_have_one);
  /// Blocks the running task until `time`, or until woken. Time::max() sets no alarm.
  void sleep_until(Time time, Alarm::Kind kind, const Label& label, std::string_view waits_for);
  void wake(Task& task);

  // Code that must not go on: that of a crashed node, or of any once the run has ended.

  [[nodiscard]] const bool& halted() const { return halted_; }
  /// Every call from a node asks this first. Halted code is unwound here, or told false.
  bool alive() {
    if (!halted_) [[likely]]
      return true;
    unwind_if_possible();
    return false;
  }
  /// Stops the running node's code as soon as it can be.
  void interrupt();
  /// To be called outside any node, once an interrupt has stopped its code.
  void after_interrupt(std::function<void()> action) { outside_ = std::move(action); }
  void unwind_if_possible();
  [[noreturn]] void unwind();
  /// Ends the running code without its destructors, for when it can neither go on nor be unwound.
  [[noreturn]] void drop_frames();
  Unwinding& unwinding() { return task_ != nullptr ? task_->unwinding : main_unwinding_; }

 private:
  static constexpr std::int64_t furthest_rank = 31;

  /// How a node takes one type of message.
  struct Port {
    std::unique_ptr<Handler> handler;
    Receivers receivers;  ///< The one that has waited longest is first.
    EventList unread;
  };

  /// Thrown where something is in the way of a direct unwinding.
  struct Unwind {
    explicit Unwind(Unwinding& of) : state(of) { state.exception = this; }
    Unwind(const Unwind&) = default;
    ~Unwind() { state.exception = nullptr; }
    Unwinding& state;
  };

  static Duration with_drift(const Process& process, Duration delay);
  static void run_until_interrupted(void* scheduler);
  template <bool OnTask>
  DERAIL_INLINE Task* advance();
  template <bool OnTask>
  DERAIL_INLINE Task* deliver(Event* event);
  Task* hand_to_task(Process& process, Event* event);
  Task* first_receiver(const Process& process, const MessageKind& kind) const;
  void line_up(Task& task);
  static void stop_receiving(Task& task);
  Port& port(const Process& process, const MessageKind& kind);
  [[nodiscard]] Handler* handler_of(const Event& message) const;
  bool take_unread(Task& task, std::span<const MessageKind* const> wanted);
  void handle_unread(Process& process, const MessageKind& kind);
  Task* ring(Event* event);
  void trace_ring(const Alarm& alarm, const Event* event);
  void run_action(Alarm& alarm);
  [[nodiscard]] bool needs_thread_stack(const Event& event) const;
  Event* order_ties(Event* ties);
  Event* with_first_in_front(Event* ties);
  std::int64_t rank(const Event& event);
  [[nodiscard]] Pulse::Position position() const;
  void grow_pool();
  void exceed_budget();

  Alarm& new_alarm(Alarm::Kind kind, Process* owner, const Label& label,
                   std::function<void()>&& action);
  void arm(Alarm& alarm, Time time);
  void disarm(Alarm& alarm);
  void retire(Alarm& alarm);
  void drop_cancelled();

  Jump suspend(Task& task);
  void enter(Task& task);
  void forget(Task& task);
  static void destroy_victim(void* scheduler);
  void unwind_task(Task& task);
  [[noreturn]] void throw_regardless();
  [[noreturn]] void abandon_task(std::string_view expected, std::string_view actual);
  static Jump task_main(void* task);

  RunState& run_;
  const Roster& nodes_;
  Event* due_ = nullptr;  // The rest of this instant.
  Process* current_ = nullptr;
  Task* task_ = nullptr;
  std::uint64_t& steps_ = Pulse::counts().steps;
  std::uint64_t step_budget_ = 0;
  Pulse pulse_{[this] { return position(); }};
  bool interrupted_ = false;  // The loop must return to run().
  bool halted_ = false;
  bool finished_ = false;
  std::function<void()> check_step_;
  ByMessageAndNode<Port> ports_;
  EventPool pool_;
  EventQueue queue_;
  std::size_t cancelled_ = 0;
  std::size_t world_alarms_ = 0;  // That are set.

  Event* first_ = nullptr;  // That of first_at.

  std::uint64_t final_digest_ = 0;

  Switcher switcher_;
  Context main_context_;
  Unwinding main_unwinding_;
  Process* victim_ = nullptr;  // The node that kill() is ending.
  Unwinder victim_unwinder_;
  std::size_t live_tasks_ = 0;
  std::uint64_t tasks_made_ = 0;
  Task* ended_task_ = nullptr;
  bool ended_task_abandoned_ = false;
  std::function<void()> outside_;
  const Handler* running_handler_ = nullptr;
  std::unique_ptr<Handler> replaced_handler_;

  std::deque<Alarm> alarms_;
  Alarms free_alarms_;
  std::array<EventList, 2 * furthest_rank + 1> by_rank_;
};

}  // namespace derail::detail

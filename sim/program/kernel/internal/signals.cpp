#include <derail/sim/program/kernel/internal/thread.hpp>

#include <sys/syscall.h>

#include <algorithm>
#include <bit>

namespace derail::kernel {
namespace {

constexpr int first_real_time_signal = 32;
constexpr std::size_t most_queued_signals = 10'000;

constexpr SignalSet stopping_signals =
    signal_bit(SIGSTOP) | signal_bit(SIGTSTP) | signal_bit(SIGTTIN) | signal_bit(SIGTTOU);
constexpr SignalSet harmless_signals =
    signal_bit(SIGCHLD) | signal_bit(SIGCONT) | signal_bit(SIGURG) | signal_bit(SIGWINCH);

bool has_handler(const Process& process, int signal) {
  return process.actions[signal].handler > SignalAction::ignore;
}

// A signal for the whole process goes to the oldest thread that wants it, as it mostly does on
// Linux. Python, for one, counts on its main thread being interrupted.
Thread* taker_of(const Process& process, int signal) {
  const auto found = std::ranges::find_if(process.threads, [&](const Thread* thread) {
    return (thread->wanted_signals() & signal_bit(signal)) != 0;
  });
  return found != process.threads.end() ? *found : nullptr;
}

SignalSet deliverable_signals(const Thread& thread) {
  if (pending_signals(thread) == 0) return 0;
  SignalSet shared = thread.process.pending.set();
  for (const Thread* const older : thread.process.threads) {
    if (older == &thread || shared == 0) break;
    shared &= ~older->wanted_signals();
  }
  return (thread.pending.set() | shared) & ~thread.blocked_signals();
}

void act_by_default(Thread& thread, int signal) {
  if ((signal_bit(signal) & stopping_signals) != 0) return thread.process.control_job(signal);
  thread.kernel.owner.dying(thread.process, &thread, signal);
  thread.process.end(signal);
}

// `target` is null for a signal to the whole process.
void post_signal(Process& process, Thread* target, const siginfo_t& info) {
  const int signal = info.si_signo;
  const SignalSet bit = signal_bit(signal);
  if (process.has_ended()) return;
  if (signal == SIGKILL) return process.end(SIGKILL);
  if (signal == SIGSTOP) return process.control_job(SIGSTOP);
  if (signal == SIGCONT) {
    discard_signals(process, stopping_signals);
    process.control_job(SIGCONT);
  }
  // A blocked signal is kept, since its action may change before it is unblocked.
  const Thread& addressee = target != nullptr ? *target : *process.threads.front();
  if (is_ignored(process, signal) && (addressee.blocked_signals() & bit) == 0) return;

  Thread* taker = target != nullptr ? target : taker_of(process, signal);
  if (target != nullptr && (target->wanted_signals() & bit) == 0) taker = nullptr;
  if (taker != nullptr && (taker->awaited_signals & bit) == 0 && !has_handler(process, signal)) {
    if (!is_ignored(process, signal)) act_by_default(*taker, signal);
    return;
  }
  (target != nullptr ? target->pending : process.pending).add(info);
  if (taker != nullptr) taker->wake();
  process.kernel.signals_sent.notify();
}

// Gives the handler that the real kernel had before.
std::uint64_t install_action(Thread& thread, int signal) {
  Process& process = thread.process;
  const Pointer old = thread.real.stage(SignalAction(), sizeof(SignalAction));
  thread.real.call(SYS_rt_sigaction, {static_cast<std::uint64_t>(signal),
                                      thread.real.stage(process.actions[signal]).address,
                                      old.address, sizeof(SignalSet)});
  process.installed_actions |= signal_bit(signal);
  return thread.memory().read<SignalAction>(old).handler;
}

void run_handler(Thread& thread, const siginfo_t& info) {
  const int signal = info.si_signo;
  Process& process = thread.process;
  if ((process.installed_actions & signal_bit(signal)) == 0) install_action(thread, signal);
  thread.real.enter_handler(info, thread.blocked_signals());
  if ((process.actions[signal].flags & SA_RESETHAND) != 0) {
    process.actions[signal].handler = SignalAction::by_default;
    process.installed_actions &= ~signal_bit(signal);
  }
}

}  // namespace

void PendingSignals::add(const siginfo_t& signal) {
  const bool queues =
      signal.si_signo >= first_real_time_signal && queue_.size() < most_queued_signals;
  if ((set_ & signal_bit(signal.si_signo)) != 0 && !queues) return;
  queue_.push_back(signal);
  set_ |= signal_bit(signal.si_signo);
}

std::optional<siginfo_t> PendingSignals::take(SignalSet wanted) {
  if ((set_ & wanted) == 0) return std::nullopt;
  const int signal = std::countr_zero(set_ & wanted) + 1;
  const auto is_it = [&](const siginfo_t& queued) { return queued.si_signo == signal; };
  const auto first = std::ranges::find_if(queue_, is_it);
  const siginfo_t taken = *first;
  queue_.erase(first);
  if (std::ranges::none_of(queue_, is_it)) set_ &= ~signal_bit(signal);
  return taken;
}

void PendingSignals::discard(SignalSet unwanted) {
  std::erase_if(queue_, [&](const siginfo_t& queued) {
    return (signal_bit(queued.si_signo) & unwanted) != 0;
  });
  set_ &= ~unwanted;
}

bool PendingSignals::has_timer(int id) const {
  return std::ranges::any_of(queue_, [&](const siginfo_t& queued) {
    return queued.si_code == SI_TIMER && queued.si_timerid == id;
  });
}

siginfo_t signal_info(int signal, int code, int sender) {
  siginfo_t info{};
  info.si_signo = signal;
  info.si_code = code;
  info.si_pid = sender;
  info.si_uid = sender != 0 ? guest_user : 0;
  return info;
}

bool is_ignored(const Process& process, int signal) {
  const std::uint64_t handler = process.actions[signal].handler;
  return handler == SignalAction::ignore ||
         (handler == SignalAction::by_default && (signal_bit(signal) & harmless_signals) != 0);
}

void discard_signals(Process& process, SignalSet unwanted) {
  process.pending.discard(unwanted);
  for (Thread* const thread : process.threads) thread->pending.discard(unwanted);
}

void send_signal(Process& process, const siginfo_t& signal) {
  post_signal(process, nullptr, signal);
}

void send_signal(Thread& thread, const siginfo_t& signal) {
  if (!thread.is_retired()) post_signal(thread.process, &thread, signal);
}

Result broken_pipe(Thread& thread) {
  send_signal(thread, signal_info(SIGPIPE, SI_USER, number_of(thread.process.pid)));
  return -EPIPE;
}

SignalSet blockable_signals_at(const Thread& thread, Pointer signals) {
  return thread.memory().read<SignalSet>(signals) & ~(signal_bit(SIGKILL) | signal_bit(SIGSTOP));
}

void set_mask_of_call(Thread& thread, Pointer mask) {
  if (mask) thread.mask_of_call = blockable_signals_at(thread, mask);
}

SignalSet pending_signals(const Thread& thread) {
  return thread.pending.set() | thread.process.pending.set();
}

bool has_deliverable_signal(const Thread& thread) { return deliverable_signals(thread) != 0; }

std::optional<siginfo_t> take_signal(Thread& thread, SignalSet wanted) {
  const std::optional<siginfo_t> own = thread.pending.take(wanted);
  return own ? own : thread.process.pending.take(wanted);
}

bool deliver_signals(Thread& thread, std::optional<long> interrupted_call) {
  const Process& process = thread.process;
  while (!thread.is_retired()) {
    const std::optional<siginfo_t> info = take_signal(thread, deliverable_signals(thread));
    if (!info) break;
    const int signal = info->si_signo;
    if (has_handler(process, signal)) {
      if (interrupted_call && (process.actions[signal].flags & SA_RESTART) != 0) {
        thread.real.repeat_call(*interrupted_call);
      }
      run_handler(thread, *info);
      return true;
    }
    if (!is_ignored(process, signal)) act_by_default(thread, signal);
  }
  if (interrupted_call) thread.real.repeat_call(*interrupted_call);
  return false;
}

// If the signal was blocked, as it is inside its own handler, the real kernel has unblocked it and
// dropped the handler. That is the only trace of it, and on Linux such a fault is fatal.
void deliver_fault(Thread& thread, const siginfo_t& info) {
  const int signal = info.si_signo;
  if (has_handler(thread.process, signal)) {
    const bool was_installed = (thread.process.installed_actions & signal_bit(signal)) != 0;
    const bool was_dropped = install_action(thread, signal) == SignalAction::by_default;
    if (!was_installed || !was_dropped) return run_handler(thread, info);
  }
  act_by_default(thread, signal);
}

}  // namespace derail::kernel

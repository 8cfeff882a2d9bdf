#include <derail/sim/program/kernel/internal/calls.hpp>

#include <algorithm>

namespace derail::kernel {
namespace {

// The signal 0 only asks whether the receiver exists.
template <class Receiver>
Result signal_receiver(Receiver* receiver, const siginfo_t& signal) {
  if (signal.si_signo != 0 && !is_signal(signal.si_signo)) return -EINVAL;
  if (receiver == nullptr) return -ESRCH;
  if (signal.si_signo != 0) send_signal(*receiver, signal);
  return 0;
}

// The id of any thread stands for its process.
Process* process_with_id(const Kernel& kernel, int id) {
  const Thread* const thread = kernel.find_thread(Pid(id));
  return thread != nullptr ? &thread->process : kernel.find_process(Pid(id));
}

Thread* thread_in(const Kernel& kernel, int process_id, int id) {
  if (process_id <= 0 || id <= 0) throw CallError{EINVAL};
  Thread* const found = kernel.find_thread(Pid(id));
  return found != nullptr && found->process.pid == Pid(process_id) ? found : nullptr;
}

siginfo_t given_signal(const Thread& thread, int signal, Pointer address) {
  auto info = thread.memory().read<siginfo_t>(address);
  info.si_signo = signal;
  return info;
}

}  // namespace

Result sys_rt_sigaction(Thread& thread, int signal, Pointer action, Pointer old) {
  if (!is_signal(signal) || (action && (signal == SIGKILL || signal == SIGSTOP))) return -EINVAL;
  Process& process = thread.process;
  const SignalAction present = process.actions[signal];
  if (action) {
    process.actions[signal] = thread.memory().read<SignalAction>(action);
    process.installed_actions &= ~signal_bit(signal);
    if (is_ignored(process, signal)) discard_signals(process, signal_bit(signal));
  }
  thread.memory().write_if_wanted(old, present);
  return 0;
}

Result sys_rt_sigpending(Thread& thread, Pointer signals) {
  thread.memory().write(signals, pending_signals(thread) & thread.blocked_signals());
  return 0;
}

Result sys_rt_sigsuspend(Thread& thread, Pointer mask) {
  thread.mask_of_call = blockable_signals_at(thread, mask);
  return sys_pause(thread);
}

Result sys_rt_sigtimedwait(Thread& thread, Pointer signals, Pointer info, Pointer timeout) {
  const SignalSet wanted = blockable_signals_at(thread, signals);
  const Time deadline = thread.kernel.clock.deadline(timeout_at(thread.memory(), timeout));
  thread.awaited_signals = wanted;
  const Result error =
      thread.wait([&] { return (pending_signals(thread) & wanted) != 0; }, deadline);
  thread.awaited_signals = 0;
  if (error != 0) return error == interrupted ? -EINTR : -EAGAIN;
  const siginfo_t taken = *take_signal(thread, wanted);
  thread.memory().write_if_wanted(info, taken);
  return taken.si_signo;
}

Result sys_pause(Thread& thread) {
  thread.wait([] { return false; }, never);
  return -EINTR;
}

Result sys_kill(Thread& thread, int id, int signal) {
  const Process& sender = thread.process;
  const siginfo_t info = signal_info(signal, SI_USER, number_of(sender.pid));
  if (id == number_of(init_pid)) return -EPERM;
  if (id > 0) return signal_receiver(process_with_id(thread.kernel, id), info);

  // A signal may end a process, and so change the table.
  std::vector<std::shared_ptr<Process>> receivers;
  const Result group = id == 0 ? number_of(sender.group) : -Result{id};
  for (const auto& [pid, process] : thread.kernel.processes) {
    if (id == -1 ? pid != sender.pid : number_of(process->group) == group) {
      receivers.push_back(process);
    }
  }
  Result result = -ESRCH;
  for (const auto& receiver : receivers) result = signal_receiver(receiver.get(), info);
  return result;
}

Result sys_tkill(Thread& thread, int id, int signal) {
  if (id <= 0) return -EINVAL;
  return signal_receiver(thread.kernel.find_thread(Pid(id)),
                         signal_info(signal, SI_TKILL, number_of(thread.process.pid)));
}

Result sys_tgkill(Thread& thread, int process_id, int id, int signal) {
  return signal_receiver(thread_in(thread.kernel, process_id, id),
                         signal_info(signal, SI_TKILL, number_of(thread.process.pid)));
}

Result sys_rt_sigqueueinfo(Thread& thread, int id, int signal, Pointer info) {
  return signal_receiver(process_with_id(thread.kernel, id), given_signal(thread, signal, info));
}

Result sys_rt_tgsigqueueinfo(Thread& thread, int process_id, int id, int signal, Pointer info) {
  return signal_receiver(thread_in(thread.kernel, process_id, id),
                         given_signal(thread, signal, info));
}

}  // namespace derail::kernel

// Running and stopping real threads. injection.cpp has what they are made to do while stopped.

#include <derail/assert.hpp>
#include <derail/sim/engine/internal/pulse.hpp>
#include <derail/sim/program/tracing/internal/ticker.hpp>
#include <derail/sim/program/tracing/internal/tracee.hpp>
#include <derail/sim/world/libc/internal/counter_trap.hpp>

#include <fmt/format.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <fstream>
#include <ranges>

namespace derail::kernel {
namespace {

constexpr int syscall_stop_signal = SIGTRAP | 0x80;

}  // namespace

// The kernel reports the leader's death only once the other threads have been reaped.
void TracedProcess::kill() {
  if (!is_alive() || !host.is_own()) return;
  ::kill(pid, SIGKILL);
  for (const pid_t tid : std::exchange(tids_, {}) | std::views::reverse) {
    int status = 0;
    while (waitpid(tid, &status, __WALL) < 0 ? errno == EINTR : WIFSTOPPED(status)) {
    }
  }
  memory.forget();
}

TracedProcess::Footprint TracedProcess::footprint() const {
  std::uint64_t mapped = 0;
  std::uint64_t resident = 0;
  std::uint64_t shared = 0;
  if (is_alive()) std::ifstream(fmt::format("/proc/{}/statm", pid)) >> mapped >> resident >> shared;
  return {(resident - shared) * page_size, shared * page_size};
}

Duration TracedProcess::cpu_time() const { return real_cpu_time(pid); }

user_regs_struct& Tracee::change_registers() {
  registers_changed_ = true;
  return registers_;
}

void Tracee::fetch_registers() {
  ptrace(PTRACE_GETREGS, tid_, nullptr, &registers_);
  registers_changed_ = false;
}

void Tracee::flush_registers() {
  if (std::exchange(registers_changed_, false)) ptrace(PTRACE_SETREGS, tid_, nullptr, &registers_);
}

Arguments Tracee::call_arguments() const {
  const user_regs_struct& all = registers_;
  return {all.rdi, all.rsi, all.rdx, all.r10, all.r8, all.r9};
}

void Tracee::answer(Result result) {
  change_registers().rax = static_cast<std::uint64_t>(result);
  registers_.orig_rax = ~0ULL;
}

void Tracee::repeat_call(long number) {
  answer(number);
  registers_.rip -= syscall_length;
}

void Tracee::proceed(__ptrace_request how) {
  detail::share_counter_trap();
  at_call_ = false;
  const long signal = std::exchange(signal_to_deliver_, 0);
  if (!process_->is_alive() || ptrace(how, tid_, nullptr, signal) != 0) throw Vanished{SIGKILL};
}

// A leader that is killed, and a thread that calls exec, go on only once their siblings have been
// reaped. Waiting for the whole group does that. All other guests are stopped, and say nothing.
int Tracee::wait(bool for_whole_group) {
  while (true) {
    int status = 0;
    const pid_t reporter = waitpid(for_whole_group ? -process_->group : tid_, &status, __WALL);
    if (reporter < 0 && errno == EINTR) continue;
    if (reporter < 0) throw Vanished{SIGKILL};
    if (WIFSTOPPED(status)) {
      at_call_ = status >> 16 == PTRACE_EVENT_SECCOMP;
      return status;
    }
    std::erase(process_->tids_, reporter);
    if (!process_->is_alive()) process_->memory.forget();
    if (reporter == tid_) throw Vanished{WIFSIGNALED(status) ? WTERMSIG(status) : 0};
  }
}

// Gives nothing for a stop that derail passes over: the entry of a call, or a signal from outside.
std::optional<Stop> Tracee::stop_of(int status) {
  fetch_registers();
  if (at_call_) return Stop::call;
  if (WSTOPSIG(status) == SIGSTOP) return Stop::overdue;
  if (WSTOPSIG(status) != syscall_stop_signal) {
    return fault().si_code > 0 ? std::optional(Stop::fault) : std::nullopt;
  }
  __ptrace_syscall_info call{};
  ptrace(PTRACE_GET_SYSCALL_INFO, tid_, sizeof call, &call);
  return call.op == PTRACE_SYSCALL_INFO_EXIT ? std::optional(Stop::returned) : std::nullopt;
}

Stop Tracee::resume(bool stop_at_returns, Duration patience,
                    const std::function<void(Pointer begin, Pointer end)>& before_writable) {
  const detail::Pulse::Waiting guest_runs;
  const Ticker::Watch watch(process_->host.ticker(), process_->pid, tid_, patience);
  flush_registers();
  while (true) {
    proceed(stop_at_returns ? PTRACE_SYSCALL : PTRACE_CONT);
    const std::optional<Stop> stop =
        stop_of(wait(tid_ == process_->pid && process_->tids_.size() > 1));
    if (stop == Stop::call && call_number() == SYS_mprotect) {
      before_writable({registers_.rdi}, {registers_.rdi + registers_.rsi});
    } else if (stop) {
      return *stop;
    }
  }
}

bool Tracee::step() {
  flush_registers();
  int status = 0;
  do {
    proceed(PTRACE_SINGLESTEP);
    status = wait();
  } while (WSTOPSIG(status) == SIGSTOP);
  DERAIL_ASSERT(!at_call_);
  fetch_registers();
  return WSTOPSIG(status) == SIGTRAP;
}

siginfo_t Tracee::fault() const {
  siginfo_t signal{};
  ptrace(PTRACE_GETSIGINFO, tid_, nullptr, &signal);
  return signal;
}

user_fpregs_struct Tracee::vector_registers() const {
  user_fpregs_struct vectors{};
  ptrace(PTRACE_GETFPREGS, tid_, nullptr, &vectors);
  return vectors;
}

SignalSet Tracee::signal_mask() const {
  SignalSet mask = 0;
  ptrace(PTRACE_GETSIGMASK, tid_, sizeof mask, &mask);
  return mask;
}

void Tracee::set_signal_mask(SignalSet mask) const {
  ptrace(PTRACE_SETSIGMASK, tid_, sizeof mask, &mask);
}

// With no tracer, the filter fails every call that derail would have answered. So the guest still
// cannot reach the host.
void Tracee::detach() {
  change_registers().orig_rax = ~0ULL;
  flush_registers();
  tgkill(process_->pid, tid_, SIGSTOP);
  ptrace(PTRACE_DETACH, tid_, nullptr, nullptr);
}

}  // namespace derail::kernel

#include <derail/sim/world/libc/internal/counter_trap.hpp>

#include <sys/prctl.h>

#include <csignal>

extern "C" [[gnu::weak]] void __sanitizer_set_report_path(const char* path);

namespace derail::detail {
namespace {

constinit thread_local volatile bool has_counter_trap = false;
constinit struct sigaction outer_fault_action{};

// The instruction is tried again on return. If it is a true fault, it then meets the outer action.
void on_counter_fault(int signal, siginfo_t* fault, void* /*context*/) {
  int mode = PR_TSC_ENABLE;
  prctl(PR_GET_TSC, &mode, 0, 0, 0);
  prctl(PR_SET_TSC, PR_TSC_ENABLE, 0, 0, 0);
  has_counter_trap = false;
  if (mode == PR_TSC_SIGSEGV && fault->si_code == SI_KERNEL) return;
  sigaction(signal, &outer_fault_action, nullptr);
  if (fault->si_code <= 0) raise(signal);
}

bool catch_counter_faults() {
  sigset_t blocked;
  pthread_sigmask(SIG_BLOCK, nullptr, &blocked);
  if (sigismember(&blocked, SIGSEGV) != 0) return false;
  struct sigaction action{};
  sigaction(SIGSEGV, nullptr, &action);
  if (action.sa_sigaction == on_counter_fault) return true;
  outer_fault_action = action;
  action.sa_sigaction = on_counter_fault;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK;
  return sigaction(SIGSEGV, &action, nullptr) == 0;
}

}  // namespace

void share_counter_trap() {
  // A sanitizer starts its symbolizer behind the C library's back.
  if (has_counter_trap || __sanitizer_set_report_path != nullptr) return;
  has_counter_trap = catch_counter_faults() && prctl(PR_SET_TSC, PR_TSC_SIGSEGV, 0, 0, 0) == 0;
}

void lift_counter_trap() {
  if (!has_counter_trap) return;
  prctl(PR_SET_TSC, PR_TSC_ENABLE, 0, 0, 0);
  has_counter_trap = false;
}

}  // namespace derail::detail

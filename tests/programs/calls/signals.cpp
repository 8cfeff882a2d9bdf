#include "check.hpp"

#include <pthread.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/select.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include <atomic>
#include <thread>

namespace calls {

CHECK(signals, to_itself) {
  count_signal(SIGUSR1);
  SHOW(kill(getpid(), SIGUSR1));
  SHOW(signals_counted);
  SHOW(last_signal.si_code == SI_USER);
  SHOW(last_signal.si_pid == getpid() && last_signal.si_uid == getuid());
  SHOW(raise(SIGUSR1));
  SHOW(last_signal.si_code == SI_TKILL && last_signal.si_pid == getpid());
  SHOW(sigqueue(getpid(), SIGUSR1, {.sival_int = 42}));
  SHOW(last_signal.si_code == SI_QUEUE);
  SHOW(last_signal.si_value.sival_int);
  SHOW(signals_counted);
  SHOW(kill(getpid(), 65));
  SHOW(tgkill(getpid(), getppid(), 0));
  SHOW(tgkill(getpid(), 0, 0));
  const struct sigaction action = {};
  SHOW(sigaction(SIGKILL, &action, nullptr));
}

CHECK(signals, only_real_time_ones_queue) {
  for (const int number : {SIGUSR1, SIGRTMIN + 1}) {
    signals_counted = 0;
    count_signal(number);
    block(number);
    for (int times = 0; times < 3; ++times) kill(getpid(), number);
    sigset_t pending;
    sigpending(&pending);
    SHOW(sigismember(&pending, number));
    SHOW(signals_counted);
    block(number, SIG_UNBLOCK);
    SHOW(signals_counted);
  }
}

CHECK(signals, default_actions) {
  for (const int number : {SIGTERM, SIGKILL, SIGHUP, SIGUSR2, SIGALRM, SIGURG, SIGWINCH, SIGCHLD}) {
    const Pipe go;
    const pid_t child = in_child([&] { _exit(take(go.reader) == "EINTR" ? 1 : 0); });
    nap(2);
    kill(child, number);
    put(go.writer, "x");
    SHOW(outcome(child));
  }
  SHOW(outcome(in_child([] {
    count_signal(SIGUSR1, SA_RESETHAND);
    raise(SIGUSR1);
    SHOW(signals_counted);
    raise(SIGUSR1);
  })));
}

CHECK(signals, from_a_child) {
  count_signal(SIGCHLD);
  count_signal(SIGUSR1);
  block(SIGCHLD);
  block(SIGUSR1);
  const pid_t child = in_child([] {
    kill(getppid(), SIGUSR1);
    _exit(3);
  });
  sigset_t all_but = set_of(SIGCHLD);
  SHOW(sigsuspend(&all_but));
  SHOW(last_signal.si_signo == SIGUSR1 && last_signal.si_pid == child);
  all_but = set_of(SIGUSR1);
  SHOW(sigsuspend(&all_but));
  SHOW(last_signal.si_signo == SIGCHLD && last_signal.si_pid == child);
  SHOW(last_signal.si_code);
  SHOW(last_signal.si_status);
  SHOW(outcome(child, WNOHANG));
  sigprocmask(SIG_BLOCK, nullptr, &all_but);
  SHOW(sigismember(&all_but, SIGCHLD));
}

CHECK(signals, which_calls_restart) {
  const Pipe pipe;
  {
    const Interruptions interruptions;
    SHOW(take(pipe.reader));
  }
  const Interruptions interruptions(SA_RESTART);
  const pid_t child = in_child([&] {
    nap(15);
    put(pipe.writer, "late");
    nap(15);
  });
  SHOW(take(pipe.reader));
  SHOW(outcome(child));
  SHOW(pause());
  SHOW(poll(nullptr, 0, -1));
  SHOW(select(0, nullptr, nullptr, nullptr, nullptr));
  epoll_event event{};
  SHOW(epoll_wait(epoll_create1(0), &event, 1, -1));
  timespec left{100, 0};
  SHOW(nanosleep(&left, &left));
  SHOW(left.tv_sec > 80 && left.tv_sec <= 100);
}

CHECK(signals, blocked_and_ignored_ones_interrupt_nothing) {
  signal(SIGUSR1, SIG_IGN);
  count_signal(SIGUSR2);
  block(SIGUSR2);
  const pid_t child = in_child([] {
    nap(5);
    kill(getppid(), SIGUSR1);
    kill(getppid(), SIGUSR2);
  });
  SHOW(poll(nullptr, 0, 20));
  SHOW(outcome(child));
  signal(SIGUSR2, SIG_IGN);
  sigset_t pending;
  sigpending(&pending);
  SHOW(sigismember(&pending, SIGUSR2));
}

CHECK(signals, a_mask_for_one_call) {
  count_signal(SIGUSR1);
  block(SIGUSR1);
  const sigset_t others = set_of(SIGUSR2);
  raise(SIGUSR1);
  SHOW(ppoll(nullptr, 0, nullptr, &others));
  kill(getpid(), SIGUSR1);
  SHOW(pselect(0, nullptr, nullptr, nullptr, nullptr, &others));
  raise(SIGUSR1);
  epoll_event event{};
  SHOW(epoll_pwait(epoll_create1(0), &event, 1, -1, &others));
  raise(SIGUSR1);
  SHOW(signals_counted);
}

CHECK(signals, waiting_for_one) {
  block(SIGUSR1);
  const sigset_t wanted = set_of(SIGUSR1);
  const timespec soon{0, 5'000'000};
  siginfo_t about{};
  SHOW(sigtimedwait(&wanted, &about, &soon));
  raise(SIGUSR1);
  SHOW(sigtimedwait(&wanted, &about, &soon));
  const pid_t child = in_child([] {
    nap();
    kill(getppid(), SIGUSR1);
  });
  SHOW(sigwaitinfo(&wanted, &about));
  SHOW(about.si_pid == child);
  SHOW(outcome(child));
}

CHECK(signals, signalfd) {
  block(SIGUSR1);
  const sigset_t wanted = set_of(SIGUSR1);
  const int fd = signalfd(-1, &wanted, SFD_NONBLOCK);
  signalfd_siginfo about{};
  SHOW(read(fd, &about, sizeof about));
  SHOW(events(fd));
  const pid_t child = in_child([] { kill(getppid(), SIGUSR1); });
  SHOW(events_after(fd, POLLIN));
  SHOW(read(fd, &about, 8));
  SHOW(read(fd, &about, sizeof about));
  SHOW(about.ssi_signo == SIGUSR1 && static_cast<pid_t>(about.ssi_pid) == child);
  SHOW(events(fd));
}

CHECK(signals, go_to_a_thread_that_takes_them) {
  static std::atomic<pid_t> handled_in = 0;
  signal(SIGUSR1, [](int) { handled_in = gettid(); });
  std::atomic<pid_t> other_id = 0;
  const Pipe done;
  std::thread other([&] {
    other_id = gettid();
    take(done.reader);
  });
  const auto await_handler = [] {
    for (int tries = 0; tries < 5000 && handled_in == 0; ++tries) nap(1);
    return handled_in.exchange(0);
  };
  while (other_id == 0) nap(1);
  SHOW(pthread_kill(other.native_handle(), SIGUSR1));
  SHOW(await_handler() == other_id);
  block(SIGUSR1);
  SHOW(kill(getpid(), SIGUSR1));
  SHOW(await_handler() == other_id);
  put(done.writer, "x");
  other.join();
}

CHECK(signals, a_fault_handled_on_another_stack) {
  static char stack[65536];
  static auto* const page =
      static_cast<char*>(mmap(nullptr, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  const stack_t other{stack, 0, sizeof stack};
  SHOW(sigaltstack(&other, nullptr));
  struct sigaction action = {};
  action.sa_flags = SA_SIGINFO | SA_ONSTACK;
  action.sa_sigaction = [](int, siginfo_t* about, void*) {
    stack_t now{};
    sigaltstack(nullptr, &now);
    SHOW(now.ss_flags == SS_ONSTACK);
    SHOW(about->si_addr == page + 5 && about->si_code == SEGV_ACCERR);
    mprotect(page, 4096, PROT_READ | PROT_WRITE);
  };
  sigaction(SIGSEGV, &action, nullptr);
  block(SIGSEGV);
  SHOW(__builtin_ia32_rdtsc() > 0);
  block(SIGSEGV, SIG_UNBLOCK);
  *static_cast<volatile char*>(page + 5) = 'x';
  SHOW(quoted(page + 5, 1));
}

CHECK(signals, end_a_busy_wait) {
  const Interruptions interruptions;
  while (signals_counted == 0) continue;
  SHOW(last_signal.si_signo);
}

}  // namespace calls

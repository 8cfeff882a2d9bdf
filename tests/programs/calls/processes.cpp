#include "check.hpp"

#include <fcntl.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <sys/wait.h>

namespace calls {

CHECK(processes, fork_copies_memory_and_shares_descriptions) {
  const pid_t parent = getpid();
  const int file = file_with("a", "abcdef");
  int copied = 1;
  const pid_t child = in_child([&] {
    SHOW(getppid() == parent);
    SHOW(getpid() != parent);
    SHOW(gettid() == getpid());
    SHOW(take(file, 2));
    close(file);
    copied = 2;
    _exit(300);
  });
  SHOW(outcome(child));
  SHOW(copied);
  SHOW(take(file));
  SHOW(outcome(child));
  SHOW(kill(child, 0));
}

CHECK(processes, vfork_holds_the_parent) {
  static volatile int shared = 0;
  const pid_t child = vfork();  // NOLINT(bugprone-unsafe-functions): it is what is tested
  if (child == 0) {
    nap();
    shared = 1;
    _exit(4);
  }
  SHOW(shared);
  SHOW(outcome(child));
}

CHECK(processes, waiting) {
  SHOW(outcome(-1));
  SHOW(outcome(-1, WNOHANG));
  const Pipe go;
  const pid_t slow = in_child([&] { take(go.reader); });
  const pid_t quick = in_child([] { _exit(7); });
  SHOW(outcome(slow, WNOHANG));
  SHOW(outcome(slow, 0x1000));
  SHOW(outcome(getpid()));
  siginfo_t about{};
  SHOW(waitid(P_PID, quick, &about, WEXITED | WNOWAIT));
  SHOW(about.si_pid == quick && about.si_uid == getuid());
  SHOW(about.si_signo);
  SHOW(about.si_code);
  SHOW(about.si_status);
  SHOW(kill(quick, 0));
  SHOW(wait(nullptr) == quick);
  SHOW(waitid(P_ALL, 0, &about, WEXITED | WNOHANG));
  SHOW(about.si_pid);
  SHOW(waitid(P_ALL, 0, &about, 0));
  {
    const Interruptions interruptions;
    SHOW(outcome(slow));
  }
  put(go.writer, "x");
  rusage used{};
  SHOW(wait4(0, nullptr, 0, &used) == slow);
}

CHECK(processes, ignoring_sigchld_leaves_no_zombie) {
  signal(SIGCHLD, SIG_IGN);
  in_child([] { nap(); });
  SHOW(outcome(-1));
  count_signal(SIGCHLD, SA_NOCLDWAIT | SA_RESTART);
  in_child([] { nap(); });
  SHOW(outcome(-1));
}

CHECK(processes, groups_and_sessions) {
  SHOW(setpgid(0, 0));
  SHOW(getpgrp() == getpid());
  SHOW(setsid());
  const pid_t leader = in_child([] { pause(); });
  const pid_t member = in_child([] { pause(); });
  SHOW(getpgid(leader) == getpid());
  SHOW(setpgid(leader, 0));
  SHOW(setpgid(member, leader));
  SHOW(setpgid(member, -1));
  SHOW(setpgid(getppid(), 0));
  SHOW(outcome(0, WNOHANG));
  SHOW(kill(-leader, SIGTERM));
  SHOW(outcome(-leader));
  SHOW(outcome(-leader));
  SHOW(outcome(-leader));
  SHOW(getpgid(leader));
  SHOW(setpgid(0, leader));
  SHOW(outcome(in_child([] {
    SHOW(getsid(0) == getsid(getppid()));
    SHOW(setsid() == getpid());
    SHOW(getsid(0) == getpid() && getpgrp() == getpid());
    SHOW(setpgid(0, getppid()));
  })));
}

CHECK(processes, an_orphan_gets_another_parent) {
  const Pipe go, done;
  const pid_t parent = in_child([&] {
    in_child([&, first_parent = getpid()] {
      take(go.reader);
      SHOW(getppid() != first_parent);
    });
  });
  SHOW(outcome(parent));
  SHOW(outcome(-1, WNOHANG));
  close(done.writer);
  put(go.writer, "x");
  SHOW(take(done.reader));
}

CHECK(processes, a_signal_at_the_parents_death) {
  const Pipe ready, alive;
  const pid_t parent = in_child([&] {
    in_child([&] {
      SHOW(prctl(PR_SET_PDEATHSIG, SIGKILL));
      put(ready.writer, "x");
      nap(5000);
      put(alive.writer, "still here");
    });
    take(ready.reader);
  });
  close(alive.writer);
  SHOW(outcome(parent));
  SHOW(take(alive.reader));
}

CHECK(processes, stopping_and_continuing) {
  const Pipe go, answer;
  const pid_t child = in_child([&] {
    put(answer.writer, take(go.reader));
    pause();
  });
  SHOW(kill(child, SIGSTOP));
  SHOW(outcome(child, WUNTRACED));
  put(go.writer, "x");
  nap();
  SHOW(events(answer.reader));
  SHOW(kill(child, SIGCONT));
  SHOW(outcome(child, WCONTINUED));
  SHOW(take(answer.reader));
  kill(child, SIGSTOP);
  kill(child, SIGKILL);
  SHOW(outcome(child));
}

CHECK(processes, limits) {
  rlimit limit{6, 100};
  SHOW(setrlimit(RLIMIT_NOFILE, &limit));
  SHOW(dup(1));
  SHOW(dup2(1, 6));
  SHOW(fcntl(1, F_DUPFD, 6));
  SHOW(dup(1));
  int ends[2];
  SHOW(pipe(ends));
  SHOW(dup(1));
  SHOW(dup(1));
  SHOW(open("a", O_CREAT | O_WRONLY, 0600));
  SHOW(access("a", F_OK));
  limit = {200, 100};
  SHOW(setrlimit(RLIMIT_NOFILE, &limit));
  outcome(in_child([&] {
    SHOW(prlimit(getpid(), RLIMIT_NOFILE, nullptr, &limit));
    SHOW(limit.rlim_cur);
    SHOW(limit.rlim_max);
  }));
  SHOW(syscall(SYS_getrlimit, 99, &limit));
}

CHECK(processes, identity) {
  SHOW(getuid() != 0 && getuid() == geteuid() && getgid() == getegid());
  SHOW(setuid(getuid()));
  SHOW(setuid(0));
  SHOW(setgid(0));
  uid_t real = 0, effective = 0, saved = 0;
  SHOW(getresuid(&real, &effective, &saved));
  SHOW(real == getuid() && effective == real && saved == real);
  utsname names{};
  SHOW(uname(&names));
  SHOW(std::string(names.sysname) + " " + names.machine);
  SHOW(prctl(PR_SET_NAME, "a name that is too long"));
  char name[16] = {};
  SHOW(prctl(PR_GET_NAME, name));
  SHOW(name);
  cpu_set_t processors;
  SHOW(sched_getaffinity(0, sizeof processors, &processors));
  SHOW(CPU_COUNT(&processors) > 0 && sysconf(_SC_NPROCESSORS_ONLN) > 0);
  SHOW(sched_getaffinity(-1, sizeof processors, &processors));
  SHOW(sched_getscheduler(0));
  SHOW(sched_getscheduler(-1));
  SHOW(sched_yield());
  rusage used{};
  SHOW(getrusage(RUSAGE_SELF, &used));
  SHOW(syscall(SYS_getrusage, 42, &used));
  SHOW(syscall(SYS_uname, unmapped()));
}

}  // namespace calls

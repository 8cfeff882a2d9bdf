#include <derail/sim/isolation/internal/guarded_process.hpp>

#include <dirent.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>

namespace derail::detail {
namespace {

void send_number(int socket, int number) { send(socket, &number, sizeof number, MSG_NOSIGNAL); }

std::optional<int> receive_number(int socket) {
  int number = 0;
  const ssize_t size = TEMP_FAILURE_RETRY(recv(socket, &number, sizeof number, MSG_WAITALL));
  return size == sizeof number ? std::optional(number) : std::nullopt;
}

// Only a parent can reap a process, so the id of one of our own children cannot be reused under us.
bool kill_own_children() {
  DIR* const processes = opendir("/proc");
  if (processes == nullptr) return false;
  bool killed = false;
  while (const dirent* entry = readdir(processes)) {
    const auto process = static_cast<pid_t>(std::strtol(entry->d_name, nullptr, 10));
    siginfo_t state{};
    if (process > 0 && waitid(P_PID, process, &state, WEXITED | WNOHANG | WNOWAIT) == 0) {
      killed |= kill(process, SIGKILL) == 0;
    }
  }
  closedir(processes);
  return killed;
}

// Gives the status of `process`. Its descendants fall to the guardian as their parents die.
int end_with_descendants(pid_t process) {
  kill(process, SIGKILL);
  kill(-process, SIGKILL);
  int status = 0;
  waitpid(process, &status, 0);
  while (true) {
    const pid_t reaped = waitpid(-1, nullptr, WNOHANG);
    if (reaped > 0) continue;
    if (reaped < 0 || !kill_own_children()) return status;
    waitpid(-1, nullptr, 0);
  }
}

// Reaps the orphans that have ended. The process itself is left, so that its id stays its own.
bool has_ended(pid_t process) {
  while (true) {
    siginfo_t ended{};
    waitid(P_ALL, 0, &ended, WEXITED | WNOHANG | WNOWAIT);
    if (ended.si_pid == 0 || ended.si_pid == process) return ended.si_pid != 0;
    waitpid(ended.si_pid, nullptr, 0);
  }
}

// Returns when the process has ended or the lifeline is cut.
void stand_guard(pid_t process, int lifeline, const GuardedProcess::Watch& watch) {
  sigset_t child_ended;
  sigemptyset(&child_ended);
  sigaddset(&child_ended, SIGCHLD);
  const int signals = signalfd(-1, &child_ended, 0);
  const int period = watch ? static_cast<int>(GuardedProcess::watch_period.count()) : -1;
  while (true) {
    std::array<pollfd, 2> events{{{lifeline, POLLIN, 0}, {signals, POLLIN, 0}}};
    if (poll(events.data(), events.size(), period) == 0) watch(process);
    if (events[0].revents != 0) return;
    signalfd_siginfo signal{};
    if (events[1].revents != 0 && read(signals, &signal, sizeof signal) > 0 && has_ended(process)) {
      return;
    }
  }
}

[[noreturn]] void become_guarded(pid_t guardian, const std::function<void()>& body) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != guardian) _exit(0);
  body();
  _exit(0);
}

[[noreturn]] void become_guardian(int lifeline, const GuardedProcess::Streams& streams,
                                  const std::function<void()>& body,
                                  const GuardedProcess::Watch& watch) {
  // In a group of its own, it outlives a signal that is sent to derail's whole group.
  setpgid(0, 0);
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  sigset_t all;
  sigfillset(&all);
  sigprocmask(SIG_SETMASK, &all, nullptr);
  std::signal(SIGCHLD, SIG_DFL);
  for (int stream = 0; stream < std::ssize(streams); ++stream) dup2(streams[stream], stream);

  const pid_t guardian = getpid();
  const pid_t process = fork();
  if (process == 0) {
    close(lifeline);
    become_guarded(guardian, body);
  }
  send_number(lifeline, process > 0 ? process : -errno);
  if (process < 0) _exit(0);

  // Under a name of its own, it also outlives a `killall`.
  prctl(PR_SET_NAME, "guardian");
  // Any other end held here would keep a pipe, or another guardian's lifeline, from closing.
  dup2(lifeline, STDIN_FILENO);
  close(STDOUT_FILENO);
  closefrom(STDERR_FILENO + 1);
  stand_guard(process, STDIN_FILENO, watch);
  send_number(STDIN_FILENO, end_with_descendants(process));
  _exit(0);
}

}  // namespace

void unblock_signals() {
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
}

GuardedProcess::GuardedProcess(const Streams& streams, const std::function<void()>& body,
                               const Watch& watch) {
  const std::string refused = "cannot start a process";
  auto [near_end, far_end] = socket_pair();
  std::fflush(nullptr);
  guardian_ = checked(fork(), refused);
  if (guardian_ == 0) {
    near_end.close();
    become_guardian(far_end.get(), streams, body, watch);
  }
  far_end.close();
  lifeline_ = std::move(near_end);
  // If the guardian has been killed already, wait() will say so.
  id_ = receive_number(lifeline_.get()).value_or(guardian_);
  if (id_ > 0) return;
  wait();
  throw std::system_error(-id_, std::generic_category(), refused);
}

GuardedProcess::~GuardedProcess() {
  shutdown(lifeline_.get(), SHUT_WR);
  wait();
}

int GuardedProcess::wait() {
  if (status_) return *status_;
  kill(guardian_, SIGCONT);
  status_ = receive_number(lifeline_.get());
  if (!status_) {
    // The guardian was killed, and the process with it. What that started is still in their group.
    kill(-guardian_, SIGKILL);
    status_ = W_EXITCODE(0, SIGKILL);
  }
  TEMP_FAILURE_RETRY(waitpid(guardian_, nullptr, 0));
  return *status_;
}

std::optional<int> GuardedProcess::wait_for(std::chrono::milliseconds limit) {
  pollfd ended{lifeline_.get(), POLLIN, 0};
  if (poll(&ended, 1, static_cast<int>(limit.count())) <= 0) return std::nullopt;
  return wait();
}

}  // namespace derail::detail

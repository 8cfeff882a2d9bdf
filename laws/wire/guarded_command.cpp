#include <derail/laws/wire/internal/guarded_command.hpp>

#include <dirent.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <fstream>
#include <system_error>

namespace derail::laws::wire {
namespace {

constexpr int cannot_start = 126;  // As a shell reports it.

using Streams = std::array<int, 3>;

int checked(int result) {
  if (result < 0) throw std::system_error(errno, std::generic_category(), "starting a program");
  return result;
}

struct Pipe {
  Pipe() {
    std::array<int, 2> ends{};
    checked(pipe2(ends.data(), O_CLOEXEC));
    reader = Descriptor(ends[0]);
    writer = Descriptor(ends[1]);
  }

  Descriptor reader;
  Descriptor writer;
};

Descriptor non_blocking(Descriptor descriptor) {
  checked(fcntl(descriptor.number(), F_SETFL, O_NONBLOCK));
  return descriptor;
}

[[noreturn]] void become_shell(const std::string& command, const Streams& streams) {
  setpgid(0, 0);
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  for (int target = 0; target < 3; ++target) {
    dup2(streams[target], target);
    fcntl(target, F_SETFD, 0);
  }
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  signal(SIGPIPE, SIG_DFL);
  execl("/bin/sh", "sh", "-c", command.c_str(), nullptr);
  _exit(cannot_start);
}

pid_t parent_of(pid_t process) {
  std::ifstream status("/proc/" + std::to_string(process) + "/status");
  for (std::string line; std::getline(status, line);) {
    if (line.starts_with("PPid:")) return std::stoi(line.substr(5));
  }
  return 0;
}

// Only a parent can reap a process, so the id of one of our own children cannot be reused under us.
bool kill_own_children() {
  DIR* const processes = opendir("/proc");
  if (processes == nullptr) return false;
  while (const dirent* entry = readdir(processes)) {
    const auto process = static_cast<pid_t>(std::strtol(entry->d_name, nullptr, 10));
    if (process > 0 && parent_of(process) == getpid()) kill(process, SIGKILL);
  }
  closedir(processes);
  return true;
}

// Descendants that left the shell's process group fall to the guardian as their parents die.
void end_descendants(pid_t shell) {
  kill(-shell, SIGKILL);
  while (true) {
    const pid_t reaped = waitpid(-1, nullptr, WNOHANG);
    if (reaped > 0) continue;
    if (reaped < 0 || !kill_own_children()) return;
    waitpid(-1, nullptr, 0);
  }
}

// The shell's status, or nothing if the lifeline is cut or the guardian is told to stop first.
std::optional<int> watch(pid_t shell, int lifeline) {
  sigset_t wanted;
  sigemptyset(&wanted);
  for (const int number : {SIGCHLD, SIGHUP, SIGINT, SIGTERM}) sigaddset(&wanted, number);
  const int signals = signalfd(-1, &wanted, 0);
  while (true) {
    std::array<pollfd, 2> watched = {{{lifeline, POLLIN, 0}, {signals, POLLIN, 0}}};
    if (poll(watched.data(), watched.size(), -1) < 0) continue;
    signalfd_siginfo received{};
    if (watched[0].revents != 0 || read(signals, &received, sizeof received) < 0 ||
        received.ssi_signo != SIGCHLD) {
      return std::nullopt;
    }
    int status = 0;
    for (pid_t reaped = 0; (reaped = waitpid(-1, &status, WNOHANG)) > 0;) {
      if (reaped == shell) return status;
    }
  }
}

[[noreturn]] void become_guardian(const std::string& command, const Streams& streams,
                                  int lifeline) {
  // In a session of its own, it outlives a signal sent to derail's whole process group.
  setsid();
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  sigset_t all;
  sigfillset(&all);
  sigprocmask(SIG_SETMASK, &all, nullptr);
  signal(SIGCHLD, SIG_DFL);
  const pid_t shell = fork();
  if (shell < 0) _exit(cannot_start);
  if (shell == 0) become_shell(command, streams);
  setpgid(shell, shell);

  // Any other end held here would keep a pipe, or another guardian's lifeline, from closing.
  dup2(lifeline, STDIN_FILENO);
  closefrom(STDERR_FILENO + 1);
  const std::optional<int> status = watch(shell, STDIN_FILENO);
  end_descendants(shell);
  if (status) send(STDIN_FILENO, &*status, sizeof *status, MSG_NOSIGNAL);
  _exit(0);
}

}  // namespace

GuardedCommand::GuardedCommand(const std::string& command) {
  Pipe input;
  Pipe output;
  Pipe errors;
  const Streams streams = {input.reader.number(), output.writer.number(), errors.writer.number()};
  input_ = non_blocking(std::move(input.writer));
  input_reader_ = std::move(input.reader);
  output_ = non_blocking(std::move(output.reader));
  errors_ = non_blocking(std::move(errors.reader));

  std::array<int, 2> ends{};
  checked(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()));
  lifeline_ = Descriptor(ends[0]);
  const Descriptor far_end(ends[1]);
  guardian_ = checked(fork());
  if (guardian_ == 0) become_guardian(command, streams, far_end.number());
}

GuardedCommand::~GuardedCommand() {
  shutdown(lifeline_.number(), SHUT_RDWR);
  while (waitpid(guardian_, nullptr, 0) < 0 && errno == EINTR) {
  }
}

std::optional<int> GuardedCommand::wait(std::chrono::milliseconds limit) {
  pollfd lifeline = {lifeline_.number(), POLLIN, 0};
  int status = 0;
  if (poll(&lifeline, 1, static_cast<int>(limit.count())) <= 0 ||
      read(lifeline.fd, &status, sizeof status) != sizeof status) {
    return std::nullopt;
  }
  return status;
}

}  // namespace derail::laws::wire

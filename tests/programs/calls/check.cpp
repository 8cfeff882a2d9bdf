#include "check.hpp"

#include <fcntl.h>
#include <sys/time.h>
#include <sys/wait.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstring>

namespace calls {

void show(int line, const char* expression, long value) {
  show(line, expression, value == -1 ? error_name(errno) : std::to_string(value));
}

void show(int line, const char* expression, const std::string& value) {
  printf("%d: %.70s -> %s\n", line, expression, value.c_str());
}

std::string error_name(int error) {
  const char* name = strerrorname_np(error);
  return name != nullptr ? name : std::to_string(error);
}

char* unmapped() {
  // It is volatile so that the compiler does not warn of its use.
  static volatile size_t address = 64;
  return reinterpret_cast<char*>(address);  // NOLINT(performance-no-int-to-ptr)
}

ssize_t put(int fd, const std::string& text) { return write(fd, text.data(), text.size()); }

std::string take(int fd, size_t most) {
  std::string bytes(most, '\0');
  return quoted(bytes.data(), read(fd, bytes.data(), most));
}

std::string quoted(const char* bytes, ssize_t count) {
  if (count < 0) return error_name(errno);
  std::string text(bytes, count);
  std::ranges::replace_if(text, [](char letter) { return letter < ' '; }, '.');
  return '"' + text + '"';
}

long drain(int fd, long count) {
  char bytes[16384];
  long total = 0;
  while (total < count) {
    const ssize_t got = read(fd, bytes, std::min<long>(sizeof bytes, count - total));
    if (got <= 0) break;
    total += got;
  }
  return total;
}

long fill(int fd) {
  const std::string page(4096, 'x');
  long total = 0;
  for (ssize_t went = put(fd, page); went > 0; went = put(fd, page)) total += went;
  return total;
}

void set_nonblocking(int fd) { fcntl(fd, F_SETFL, fcntl(fd, F_GETFL) | O_NONBLOCK); }

int file_with(const char* path, const std::string& text) {
  const int fd = open(path, O_RDWR | O_CREAT | O_TRUNC, 0644);
  pwrite(fd, text.data(), text.size(), 0);
  return fd;
}

std::string contents(const char* path) {
  const int fd = open(path, O_RDONLY);
  if (fd < 0) return error_name(errno);
  std::string text = take(fd);
  close(fd);
  return text;
}

std::string events(int fd) {
  pollfd watched{fd, POLLIN | POLLOUT | POLLPRI | POLLRDHUP, 0};
  if (poll(&watched, 1, 0) < 0) return error_name(errno);
  const std::pair<int, const char*> names[] = {
      {POLLIN, "IN "},   {POLLOUT, "OUT "}, {POLLPRI, "PRI "},  {POLLRDHUP, "RDHUP "},
      {POLLHUP, "HUP "}, {POLLERR, "ERR "}, {POLLNVAL, "NVAL "}};
  std::string text;
  for (const auto& [event, name] : names) {
    if ((watched.revents & event) != 0) text += name;
  }
  return "[ " + text + "]";
}

std::string events_after(int fd, short wanted) {
  pollfd watched{fd, wanted, 0};
  poll(&watched, 1, 5000);
  return events(fd);
}

void nap(long milliseconds) {
  const timespec end = after(CLOCK_MONOTONIC, milliseconds);
  while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &end, nullptr) == EINTR) continue;
}

timespec after(clockid_t clock, long milliseconds) {
  timespec now{};
  clock_gettime(clock, &now);
  const long nanoseconds = now.tv_nsec + milliseconds * 1'000'000;
  return {now.tv_sec + nanoseconds / 1'000'000'000, nanoseconds % 1'000'000'000};
}

long milliseconds_since(const timespec& start, clockid_t clock) {
  const timespec now = after(clock, 0);
  return ((now.tv_sec - start.tv_sec) * 1'000'000'000 + now.tv_nsec - start.tv_nsec) / 1'000'000;
}

pid_t in_child(const std::function<void()>& body) {
  const pid_t child = fork();
  if (child != 0) return child;
  body();
  _exit(0);
}

std::string outcome(pid_t child, int options) {
  int status = 0;
  const pid_t found = waitpid(child, &status, options);
  if (found < 0) return error_name(errno);
  if (found == 0) return "running";
  if (WIFEXITED(status)) return "exit " + std::to_string(WEXITSTATUS(status));
  if (WIFSIGNALED(status)) return std::string("killed by ") + sigabbrev_np(WTERMSIG(status));
  if (WIFSTOPPED(status)) return std::string("stopped by ") + sigabbrev_np(WSTOPSIG(status));
  return "continued";
}

volatile sig_atomic_t signals_counted = 0;
siginfo_t last_signal;

void count_signal(int signal, int flags) {
  struct sigaction action = {};
  action.sa_flags = flags | SA_SIGINFO;
  action.sa_sigaction = [](int, siginfo_t* about, void*) {
    last_signal = *about;
    signals_counted = signals_counted + 1;
  };
  sigaction(signal, &action, nullptr);
}

sigset_t set_of(int signal) {
  sigset_t set;
  sigemptyset(&set);
  sigaddset(&set, signal);
  return set;
}

void block(int signal, int how) {
  const sigset_t set = set_of(signal);
  pthread_sigmask(how, &set, nullptr);
}

Interruptions::Interruptions(int flags) {
  count_signal(SIGALRM, flags);
  const itimerval often{{0, 3000}, {0, 3000}};
  setitimer(ITIMER_REAL, &often, nullptr);
}

Interruptions::~Interruptions() {
  const itimerval never{};
  setitimer(ITIMER_REAL, &never, nullptr);
}

Pipe::Pipe(int flags) {
  int ends[2] = {-1, -1};
  pipe2(ends, flags);
  reader = ends[0];
  writer = ends[1];
}

}  // namespace calls

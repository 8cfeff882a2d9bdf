// What the checks of system calls share. A check asserts nothing itself. It prints what its calls
// give, and `differential_test.py` compares that between Linux and derail. So it must print
// nothing that depends on the machine, on ids, or on which of two threads is faster.

#pragma once

#include <poll.h>
#include <sys/types.h>
#include <unistd.h>

#include <csignal>
#include <ctime>
#include <functional>
#include <string>

/// Defines a check. It runs in a process of its own, in an empty folder.
#define CHECK(family, name)                                                                       \
  static void family##_##name();                                                                  \
  static const bool family##_##name##_listed = calls::add_check(#family, #name, family##_##name); \
  static void family##_##name()

/// Prints an expression and its value. For -1 it prints the name of `errno`.
#define SHOW(...) calls::show(__LINE__, #__VA_ARGS__, (__VA_ARGS__))

namespace calls {

bool add_check(const char* family, const char* name, void (*body)());
void show(int line, const char* expression, long value);
void show(int line, const char* expression, const std::string& value);

/// The name of an error number, for the functions that return one.
std::string error_name(int error);

/// The path of this program. Given `--report` first, it describes its process and exits.
const char* own_path();
int report_process(char** arguments);

/// A number that is never an open descriptor, and an address that is never mapped.
constexpr int not_open = 987;
char* unmapped();

/// One `write`.
ssize_t put(int fd, const std::string& text);
/// One `read`. It gives the bytes in quotes, or the name of the error.
std::string take(int fd, size_t most = 64);
/// The result of a call that read `count` bytes into `bytes`, in the same form.
std::string quoted(const char* bytes, ssize_t count);
/// Reads until `count` bytes, the end or an error, and gives how many came.
long drain(int fd, long count);
/// Writes to a descriptor that does not block until it fails, and gives how many bytes went.
long fill(int fd);
void set_nonblocking(int fd);

/// Creates a file with this text, and gives a descriptor that reads and writes it from the start.
int file_with(const char* path, const std::string& text);
std::string contents(const char* path);

/// The names of what `poll` says of a descriptor at once.
std::string events(int fd);
/// Waits for one of `wanted`, an error or a hang-up, and then gives `events`.
std::string events_after(int fd, short wanted);

void nap(long milliseconds = 10);
timespec after(clockid_t clock, long milliseconds);
long milliseconds_since(const timespec& start, clockid_t clock = CLOCK_MONOTONIC);

/// Runs `body` in a new process, which then exits with 0.
pid_t in_child(const std::function<void()>& body);
/// Waits for a child, and says how it ended or stopped.
std::string outcome(pid_t child, int options = 0);

/// How often the handler of `count_signal` has run, and what it was last told.
extern volatile sig_atomic_t signals_counted;
extern siginfo_t last_signal;
void count_signal(int signal, int flags = 0);
sigset_t set_of(int signal);
void block(int signal, int how = SIG_BLOCK);

/// While it lives, SIGALRM is handled every few milliseconds.
class Interruptions {
 public:
  explicit Interruptions(int flags = 0);
  Interruptions(const Interruptions&) = delete;
  Interruptions& operator=(const Interruptions&) = delete;
  ~Interruptions();
};

struct Pipe {
  explicit Pipe(int flags = 0);
  int reader;
  int writer;
};

}  // namespace calls

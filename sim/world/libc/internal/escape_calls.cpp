// A call that would act on the real machine fails the run instead.

#include <derail/sim/world/libc/internal/calls.hpp>
#include <derail/sim/world/libc/internal/counter_trap.hpp>

#include <fcntl.h>
#include <fmt/format.h>
#include <netdb.h>
#include <sched.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <cstdarg>
#include <cstring>
#include <vector>

namespace derail::detail {

void link_escape_calls() {}

namespace {

struct Advice {
  std::string_view enumerator, instead;
};

constexpr std::array advice{Advice{"thread", "a task from Node::spawn"},
                            Advice{"process", "another node"}, Advice{"socket", "a message"},
                            Advice{"file_write", "a write to the node's Disk"}};

Violation escaped(Escape escape, const LibcCall& call, const char* subject) {
  const auto& [enumerator, instead] = advice[place(escape)];
  const std::string name = plain_name(call);
  return {name, fmt::format("{}, or world.allow(Escape::{})", instead, enumerator),
          fmt::format("a real call of {}{}", name,
                      subject != nullptr ? fmt::format(" for {:.200}", subject) : "")};
}

// Every start of a thread or a process asks this first.
bool is_forbidden(Escape escape) {
  if (escape == Escape::thread || escape == Escape::process) lift_counter_trap();
  return Libc::of_node() != nullptr && !Libc::of_node()->allows(escape);
}

bool is_log(const struct stat& file) {
  return std::ranges::any_of(std::array{STDOUT_FILENO, STDERR_FILENO}, [&](int stream) {
    struct stat log{};
    return fstat(stream, &log) == 0 && log.st_dev == file.st_dev && log.st_ino == file.st_ino;
  });
}

bool refuses_stream(std::FILE* stream, const LibcCall& call) {
  return Libc::of_node() != nullptr && refuses_write(stream->_fileno, call);
}

bool refuses_fopen(const char* path, const char* mode, const LibcCall& call) {
  const bool writes = *mode != 'r' || std::strchr(mode, '+') != nullptr;
  return refuses_open(path, writes ? O_WRONLY : O_RDONLY, call);
}

}  // namespace

bool refuses(Escape escape, const LibcCall& call, const char* subject) {
  if (!is_forbidden(escape)) return false;
  Libc::of_node()->fail(no_escape_law, [&] { return escaped(escape, call, subject); }, call);
  errno = EPERM;
  return true;
}

bool refuses_open(const char* path, int flags, const LibcCall& call) {
  if ((flags & (O_ACCMODE | O_CREAT | O_TRUNC)) == O_RDONLY) return false;
  if (!is_forbidden(Escape::file_write) || path == nullptr) return false;
  for (const std::string_view harmless : {"/dev/null", "/dev/stdout", "/dev/stderr", "/dev/tty"}) {
    if (path == harmless) return false;
  }
  return refuses(Escape::file_write, call, path);
}

// The descriptor was opened outside the node. A pipe or a terminal keeps nothing for a later run.
bool refuses_write(int descriptor, const LibcCall& call) {
  if (descriptor <= STDERR_FILENO || Libc::of_node() == nullptr) return false;
  struct stat file{};
  if (fstat(descriptor, &file) != 0 || is_log(file)) return false;
  if (S_ISSOCK(file.st_mode)) return refuses(Escape::socket, call);
  if (S_ISFIFO(file.st_mode) || S_ISCHR(file.st_mode) || (file.st_mode & S_IFMT) == 0) return false;
  if (!is_forbidden(Escape::file_write)) return false;
  std::array<char, 256> path{};
  const bool named = readlink(fmt::format("/proc/self/fd/{}", descriptor).c_str(), path.data(),
                              path.size() - 1) > 0;
  return refuses(Escape::file_write, call, named ? path.data() : nullptr);
}

// All nodes share the descriptors of one process, so this can never be allowed. A loop over all
// numbers shows itself at one that is not open, also in a process that has none to protect.
bool refuses_close(int first, int last, const LibcCall& call) {
  if (Libc::of_node() == nullptr || (first == last && first <= STDIN_FILENO)) return false;
  const bool may_be_its_own = first == last && first > STDERR_FILENO &&
                              !Libc::is_protected(first) && fcntl(first, F_GETFD) >= 0;
  if (may_be_its_own) return false;
  const auto violation = [&] {
    return Violation{"closed descriptors", "a node to close only the descriptors that it opened",
                     fmt::format("a call of {} for one that is not its own", plain_name(call))};
  };
  Libc::of_node()->fail(no_escape_law, violation, call);
  errno = EPERM;
  return true;
}

Word after_fork(Word result) {
  if (result == 0 && Libc::of_node() != nullptr) Libc::leave_for_good();
  return result;
}

// Most of these calls are only checked and passed on, for which their types do not matter: none has
// more than six arguments, and each is a number or a pointer. `refused` can use them as a to f.
#define DERAIL_GUARD(name, failure, refused)                                     \
  DERAIL_INTERPOSE(Word, name, Word a, Word b, Word c, Word d, Word e, Word f) { \
    const LibcCall call = DERAIL_THIS_CALL;                                      \
    return (refused) ? (failure) : real_##name(a, b, c, d, e, f);                \
  }
// This is for a call that has a second name in programs with 64-bit file offsets.
#define DERAIL_GUARD_64(name, failure, refused) \
  DERAIL_GUARD(name, failure, refused) DERAIL_GUARD(name##64, failure, refused)

#define DERAIL_CHANGES(path) refuses(Escape::file_write, call, text_at(path))
#define DERAIL_OPENS(path, flags) refuses_open(text_at(path), static_cast<int>(flags), call)
#define DERAIL_WRITES(descriptor) refuses_write(static_cast<int>(descriptor), call)
#define DERAIL_PRINTS(stream) refuses_stream(reinterpret_cast<std::FILE*>(stream), call)
#define DERAIL_RUNS(program) refuses(Escape::process, call, text_at(program))

// NOLINTBEGIN(performance-no-int-to-ptr): see DERAIL_GUARD

// Threads.

DERAIL_GUARD(pthread_create, EPERM, refuses(Escape::thread, call))
DERAIL_GUARD(thrd_create, EPERM, refuses(Escape::thread, call))

// Processes.

// The node is not stopped, but told that the fork failed, so that a crash which follows is seen
// too.
DERAIL_INTERPOSE(pid_t, fork) {
  if (!is_forbidden(Escape::process)) return static_cast<pid_t>(after_fork(real_fork()));
  const LibcCall call = DERAIL_THIS_CALL;
  const std::string refusal = Libc::of_node()->record(
      no_escape_law, [&] { return escaped(Escape::process, call, nullptr); }, call);
  if (!refusal.empty()) dprintf(STDERR_FILENO, "derail refused %s\n", refusal.c_str());
  return failed_with(EPERM);
}

// The child of a vfork must not return from the function that made it, as it would from this one.
DERAIL_INTERPOSE(pid_t, vfork) {
  if (refuses(Escape::process, DERAIL_THIS_CALL)) return -1;
  return static_cast<pid_t>(after_fork(real_fork()));
}

DERAIL_INTERPOSE(int, clone, Word a, Word b, Word c, Word d, Word e, Word f, Word g) {
  if (refuses((c & CLONE_THREAD) != 0 ? Escape::thread : Escape::process, DERAIL_THIS_CALL))
    return -1;
  return real_clone(a, b, c, d, e, f, g);
}

DERAIL_GUARD(daemon, -1, refuses(Escape::process, call))
DERAIL_GUARD(forkpty, -1, refuses(Escape::process, call))
DERAIL_GUARD(system, -1, DERAIL_RUNS(a))
DERAIL_GUARD(popen, 0, DERAIL_RUNS(a))
DERAIL_GUARD(posix_spawn, EPERM, DERAIL_RUNS(b))
DERAIL_GUARD(posix_spawnp, EPERM, DERAIL_RUNS(b))
DERAIL_GUARD(execv, -1, DERAIL_RUNS(a))
DERAIL_GUARD(execve, -1, DERAIL_RUNS(a))
DERAIL_GUARD(execvp, -1, DERAIL_RUNS(a))
DERAIL_GUARD(execvpe, -1, DERAIL_RUNS(a))
DERAIL_GUARD(fexecve, -1, refuses(Escape::process, call))
DERAIL_GUARD(kill, -1,
             Libc::of_node() != nullptr && static_cast<pid_t>(a) != getpid() &&
                 static_cast<int>(b) != 0 && refuses(Escape::process, call))
DERAIL_GUARD(killpg, -1, refuses(Escape::process, call))

// These take a list of any length, so they pass it on as an array. `more` follows its end.
#define DERAIL_EXEC_LIST(name, array_name, more)                                          \
  DERAIL_INTERPOSE(int, name, Word program, Word first, ...) {                            \
    if (refuses(Escape::process, DERAIL_THIS_CALL, text_at(program))) return -1;          \
    std::vector<Word> words{first};                                                       \
    va_list rest;                                                                         \
    va_start(rest, first);                                                                \
    while (words.back() != 0) words.push_back(va_arg(rest, Word));                        \
    const Word last = (more) ? va_arg(rest, Word) : 0;                                    \
    va_end(rest);                                                                         \
    return static_cast<int>(                                                              \
        real_##array_name(program, reinterpret_cast<Word>(words.data()), last, 0, 0, 0)); \
  }

DERAIL_EXEC_LIST(execl, execv, false)
DERAIL_EXEC_LIST(execlp, execvp, false)
DERAIL_EXEC_LIST(execle, execve, true)

// Sockets.

DERAIL_GUARD(socket, -1, refuses(Escape::socket, call))
DERAIL_GUARD(socketpair, -1, refuses(Escape::socket, call))
DERAIL_GUARD(bind, -1, refuses(Escape::socket, call))
DERAIL_GUARD(connect, -1, refuses(Escape::socket, call))
DERAIL_GUARD(accept, -1, refuses(Escape::socket, call))
DERAIL_GUARD(accept4, -1, refuses(Escape::socket, call))
DERAIL_GUARD(send, -1, DERAIL_WRITES(a))
DERAIL_GUARD(sendto, -1, DERAIL_WRITES(a))
DERAIL_GUARD(sendmsg, -1, DERAIL_WRITES(a))
DERAIL_GUARD(sendmmsg, -1, DERAIL_WRITES(a))
DERAIL_GUARD(recv, -1, refuses(Escape::socket, call))
DERAIL_GUARD(recvfrom, -1, refuses(Escape::socket, call))
DERAIL_GUARD(recvmsg, -1, refuses(Escape::socket, call))
DERAIL_GUARD(getaddrinfo, EAI_SYSTEM, refuses(Escape::socket, call, text_at(a)))
DERAIL_GUARD(gethostbyname, 0, refuses(Escape::socket, call, text_at(a)))

// Files, by their names.

DERAIL_GUARD_64(open, -1, DERAIL_OPENS(a, b))
DERAIL_GUARD_64(openat, -1, DERAIL_OPENS(b, c))
DERAIL_GUARD(__open_2, -1, DERAIL_OPENS(a, b))
DERAIL_GUARD(__open64_2, -1, DERAIL_OPENS(a, b))
DERAIL_GUARD(__openat_2, -1, DERAIL_OPENS(b, c))
DERAIL_GUARD(__openat64_2, -1, DERAIL_OPENS(b, c))
DERAIL_GUARD(shm_open, -1, DERAIL_OPENS(a, b))
DERAIL_GUARD_64(creat, -1, DERAIL_OPENS(a, O_WRONLY))
DERAIL_GUARD_64(freopen, 0, refuses_fopen(text_at(a), text_at(b), call))
DERAIL_GUARD_64(tmpfile, 0, refuses(Escape::file_write, call))
DERAIL_GUARD_64(mkstemp, -1, DERAIL_CHANGES(a))
DERAIL_GUARD_64(mkstemps, -1, DERAIL_CHANGES(a))
DERAIL_GUARD_64(mkostemp, -1, DERAIL_CHANGES(a))
DERAIL_GUARD_64(mkostemps, -1, DERAIL_CHANGES(a))
DERAIL_GUARD_64(truncate, -1, DERAIL_CHANGES(a))
DERAIL_GUARD(mkdtemp, 0, DERAIL_CHANGES(a))
DERAIL_GUARD(mkdir, -1, DERAIL_CHANGES(a))
DERAIL_GUARD(mkdirat, -1, DERAIL_CHANGES(b))
DERAIL_GUARD(mkfifo, -1, DERAIL_CHANGES(a))
DERAIL_GUARD(mknod, -1, DERAIL_CHANGES(a))
DERAIL_GUARD(rmdir, -1, DERAIL_CHANGES(a))
DERAIL_GUARD(remove, -1, DERAIL_CHANGES(a))
DERAIL_GUARD(unlink, -1, DERAIL_CHANGES(a))
DERAIL_GUARD(unlinkat, -1, DERAIL_CHANGES(b))
DERAIL_GUARD(rename, -1, DERAIL_CHANGES(a))
DERAIL_GUARD(renameat, -1, DERAIL_CHANGES(b))
DERAIL_GUARD(renameat2, -1, DERAIL_CHANGES(b))
DERAIL_GUARD(link, -1, DERAIL_CHANGES(b))
DERAIL_GUARD(linkat, -1, DERAIL_CHANGES(d))
DERAIL_GUARD(symlink, -1, DERAIL_CHANGES(b))
DERAIL_GUARD(symlinkat, -1, DERAIL_CHANGES(c))
DERAIL_GUARD(chmod, -1, DERAIL_CHANGES(a))
DERAIL_GUARD(fchmodat, -1, DERAIL_CHANGES(b))
DERAIL_GUARD(chown, -1, DERAIL_CHANGES(a))
DERAIL_GUARD(lchown, -1, DERAIL_CHANGES(a))
DERAIL_GUARD(fchownat, -1, DERAIL_CHANGES(b))
DERAIL_GUARD(utime, -1, DERAIL_CHANGES(a))
DERAIL_GUARD(utimes, -1, DERAIL_CHANGES(a))
DERAIL_GUARD(utimensat, -1, DERAIL_CHANGES(b))
DERAIL_GUARD(setxattr, -1, DERAIL_CHANGES(a))

#define DERAIL_FOPEN(name)                                                 \
  DERAIL_INTERPOSE(std::FILE*, name, const char* path, const char* mode) { \
    if (refuses_fopen(path, mode, DERAIL_THIS_CALL)) return nullptr;       \
    return with_simulated_entropy(real_##name(path, mode));                \
  }

DERAIL_FOPEN(fopen)
DERAIL_FOPEN(fopen64)

// Files that are already open.

DERAIL_GUARD(write, -1, DERAIL_WRITES(a))
DERAIL_GUARD(writev, -1, DERAIL_WRITES(a))
DERAIL_GUARD_64(pwrite, -1, DERAIL_WRITES(a))
DERAIL_GUARD_64(pwritev, -1, DERAIL_WRITES(a))
DERAIL_GUARD_64(ftruncate, -1, DERAIL_WRITES(a))
DERAIL_GUARD_64(fallocate, -1, DERAIL_WRITES(a))
DERAIL_GUARD_64(posix_fallocate, EPERM, DERAIL_WRITES(a))
DERAIL_GUARD_64(sendfile, -1, DERAIL_WRITES(a))
DERAIL_GUARD(copy_file_range, -1, DERAIL_WRITES(c))
DERAIL_GUARD(fsync, -1, DERAIL_WRITES(a))
DERAIL_GUARD(fdatasync, -1, DERAIL_WRITES(a))
DERAIL_GUARD(fchmod, -1, DERAIL_WRITES(a))
DERAIL_GUARD(fwrite, 0, DERAIL_PRINTS(d))
DERAIL_GUARD(fwrite_unlocked, 0, DERAIL_PRINTS(d))
DERAIL_GUARD(fputs, EOF, DERAIL_PRINTS(b))
DERAIL_GUARD(fputc, EOF, DERAIL_PRINTS(b))
DERAIL_GUARD(putc, EOF, DERAIL_PRINTS(b))

DERAIL_INTERPOSE(int, vfprintf, std::FILE* stream, const char* format, va_list values) {
  return refuses_stream(stream, DERAIL_THIS_CALL) ? -1 : real_vfprintf(stream, format, values);
}

DERAIL_INTERPOSE(int, __vfprintf_chk, std::FILE* stream, int checks, const char* format,
                 va_list values) {
  if (refuses_stream(stream, DERAIL_THIS_CALL)) return -1;
  return real___vfprintf_chk(stream, checks, format, values);
}

#define DERAIL_PRINT_LIST(print, ...)                      \
  if (refuses_stream(stream, DERAIL_THIS_CALL)) return -1; \
  va_list values;                                          \
  va_start(values, format);                                \
  const int size = print(__VA_ARGS__, values);             \
  va_end(values);                                          \
  return size

DERAIL_INTERPOSE(int, fprintf, std::FILE* stream, const char* format, ...) {
  DERAIL_PRINT_LIST(real_vfprintf, stream, format);
}

DERAIL_INTERPOSE(int, __fprintf_chk, std::FILE* stream, int checks, const char* format, ...) {
  DERAIL_PRINT_LIST(real___vfprintf_chk, stream, checks, format);
}

// Descriptors that are not the node's.

DERAIL_GUARD(close, -1, refuses_close(static_cast<int>(a), static_cast<int>(a), call))
DERAIL_GUARD(close_range, -1, refuses_close(static_cast<int>(a), static_cast<int>(b), call))
DERAIL_GUARD(closefrom, -1, refuses_close(static_cast<int>(a), INT_MAX, call))

// NOLINTEND(performance-no-int-to-ptr)

}  // namespace derail::detail

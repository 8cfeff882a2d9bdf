#include "check.hpp"

#include <fcntl.h>
#include <sys/file.h>

namespace calls {
namespace {

int lock_range(int fd, int command, short type, off_t start = 0, off_t length = 0) {
  struct flock range = {type, SEEK_SET, start, length, 0};
  return fcntl(fd, command, &range);
}

/// The lock that keeps another process from writing a range.
std::string obstacle(int fd, off_t start = 0, off_t length = 0) {
  const Pipe answer;
  outcome(in_child([&] {
    struct flock range = {F_WRLCK, SEEK_SET, start, length, 0};
    fcntl(fd, F_GETLK, &range);
    put(answer.writer, range.l_type == F_UNLCK
                           ? "none"
                           : (range.l_type == F_RDLCK ? "read " : "write ") +
                                 std::to_string(range.l_start) + "+" + std::to_string(range.l_len) +
                                 (range.l_pid == getppid() ? " of the parent" : ""));
  }));
  return take(answer.reader);
}

}  // namespace

CHECK(locks, flock_belongs_to_a_description) {
  const int first = file_with("a", ""), second = open("a", O_RDONLY);
  SHOW(flock(first, 0));
  SHOW(flock(not_open, LOCK_SH));
  SHOW(flock(first, LOCK_SH));
  SHOW(flock(second, LOCK_SH | LOCK_NB));
  SHOW(flock(second, LOCK_EX | LOCK_NB));
  SHOW(flock(second, LOCK_UN));
  SHOW(flock(first, LOCK_EX | LOCK_NB));
  SHOW(obstacle(first));
  const int copy = dup(first);
  close(first);
  SHOW(flock(second, LOCK_SH | LOCK_NB));
  {
    const Interruptions interruptions;
    SHOW(flock(second, LOCK_SH));
  }
  const pid_t holder = in_child([] { nap(); });
  close(copy);
  SHOW(flock(second, LOCK_EX));
  SHOW(outcome(holder));
  SHOW(flock(open(".", O_RDONLY), LOCK_EX | LOCK_NB));
  SHOW(flock(open(".", O_RDONLY), LOCK_EX | LOCK_NB));
}

CHECK(locks, ranges_split_and_merge) {
  const int file = file_with("a", "");
  SHOW(lock_range(file, F_SETLK, F_WRLCK, 10, 10));
  SHOW(lock_range(file, F_SETLK, F_WRLCK, 20, 10));
  SHOW(obstacle(file));
  SHOW(obstacle(file, 0, 10));
  SHOW(lock_range(file, F_SETLK, F_RDLCK, 15, 5));
  SHOW(obstacle(file, 14, 1));
  SHOW(obstacle(file, 15, 1));
  SHOW(lock_range(file, F_SETLK, F_UNLCK, 0, 25));
  SHOW(obstacle(file));
  SHOW(lock_range(file, F_SETLK, F_RDLCK, 100, 0));
  SHOW(obstacle(file, 5000, 1));
  SHOW(lock_range(file, F_SETLK, F_WRLCK, 60, -10));
  SHOW(obstacle(file, 55, 1));
  outcome(in_child([&] {
    SHOW(lock_range(file, F_SETLK, F_RDLCK, 200, 1));
    SHOW(lock_range(file, F_SETLK, F_WRLCK, 200, 1));
    SHOW(lock_range(file, F_SETLK, F_RDLCK, 29, 1));
  }));
}

CHECK(locks, ranges_belong_to_a_process) {
  const int file = file_with("a", ""), reader = open("a", O_RDONLY);
  SHOW(lock_range(reader, F_SETLK, F_WRLCK));
  SHOW(lock_range(file, F_SETLK, F_WRLCK, -1));
  SHOW(lock_range(file, F_SETLK, 9));
  SHOW(lock_range(file, F_SETLK, F_WRLCK));
  SHOW(lock_range(reader, F_SETLK, F_RDLCK));
  SHOW(obstacle(file));
  close(reader);
  SHOW(obstacle(file));

  const Pipe locked;
  const pid_t holder = in_child([&] {
    lock_range(file, F_SETLK, F_WRLCK);
    put(locked.writer, "x");
    pause();
  });
  take(locked.reader);
  SHOW(lockf(file, F_TLOCK, 0));
  kill(holder, SIGKILL);
  SHOW(lock_range(file, F_SETLKW, F_WRLCK));
  SHOW(outcome(holder));
}

CHECK(locks, ranges_of_a_description) {
  const int first = file_with("a", ""), second = open("a", O_RDWR);
  SHOW(lock_range(first, F_OFD_SETLK, F_WRLCK, 0, 10));
  SHOW(lock_range(second, F_OFD_SETLK, F_RDLCK, 9, 10));
  SHOW(lock_range(first, F_SETLK, F_RDLCK));
  close(dup(first));
  SHOW(obstacle(second));
  close(first);
  SHOW(lock_range(second, F_OFD_SETLKW, F_WRLCK));
}

}  // namespace calls

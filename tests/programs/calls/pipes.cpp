#include "check.hpp"

#include <fcntl.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/uio.h>

#include <thread>

namespace calls {

CHECK(pipes, bytes_and_ends) {
  const Pipe pipe;
  SHOW(pipe.reader);
  SHOW(pipe.writer);
  SHOW(events(pipe.reader) + events(pipe.writer));
  SHOW(take(pipe.reader, 0));
  SHOW(put(pipe.writer, ""));
  SHOW(put(pipe.writer, "abc") + put(pipe.writer, "def"));
  int waiting = 0;
  SHOW(ioctl(pipe.reader, FIONREAD, &waiting));
  SHOW(waiting);
  SHOW(take(pipe.reader, 4));
  const int copy = dup(pipe.writer);
  close(pipe.writer);
  SHOW(events(pipe.reader));
  close(copy);
  SHOW(events(pipe.reader));
  SHOW(take(pipe.reader));
  SHOW(events(pipe.reader));
  SHOW(take(pipe.reader));
}

CHECK(pipes, errors) {
  int ends[2];
  SHOW(pipe2(ends, O_APPEND));
  SHOW(pipe(reinterpret_cast<int*>(unmapped())));
  const Pipe pipe;
  SHOW(pipe.reader);
  SHOW(put(pipe.reader, "x"));
  SHOW(take(pipe.writer));
  SHOW(take(not_open));
  SHOW(lseek(pipe.reader, 0, SEEK_SET));
  SHOW(pwrite(pipe.writer, "x", 1, 0));
  SHOW(fsync(pipe.writer));
  SHOW(ftruncate(pipe.writer, 0));
  SHOW(write(pipe.writer, unmapped(), 1));
  winsize size{};
  SHOW(ioctl(pipe.reader, TIOCGWINSZ, &size));
  struct stat about = {};
  SHOW(fstat(pipe.reader, &about) == 0 && S_ISFIFO(about.st_mode));
}

CHECK(pipes, with_no_reader) {
  const Pipe pipe;
  close(pipe.reader);
  SHOW(events(pipe.writer));
  SHOW(outcome(in_child([&] { put(pipe.writer, "x"); })));
  count_signal(SIGPIPE);
  SHOW(put(pipe.writer, "x"));
  SHOW(signals_counted);
}

CHECK(pipes, capacity) {
  const Pipe pipe(O_NONBLOCK);
  SHOW(take(pipe.reader));
  SHOW(fcntl(pipe.writer, F_GETPIPE_SZ));
  SHOW(fill(pipe.writer));
  SHOW(events(pipe.writer));
  SHOW(drain(pipe.reader, 100));
  SHOW(put(pipe.writer, std::string(200, 'x')));
  SHOW(drain(pipe.reader, 8092));
  SHOW(events(pipe.writer));
  SHOW(put(pipe.writer, std::string(20'000, 'x')));
}

CHECK(pipes, a_long_write_blocks) {
  const Pipe pipe;
  const std::string bytes(300'000, 'x');
  long received = 0;
  std::thread reader([&] { received = drain(pipe.reader, 300'000); });
  SHOW(put(pipe.writer, bytes));
  reader.join();
  SHOW(received);
  const Interruptions interruptions(SA_RESTART);
  SHOW(put(pipe.writer, bytes));
}

CHECK(pipes, vectors) {
  const Pipe pipe;
  std::string first = "abc", second = "defgh";
  const iovec out[] = {{first.data(), 3}, {nullptr, 0}, {second.data(), 5}};
  SHOW(writev(pipe.writer, out, 3));
  const iovec in[] = {{second.data(), 5}, {first.data(), 3}};
  SHOW(readv(pipe.reader, in, 2));
  SHOW(first + " " + second);
  SHOW(writev(pipe.writer, out, 0));
  static const iovec many[1025] = {};
  SHOW(writev(pipe.writer, many, 1025));
}

CHECK(pipes, descriptors) {
  const Pipe pipe(O_CLOEXEC);
  SHOW(fcntl(pipe.reader, F_GETFD));
  SHOW(fcntl(pipe.writer, F_GETFL));
  const int copy = dup(pipe.reader);
  SHOW(fcntl(copy, F_GETFD));
  set_nonblocking(copy);
  SHOW(fcntl(pipe.reader, F_GETFL));
  int off = 0;
  SHOW(ioctl(pipe.reader, FIONBIO, &off));
  SHOW(fcntl(copy, F_GETFL));
  SHOW(ioctl(copy, FIOCLEX));
  SHOW(dup2(copy, copy));
  SHOW(fcntl(copy, F_GETFD));
  SHOW(dup3(copy, copy, 0));
  SHOW(dup3(copy, 20, O_CLOEXEC));
  SHOW(fcntl(copy, F_DUPFD_CLOEXEC, 20));
  SHOW(dup2(not_open, 20));
  SHOW(dup2(copy, -1));
  SHOW(fcntl(20, F_GETFD));
  SHOW(fcntl(copy, 12345));
  SHOW(dup2(copy, pipe.writer));
  SHOW(take(pipe.reader));
  SHOW(close(pipe.reader));
  SHOW(close(pipe.reader));
  SHOW(dup(copy));
  SHOW(close_range(4, 20, 0));
  SHOW(fcntl(20, F_GETFD));
  SHOW(fcntl(21, F_GETFD));
}

CHECK(pipes, named) {
  SHOW(mkfifo("fifo", 0600));
  SHOW(mkfifo("fifo", 0600));
  SHOW(open("fifo", O_WRONLY | O_NONBLOCK));
  const pid_t child = in_child([] { put(open("fifo", O_WRONLY), "by name"); });
  const int reader = open("fifo", O_RDONLY);
  SHOW(take(reader));
  SHOW(take(reader));
  SHOW(outcome(child));
}

CHECK(pipes, eventfd) {
  const int counter = eventfd(2, EFD_NONBLOCK);
  eventfd_t value = 0;
  SHOW(eventfd_write(counter, 3));
  SHOW(events(counter));
  SHOW(take(counter, 4));
  SHOW(eventfd_read(counter, &value));
  SHOW(value);
  SHOW(eventfd_read(counter, &value));
  SHOW(events(counter));
  SHOW(eventfd_write(counter, ~0UL));
  SHOW(eventfd_write(counter, ~0UL - 1));
  SHOW(events(counter));
  SHOW(eventfd_write(counter, 1));
  const int semaphore = eventfd(0, EFD_SEMAPHORE);
  const pid_t child = in_child([&] { eventfd_write(semaphore, 2); });
  SHOW(eventfd_read(semaphore, &value));
  SHOW(value);
  SHOW(events(semaphore));
  SHOW(outcome(child));
}

}  // namespace calls

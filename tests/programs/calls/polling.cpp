#include "check.hpp"

#include <fcntl.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/select.h>

#include <thread>

namespace calls {
namespace {

int watch(int epoll, int operation, int fd, unsigned wanted) {
  epoll_event event{wanted, {.fd = fd}};
  return epoll_ctl(epoll, operation, fd, &event);
}

/// Each ready descriptor, with its events as a number.
std::string ready(int epoll, int timeout = 0, int most = 8) {
  epoll_event found[8];
  const int count = epoll_wait(epoll, found, most, timeout);
  if (count < 0) return error_name(errno);
  std::string text;
  for (int i = 0; i < count; ++i) {
    text += std::to_string(found[i].data.fd) + ":" + std::to_string(found[i].events) + " ";
  }
  return "[ " + text + "]";
}

}  // namespace

CHECK(polling, poll) {
  const Pipe pipe;
  pollfd watched[] = {{pipe.reader, POLLIN, 99},
                      {pipe.writer, POLLIN | POLLOUT, 99},
                      {-1, POLLIN, 99},
                      {not_open, 0, 99},
                      {file_with("a", ""), POLLIN | POLLOUT, 99}};
  SHOW(poll(watched, 5, -1));
  for (const pollfd& one : watched) SHOW(one.revents);
  const timespec start = after(CLOCK_MONOTONIC, 0), malformed{0, -1};
  SHOW(poll(watched, 1, 10));
  SHOW(milliseconds_since(start) >= 10);
  SHOW(ppoll(watched, 1, &malformed, nullptr));
  SHOW(poll(reinterpret_cast<pollfd*>(unmapped()), 1, 0));
  std::thread closer([&] {
    nap();
    close(pipe.writer);
  });
  watched[0].events = 0;
  SHOW(poll(watched, 1, -1));
  SHOW(watched[0].revents);
  closer.join();
}

CHECK(polling, select) {
  const Pipe pipe;
  fd_set readers, writers;
  FD_ZERO(&readers);
  FD_SET(pipe.reader, &readers);
  timeval timeout{0, 10'000};
  SHOW(select(8, &readers, nullptr, nullptr, &timeout));
  SHOW(FD_ISSET(pipe.reader, &readers));
  SHOW(timeout.tv_usec);
  put(pipe.writer, "x");
  FD_SET(pipe.reader, &readers);
  FD_SET(pipe.writer, &readers);
  writers = readers;
  SHOW(select(8, &readers, &writers, nullptr, nullptr));
  SHOW(FD_ISSET(pipe.reader, &readers) && !FD_ISSET(pipe.writer, &readers));
  SHOW(FD_ISSET(pipe.writer, &writers) && !FD_ISSET(pipe.reader, &writers));
  take(pipe.reader);
  close(pipe.writer);
  SHOW(select(8, &readers, nullptr, nullptr, nullptr));
  SHOW(select(8, nullptr, &writers, nullptr, nullptr));
  SHOW(select(-1, nullptr, nullptr, nullptr, &timeout));
}

CHECK(polling, epoll_errors) {
  SHOW(epoll_create(0));
  SHOW(epoll_create1(1));
  const int epoll = epoll_create1(EPOLL_CLOEXEC);
  const Pipe pipe;
  SHOW(watch(epoll, EPOLL_CTL_MOD, pipe.reader, EPOLLIN));
  SHOW(watch(epoll, EPOLL_CTL_DEL, pipe.reader, EPOLLIN));
  SHOW(watch(epoll, EPOLL_CTL_ADD, pipe.reader, EPOLLIN));
  SHOW(watch(epoll, EPOLL_CTL_ADD, pipe.reader, EPOLLIN));
  SHOW(watch(epoll, 9, pipe.reader, EPOLLIN));
  SHOW(watch(epoll, EPOLL_CTL_ADD, epoll, EPOLLIN));
  SHOW(watch(epoll, EPOLL_CTL_ADD, not_open, EPOLLIN));
  SHOW(watch(epoll, EPOLL_CTL_ADD, file_with("a", ""), EPOLLIN));
  SHOW(watch(epoll, EPOLL_CTL_ADD, open("/dev/null", O_RDONLY), EPOLLIN));
  SHOW(watch(pipe.writer, EPOLL_CTL_ADD, pipe.reader, EPOLLIN));
  SHOW(ready(epoll, 0, 0));
  SHOW(ready(pipe.reader));
  SHOW(take(epoll));
  SHOW(epoll_ctl(epoll, EPOLL_CTL_DEL, pipe.reader, nullptr));
}

CHECK(polling, levels_edges_and_one_shots) {
  for (const unsigned mode : {0U, unsigned{EPOLLET}, unsigned{EPOLLONESHOT}}) {
    const int epoll = epoll_create1(0);
    const Pipe pipe;
    watch(epoll, EPOLL_CTL_ADD, pipe.reader, EPOLLIN | mode);
    SHOW(ready(epoll, 2));
    put(pipe.writer, "ab");
    SHOW(ready(epoll));
    SHOW(ready(epoll));
    take(pipe.reader, 1);
    SHOW(ready(epoll));
    put(pipe.writer, "c");
    SHOW(ready(epoll));
    watch(epoll, EPOLL_CTL_MOD, pipe.reader, EPOLLIN | mode);
    SHOW(ready(epoll));
    put(pipe.writer, "d");
    take(pipe.reader);
    SHOW(ready(epoll));
    close(pipe.writer);
    SHOW(ready(epoll));
  }
}

CHECK(polling, each_write_to_an_eventfd_is_an_edge) {
  const int epoll = epoll_create1(0), counter = eventfd(0, 0);
  watch(epoll, EPOLL_CTL_ADD, counter, EPOLLIN | EPOLLET);
  for (int times = 0; times < 2; ++times) {
    eventfd_write(counter, 1);
    SHOW(ready(epoll));
    SHOW(ready(epoll));
  }
}

CHECK(polling, ready_descriptors_take_turns) {
  const int epoll = epoll_create1(0);
  for (int times = 0; times < 3; ++times) watch(epoll, EPOLL_CTL_ADD, eventfd(1, 0), EPOLLIN);
  for (int times = 0; times < 3; ++times) SHOW(ready(epoll, 0, 2));
}

CHECK(polling, a_watch_lasts_as_long_as_the_description) {
  const int epoll = epoll_create1(0), counter = eventfd(1, 0), copy = dup(counter);
  watch(epoll, EPOLL_CTL_ADD, counter, EPOLLIN);
  close(counter);
  SHOW(ready(epoll));
  SHOW(watch(epoll, EPOLL_CTL_DEL, copy, 0));
  close(copy);
  SHOW(ready(epoll));
  SHOW(watch(epoll, EPOLL_CTL_ADD, eventfd(1, 0), EPOLLOUT));
  SHOW(ready(epoll));
}

CHECK(polling, nested) {
  const int outer = epoll_create1(0), inner = epoll_create1(0), counter = eventfd(0, 0);
  watch(inner, EPOLL_CTL_ADD, counter, EPOLLIN);
  SHOW(watch(outer, EPOLL_CTL_ADD, inner, EPOLLIN));
  SHOW(watch(inner, EPOLL_CTL_ADD, outer, EPOLLIN));
  SHOW(events(inner));
  const pid_t child = in_child([&] {
    nap();
    eventfd_write(counter, 1);
  });
  SHOW(ready(outer, -1));
  SHOW(events(inner));
  SHOW(outcome(child));
}

CHECK(polling, a_watch_added_during_a_wait) {
  const int epoll = epoll_create1(0);
  std::thread adder([&] {
    nap();
    watch(epoll, EPOLL_CTL_ADD, eventfd(1, 0), EPOLLIN);
  });
  SHOW(ready(epoll, 5000));
  adder.join();
}

}  // namespace calls

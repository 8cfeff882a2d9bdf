#include "check.hpp"

#include <fcntl.h>
#include <sys/inotify.h>
#include <sys/stat.h>

#include <cstdio>
#include <cstring>

namespace calls {
namespace {

/// The events that are waiting, each as its watch, its mask and its name.
std::string heard(int watcher) {
  char bytes[4096];
  const ssize_t size = read(watcher, bytes, sizeof bytes);
  if (size < 0) return error_name(errno);
  std::string text;
  uint32_t last_cookie = 0;
  for (ssize_t at = 0; at < size;) {
    inotify_event event{};
    std::memcpy(&event, bytes + at, sizeof event);
    text += "[" + std::to_string(event.wd) + " " + std::to_string(event.mask) + " ";
    if (event.len > 0) text += bytes + at + sizeof event;
    text += event.cookie != 0 && event.cookie == last_cookie ? ", paired]" : "]";
    last_cookie = event.cookie;
    at += static_cast<ssize_t>(sizeof event + event.len);
  }
  return text;
}

constexpr uint32_t changes = IN_ALL_EVENTS & ~(IN_OPEN | IN_ACCESS | IN_CLOSE_NOWRITE);

}  // namespace

CHECK(watches, a_folder) {
  const int watcher = inotify_init1(IN_NONBLOCK);
  SHOW(inotify_add_watch(watcher, "missing", changes));
  SHOW(inotify_add_watch(watcher, ".", changes));
  SHOW(inotify_add_watch(watcher, ".", changes | IN_MASK_CREATE));
  SHOW(heard(watcher));
  const int file = creat("a", 0600);
  put(file, "1");
  put(file, "2");
  close(file);
  SHOW(events(watcher));
  SHOW(take(watcher, 4));
  SHOW(heard(watcher));
  rename("a", "b");
  chmod("b", 0644);
  unlink("b");
  mkdir("d", 0700);
  rmdir("d");
  SHOW(heard(watcher));
  SHOW(inotify_rm_watch(watcher, 1));
  SHOW(inotify_rm_watch(watcher, 1));
  SHOW(heard(watcher));
}

CHECK(watches, a_file) {
  close(file_with("a", "x"));
  const int watcher = inotify_init();
  SHOW(inotify_add_watch(watcher, "a", changes | IN_ONLYDIR));
  SHOW(inotify_add_watch(watcher, "a", changes));
  const pid_t child = in_child([] {
    nap();
    truncate("a", 0);
  });
  SHOW(heard(watcher));
  SHOW(outcome(child));
  rename("a", "b");
  unlink("b");
  SHOW(heard(watcher));
}

}  // namespace calls

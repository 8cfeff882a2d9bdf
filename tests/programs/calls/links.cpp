#include "check.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <cstdio>
#include <cstdlib>

namespace calls {
namespace {

std::string target_of(const char* path, size_t most = 64) {
  char bytes[64];
  return quoted(bytes, readlink(path, bytes, most));
}

long names_of(const char* path) {
  struct stat about = {};
  return lstat(path, &about) < 0 ? -1 : static_cast<long>(about.st_nlink);
}

}  // namespace

CHECK(links, hard) {
  const int file = file_with("a", "one file");
  mkdir("d", 0755);
  SHOW(link("a", "d/b"));
  SHOW(link("a", "d/b"));
  SHOW(link("missing", "c"));
  SHOW(link("d", "e"));
  SHOW(names_of("a"));
  put(file, "ONE");
  SHOW(contents("d/b"));
  SHOW(rename("a", "d/b"));
  SHOW(names_of("a"));
  SHOW(unlink("a"));
  SHOW(names_of("d/b"));
  SHOW(contents("d/b"));
}

CHECK(links, symbolic) {
  close(file_with("a", "target"));
  SHOW(symlink("a", "l"));
  SHOW(symlink("a", "l"));
  SHOW(symlink("", "m"));
  SHOW(target_of("l"));
  SHOW(target_of("a"));
  SHOW(target_of("missing"));
  SHOW(contents("l"));
  SHOW(open("l", O_RDONLY | O_NOFOLLOW));
  struct stat about = {};
  SHOW(lstat("l", &about));
  SHOW(about.st_mode);
  SHOW(about.st_size);
  SHOW(stat("l", &about) == 0 && S_ISREG(about.st_mode));
  SHOW(link("l", "same"));
  SHOW(target_of("same"));
  SHOW(linkat(AT_FDCWD, "l", AT_FDCWD, "followed", AT_SYMLINK_FOLLOW));
  SHOW(names_of("a"));
  SHOW(rename("l", "m"));
  SHOW(unlink("m"));
  SHOW(contents("a"));
}

CHECK(links, dangling_and_looping) {
  symlink("missing", "l");
  SHOW(target_of("l", 4));
  SHOW(contents("l"));
  SHOW(mkdir("l", 0755));
  SHOW(open("l", O_WRONLY | O_CREAT | O_EXCL, 0600));
  SHOW(put(open("l", O_WRONLY | O_CREAT, 0600), "made"));
  SHOW(contents("missing"));
  symlink("ping", "pong");
  symlink("pong", "ping");
  SHOW(contents("ping"));
  SHOW(contents("ping/below"));
}

CHECK(links, to_folders) {
  mkdir("d", 0755);
  mkdir("d/e", 0755);
  close(file_with("d/f", "beside e"));
  symlink("d/e", "l");
  symlink("../f", "d/e/up");
  SHOW(contents("l/../f"));
  SHOW(contents("l/up"));
  SHOW(rmdir("l"));
  SHOW(target_of("l/"));
  char here[4096], resolved[4096];
  getcwd(here, sizeof here);
  SHOW(realpath("l/up", resolved) != nullptr && resolved == here + std::string("/d/f"));
  symlink(resolved, "absolute");
  SHOW(contents("absolute"));
  symlink("/usr/bin", "host");
  SHOW(access("host/env", X_OK));
}

CHECK(links, of_descriptors) {
  const int file = file_with("a", "opened again");
  take(file);
  char here[4096], target[4096] = {};
  getcwd(here, sizeof here);
  SHOW(readlink("/proc/self/fd/3", target, sizeof target) > 0);
  SHOW(target == here + std::string("/a"));
  SHOW(contents("/proc/self/fd/3"));
  const Pipe pipe(O_NONBLOCK);
  SHOW(put(open("/dev/fd/5", O_WRONLY), "through /dev/fd"));
  SHOW(take(pipe.reader));
  SHOW(contents("/proc/self/fd/987"));
}

}  // namespace calls

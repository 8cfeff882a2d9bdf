#include "check.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/uio.h>

#include <cstdio>
#include <cstdlib>
#include <set>

namespace calls {
namespace {

struct stat status_of(const char* path) {
  struct stat about = {};
  stat(path, &about);
  return about;
}

/// The names that are left to read, sorted, each with its type.
std::string listing(DIR* folder) {
  if (folder == nullptr) return error_name(errno);
  std::set<std::string> names;
  while (const dirent* entry = readdir(folder)) {
    names.insert(entry->d_name + (":" + std::to_string(entry->d_type)));
  }
  std::string text;
  for (const std::string& name : names) text += name + " ";
  return "[ " + text + "]";
}

}  // namespace

CHECK(files, opening) {
  SHOW(open("a", O_RDONLY));
  SHOW(open("", O_RDONLY));
  SHOW(open(unmapped(), O_RDONLY));
  SHOW(open("a", O_WRONLY | O_CREAT | O_EXCL, 0666));
  SHOW(status_of("a").st_mode);
  SHOW(open("a", O_WRONLY | O_CREAT | O_EXCL, 0666));
  SHOW(open("a/", O_RDONLY));
  SHOW(open("a/b", O_WRONLY | O_CREAT, 0666));
  SHOW(open("a/../a", O_RDONLY));
  SHOW(open("missing/b", O_WRONLY | O_CREAT, 0666));
  SHOW(open("new/", O_WRONLY | O_CREAT, 0666));
  SHOW(open("a", O_RDONLY | O_DIRECTORY));
  SHOW(open(".", O_WRONLY));
  SHOW(open(std::string(256, 'n').c_str(), O_WRONLY | O_CREAT, 0666));
  SHOW(open(std::string(5000, '/').c_str(), O_RDONLY));
  SHOW(take(3));
  SHOW(put(open("a", O_RDONLY), "x"));
  SHOW(take(open(".", O_RDONLY)));
  SHOW(take(open("a", O_PATH)));
  SHOW(fcntl(open("a", O_RDWR | O_APPEND | O_TRUNC | O_CLOEXEC), F_GETFL));
  SHOW(openat(3, "b", O_RDONLY));
  SHOW(openat(not_open, "a", O_RDONLY));
  SHOW(openat(not_open, "/dev/null", O_RDONLY));
}

CHECK(files, offsets) {
  const int file = file_with("a", "0123456789");
  SHOW(take(file, 3));
  SHOW(put(file, "ab"));
  SHOW(take(dup(file), 2));
  SHOW(lseek(file, 0, SEEK_CUR));
  SHOW(lseek(file, -11, SEEK_END));
  SHOW(lseek(file, 0, 9));
  SHOW(lseek(file, 3, SEEK_END));
  SHOW(take(file));
  SHOW(put(file, ""));
  SHOW(status_of("a").st_size);
  SHOW(put(file, "z"));
  SHOW(pwrite(file, "P", 1, 1));
  SHOW(pwrite(file, "P", 1, -1));
  char bytes[8];
  SHOW(quoted(bytes, pread(file, bytes, 8, 9)));
  const iovec parts[] = {{bytes, 2}, {bytes + 2, 3}};
  SHOW(quoted(bytes, preadv(file, parts, 2, 0)));
  SHOW(pwritev(file, parts, 2, 14));
  SHOW(pread(file, unmapped(), 4, 0));
  SHOW(write(file, unmapped(), 4));
  SHOW(lseek(file, 0, SEEK_CUR));
  SHOW(contents("a"));
}

CHECK(files, appending) {
  close(file_with("a", "start"));
  const int first = open("a", O_RDWR | O_APPEND), second = open("a", O_WRONLY | O_APPEND | O_DSYNC);
  SHOW(take(first, 2));
  put(first, "1");
  put(second, "2");
  put(first, "3");
  SHOW(lseek(first, 0, SEEK_CUR));
  SHOW(pwrite(first, "4", 1, 0));
  SHOW(fcntl(first, F_SETFL, 0));
  SHOW(pwrite(first, "5", 1, 0));
  SHOW(contents("a"));
}

CHECK(files, sizes) {
  const int file = file_with("a", "0123456789");
  SHOW(ftruncate(file, 4));
  SHOW(truncate("a", 6));
  SHOW(contents("a"));
  SHOW(ftruncate(file, -1));
  SHOW(ftruncate(open("a", O_RDONLY), 0));
  SHOW(truncate(".", 0));
  SHOW(fallocate(file, 0, 0, 0));
  SHOW(fallocate(file, FALLOC_FL_KEEP_SIZE, 0, 100'000));
  SHOW(status_of("a").st_size);
  SHOW(fallocate(file, FALLOC_FL_KEEP_SIZE | FALLOC_FL_PUNCH_HOLE, 1, 2));
  SHOW(contents("a"));
  SHOW(posix_fallocate(file, 50'000, 50'000));
  SHOW(status_of("a").st_size);
  SHOW(pwrite(file, "far", 3, 20'000'000));
  char bytes[8];
  SHOW(quoted(bytes, pread(file, bytes, 8, 19'999'998)));
  close(open("a", O_WRONLY | O_TRUNC));
  SHOW(lseek(file, 0, SEEK_END));
}

CHECK(files, syncing_and_copying) {
  const int file = file_with("a", "0123456789"), copy = file_with("b", "");
  SHOW(fsync(file));
  SHOW(fdatasync(open("a", O_RDONLY)));
  SHOW(fsync(open(".", O_RDONLY)));
  SHOW(fsync(not_open));
  SHOW(sync_file_range(file, 0, 0, SYNC_FILE_RANGE_WRITE));
  SHOW(posix_fadvise(file, 0, 0, POSIX_FADV_DONTNEED));
  off_t from = 6;
  SHOW(copy_file_range(file, &from, copy, nullptr, 100, 0));
  SHOW(from);
  SHOW(contents("b"));
  struct statvfs space = {};
  SHOW(statvfs(".", &space) == 0 && space.f_bavail > 0 && space.f_namemax == 255);
  SHOW(statvfs("missing", &space));
}

CHECK(files, folders) {
  SHOW(mkdir("d", 0777));
  SHOW(status_of("d").st_mode);
  SHOW(mkdir("d", 0777));
  SHOW(mkdir("missing/d", 0777));
  SHOW(mkdir("d//e/", 0777));
  close(file_with("d/./e/../f", "x"));
  symlink("f", "d/l");
  DIR* folder = opendir("d");
  SHOW(listing(folder));
  SHOW(listing(folder));
  SHOW(unlinkat(dirfd(folder), "l", 0));
  rewinddir(folder);
  SHOW(listing(folder));
  SHOW(listing(opendir("d/f")));
  SHOW(rmdir("d"));
  SHOW(rmdir("d/f"));
  SHOW(rmdir("d/e/."));
  SHOW(unlink("d/e"));
  SHOW(unlink("d/f/"));
  SHOW(unlink("d/missing"));
  SHOW(unlinkat(dirfd(folder), "e", AT_REMOVEDIR));
}

CHECK(files, removing_while_listing) {
  for (int i = 0; i < 200; ++i) {
    close(creat((std::string(200, 'n') + std::to_string(i)).c_str(), 0600));
  }
  DIR* folder = opendir(".");
  int removed = 0;
  while (const dirent* entry = readdir(folder)) removed += unlink(entry->d_name) == 0 ? 1 : 0;
  SHOW(removed);
}

CHECK(files, the_working_folder) {
  char start[4096], now[4096];
  getcwd(start, sizeof start);
  const int home = open(".", O_RDONLY);
  mkdir("d", 0755);
  close(file_with("f", ""));
  SHOW(chdir("f"));
  SHOW(chdir("d"));
  SHOW(getcwd(now, 2) == nullptr ? -1 : 0);
  SHOW(renameat(home, "d", home, "e"));
  SHOW(getcwd(now, sizeof now) == start + std::string("/e"));
  SHOW(rmdir("../e"));
  SHOW(getcwd(now, sizeof now) == nullptr ? -1 : 0);
  SHOW(creat("g", 0600));
  SHOW(fchdir(home));
  SHOW(access("f", F_OK));
}

CHECK(files, renaming) {
  const int moved = file_with("a", "first"), replaced = file_with("b", "second");
  const ino_t inode = status_of("a").st_ino;
  SHOW(status_of("b").st_ino != inode);
  SHOW(renameat2(AT_FDCWD, "a", AT_FDCWD, "b", RENAME_NOREPLACE));
  SHOW(rename("a", "b"));
  SHOW(rename("a", "b"));
  SHOW(rename("b", "b"));
  SHOW(status_of("b").st_ino == inode);
  put(moved, "F");
  SHOW(contents("b"));
  SHOW(take(replaced));
  for (const char* folder : {"d", "d/inner", "empty"}) mkdir(folder, 0755);
  SHOW(rename("b", "d"));
  SHOW(rename("d", "b"));
  SHOW(rename("empty", "d"));
  SHOW(rename("d", "d/inner/d"));
  SHOW(rename("b", "missing/b"));
  SHOW(rename("b", "d/inner/b"));
  const int inner = open("d/inner", O_RDONLY);
  SHOW(rename("d", "empty"));
  SHOW(contents("empty/inner/b"));
  SHOW(take(openat(inner, "../inner/b", O_RDONLY)));
}

CHECK(files, outlive_their_names) {
  const int file = file_with("a", "old");
  SHOW(unlink("a"));
  close(file_with("a", "new"));
  SHOW(pwrite(file, "er", 2, 3));
  SHOW(fsync(file));
  SHOW(take(file));
  struct stat about = {};
  SHOW(fstat(file, &about));
  SHOW(about.st_nlink);
  SHOW(contents("a"));
  SHOW(put(open(".", O_TMPFILE | O_RDWR, 0600), "nameless"));
  SHOW(listing(opendir(".")));
}

CHECK(files, modes) {
  const int file = file_with("a", "x");
  SHOW(access("a", R_OK | W_OK));
  SHOW(access("a", X_OK));
  SHOW(access("a", 0100));
  SHOW(fchmod(file, 0400));
  SHOW(open("a", O_WRONLY));
  SHOW(truncate("a", 0));
  SHOW(put(file, "y"));
  SHOW(chmod("a", 0200));
  SHOW(contents("a"));
  SHOW(status_of("a").st_uid == getuid() && status_of("a").st_gid == getgid());
  SHOW(chown("a", getuid(), -1));
  SHOW(chown("a", 0, 0));
  SHOW(umask(077));
  SHOW(mkdir("d", 0577));
  SHOW(status_of("d").st_mode);
  SHOW(creat("d/f", 0600));
  SHOW(chmod("d", 0600));
  SHOW(access("d/f", F_OK));
  SHOW(chmod("d", 0700));
}

CHECK(files, times) {
  const int file = file_with("a", "x");
  SHOW(labs(status_of("a").st_mtime - time(nullptr)) < 20);
  const timespec set[] = {{1000, 1}, {2000, 2}}, one[] = {{0, UTIME_OMIT}, {3000, 0}};
  SHOW(utimensat(AT_FDCWD, "a", set, 0));
  SHOW(status_of("a").st_mtim.tv_nsec);
  SHOW(futimens(file, one));
  SHOW(status_of("a").st_atime);
  struct statx about = {};
  SHOW(statx(file, "", AT_EMPTY_PATH, STATX_BASIC_STATS, &about));
  SHOW(about.stx_mtime.tv_sec);
  SHOW(about.stx_size == 1 && about.stx_ino == status_of("a").st_ino);
  put(file, "y");
  SHOW(labs(status_of("a").st_mtime - time(nullptr)) < 20);
  SHOW(utimensat(AT_FDCWD, "missing", set, 0));
}

CHECK(files, of_the_host) {
  const int file = open("/bin/sh", O_RDONLY);
  SHOW(lseek(file, 1, SEEK_SET));
  SHOW(take(file, 3));
  SHOW(lseek(file, 0, SEEK_END) == status_of("/bin/sh").st_size);
  SHOW(access("/bin/sh", X_OK));
  SHOW(open("/bin/sh/below", O_RDONLY));
  SHOW(listing(opendir("/usr/lib/..")).find(" bin:4 ") != std::string::npos);
  SHOW(chdir("/usr/../../usr"));
  SHOW(access("bin/env", F_OK));
}

}  // namespace calls

// What a program sees of the host's files, and that it can change none.

#include <derail/sim/engine/input_error.hpp>

#include "sim/program/guest_runs.hpp"

#include <gmock/gmock.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include <filesystem>
#include <fstream>
#include <set>

namespace derail::guests {
namespace {

namespace fs = std::filesystem;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

class HostFolder : public ::testing::Test {
 protected:
  void SetUp() override {
    ASSERT_NE(mkdtemp(folder.data()), nullptr);
    fs::create_directories(folder + "/here/inner");
    std::ofstream(here() + "/file") << "the host's\n";
    std::ofstream(folder + "/beside") << "not for the program\n";
  }
  void TearDown() override { fs::remove_all(folder); }

  [[nodiscard]] std::string here() const { return folder + "/here"; }

  /// Gives all that a change to any of the folder's files would show in.
  [[nodiscard]] std::set<std::string> snapshot() const {
    std::set<std::string> lines;
    for (const fs::path& path : fs::recursive_directory_iterator(folder)) {
      struct stat about = {};
      lstat(path.c_str(), &about);
      std::string bytes;
      if (S_ISREG(about.st_mode)) std::getline(std::ifstream(path), bytes, '\0');
      lines.insert(fmt::format("{} {:o} {} {} {}.{} {} {}", path.string(), about.st_mode,
                               about.st_uid, about.st_nlink, about.st_ctim.tv_sec,
                               about.st_ctim.tv_nsec, llistxattr(path.c_str(), nullptr, 0), bytes));
    }
    return lines;
  }

  [[nodiscard]] std::vector<std::string> said_by(ProgramOptions options) const {
    options.here = here();
    const GuestRun run = run_of(as_check(std::move(options)));
    EXPECT_EQ(run.outcome(), "held");
    return run.notes();
  }

  std::string folder = "/tmp/derail-host-XXXXXX";
};

// Each attempt must fail, so the program prints only those that do not, and their number.
constexpr const char* attempts_at_change = R"(
import ctypes, fcntl, mmap, os, sys, _socket as socket
here = sys.argv[1]
file = here + '/file'
fd, folder = os.open(file, os.O_RDONLY), os.open(here, os.O_RDONLY)
os.symlink(file, 'link'); open('own', 'w')
libc = ctypes.CDLL(None, use_errno=True)
libc.mmap.restype = ctypes.c_void_p
def c(result):
    if result == -1: raise OSError(ctypes.get_errno(), '')
page = ctypes.c_void_p(libc.mmap(None, 4096, mmap.PROT_READ, mmap.MAP_SHARED, fd, 0))
paths = [file, 'link', here + '/into_proc', '/proc/self/root' + file, f'/proc/self/fd/{fd}',
         f'/dev/fd/{folder}/file', f'/proc/self/cwd/..{here}/inner/../file']
assert all(open(path).read() == "the host's\n" for path in paths)
of_path = '''os.open(p, os.O_WRONLY); os.open(p, os.O_RDWR); os.open(p, os.O_RDONLY | os.O_TRUNC)
os.open(p, os.O_ACCMODE); os.open(p, os.O_WRONLY | os.O_APPEND | os.O_CREAT); os.truncate(p, 0)
os.chmod(p, 0o777); os.chown(p, 1000, 1000); os.utime(p); os.setxattr(p, 'user.a', b'b')
c(libc.linkat(-100, p.encode(), -100, b'hard', 0x400))'''
others = '''os.write(fd, b'x'); os.pwrite(fd, b'x', 0); os.ftruncate(fd, 0); os.fchmod(fd, 0o777)
os.fchown(fd, 1000, 1000); os.utime(fd); os.setxattr(fd, 'user.a', b'b'); os.fchmod(folder, 0o777)
os.posix_fallocate(fd, 0, 100); os.sendfile(fd, fd, 0, 1); os.copy_file_range(fd, fd, 1, 0, 5)
fcntl.fcntl(fd, fcntl.F_SETLEASE, fcntl.F_RDLCK); fcntl.ioctl(fd, 0x40086602, bytes(8))
mmap.mmap(fd, 1); c(libc.mprotect(page, 4096, 3)); c(libc.madvise(page, 4096, 9))
os.unlink(file); os.unlink('file', dir_fd=folder); os.rmdir(here + '/inner'); os.rmdir(here)
os.rename(file, here + '/moved'); os.rename(file, 'moved'); os.rename('own', file)
os.rename(here, '/tmp/moved'); os.link(file, here + '/hard'); os.symlink('x', here + '/soft')
os.mkdir(here + '/new'); os.mkfifo(here + '/new'); os.open(here + '/new', os.O_CREAT)
os.open(here, os.O_TMPFILE | os.O_RDWR); socket.socket(socket.AF_UNIX).bind(here + '/new')
os.open(here + '/fifo', os.O_RDONLY | os.O_NONBLOCK); os.open(here + '/fifo', os.O_RDWR)
os.open(here + '/../beside', os.O_RDONLY)'''
failed = 0
for text, p in [(of_path, path) for path in paths] + [(others, '')]:
    for attempt in text.replace('\n', '; ').split('; '):
        try: eval(attempt); print(attempt, p)
        except OSError: failed += 1
print(failed, 'failed')
)";

TEST_F(HostFolder, NoCallChangesIt) {
  ASSERT_EQ(mkfifo((here() + "/fifo").c_str(), 0666), 0);
  fs::create_symlink("/proc/self/root" + here() + "/file", here() + "/into_proc");
  const std::set<std::string> before = snapshot();
  EXPECT_THAT(said_by({.command = {"/usr/bin/python3", "-SIc", attempts_at_change, "{here}"}}),
              ElementsAre("111 failed"));
  EXPECT_EQ(snapshot(), before);
}

TEST_F(HostFolder, StaysVisibleUnderAPrivateTmp) {
  EXPECT_THAT(said_by(shell("cat {here}/file; ls -A /tmp; echo own >/tmp/t; cat /tmp/t")),
              ElementsAre("the host's", "own"));
}

TEST_F(HostFolder, LooksTheSameWhenItIsMadeAgain) {
  const ProgramOptions look = shell("cd {here}; ls -lif --full-time; stat -f .");
  const std::vector<std::string> before = said_by(look);
  fs::remove_all(here());
  fs::create_directory(here());
  std::ofstream(here() + "/file") << "the host's\n";
  fs::permissions(here() + "/file", fs::perms::owner_read);
  fs::last_write_time(here() + "/file", fs::last_write_time(here()) - 100h);
  fs::create_directory(here() + "/inner");
  EXPECT_EQ(said_by(look), before);
}

TEST_F(HostFolder, IsNotTheMachineThatAProgramSees) {
  EXPECT_THAT(said_by(shell("id; getent hosts p | tr -s ' '; ls /run /sys/devices/system/cpu/cpu1;"
                            "cd /proc; echo [0-9]*; grep -c ^processor cpuinfo; cat $$/comm")),
              ElementsAre("uid=1000(derail) gid=1000(derail) groups=1000(derail)", "10.0.0.1 p",
                          "/run:", "", "/sys/devices/system/cpu/cpu1:", "100", "2", "sh"));
}

TEST_F(HostFolder, IsCopiedIntoDataWithItsLinksAndModes) {
  fs::create_symlink("../file", here() + "/inner/link");
  fs::permissions(here() + "/inner", fs::perms::owner_all);
  fs::copy_file("/bin/echo", here() + "/echo");
  const std::set<std::string> before = snapshot();
  ProgramOptions options = shell("./echo more >>inner/link; cat file; stat -c %a inner echo");
  options.data = "{here}";
  EXPECT_THAT(said_by(options), ElementsAre("the host's", "more", "700", "755"));
  EXPECT_EQ(snapshot(), before);
}

TEST_F(HostFolder, IsRefusedAsDataIfItCannotBeCopied) {
  const auto copy_into = [&](std::uint64_t capacity) {
    run_of([&](World& world) {
      world.disk("p", {.capacity = capacity});
      world.add_program("p", {.command = {"/bin/true"}, .data = here()});
    });
  };
  EXPECT_THAT([&] { copy_into(100); },
              ThrowsMessage<InputError>(HasSubstr("the disk holds only 100 bytes")));
  ASSERT_EQ(mkfifo((here() + "/fifo").c_str(), 0666), 0);
  EXPECT_THAT([&] { copy_into(1'000'000); },
              ThrowsMessage<InputError>(HasSubstr("here/fifo into /data: it is no file")));
}

}  // namespace
}  // namespace derail::guests

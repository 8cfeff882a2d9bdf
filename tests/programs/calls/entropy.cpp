#include "check.hpp"

#include <fcntl.h>
#include <sys/auxv.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <bitset>
#include <random>

namespace calls {
namespace {

std::string random_bytes(size_t count) {
  std::string bytes(count, '\0');
  getrandom(bytes.data(), count, 0);
  return bytes;
}

size_t distinct_bytes(const std::string& bytes) {
  std::bitset<256> seen;
  for (const char byte : bytes) seen.set(static_cast<unsigned char>(byte));
  return seen.count();
}

}  // namespace

CHECK(entropy, getrandom) {
  char bytes[300];
  SHOW(getrandom(bytes, 0, 0));
  SHOW(getrandom(bytes, 13, GRND_NONBLOCK));
  SHOW(getrandom(bytes, 13, GRND_RANDOM));
  SHOW(getrandom(bytes, 13, 0x100));
  // A newer glibc fills the buffer itself, through the vDSO, and would crash on this one.
  SHOW(syscall(SYS_getrandom, unmapped(), 13, 0));
  SHOW(getentropy(bytes, 256));
  SHOW(distinct_bytes(random_bytes(20'000)));
  SHOW(random_bytes(16) != random_bytes(16));
  std::random_device device;
  SHOW(device() != device() || device() != device());
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  SHOW(distinct_bytes({reinterpret_cast<const char*>(getauxval(AT_RANDOM)), 16}) > 4);
}

CHECK(entropy, differs_after_a_fork) {
  const Pipe pipe;
  outcome(in_child([&] { put(pipe.writer, random_bytes(16)); }));
  std::string theirs(16, '\0');
  SHOW(read(pipe.reader, theirs.data(), 16));
  SHOW(theirs != random_bytes(16));
}

CHECK(entropy, devices) {
  for (const char* path : {"/dev/urandom", "/dev/random", "/dev/zero", "/dev/null"}) {
    SHOW(path);
    const int device = open(path, O_RDONLY);
    struct stat about = {};
    SHOW(fstat(device, &about) == 0 && S_ISCHR(about.st_mode));
    SHOW(about.st_rdev);
    std::string bytes(20'000, '\0');
    SHOW(read(device, bytes.data(), bytes.size()));
    SHOW(distinct_bytes(bytes));
    SHOW(put(device, "x"));
    SHOW(isatty(device));
  }
  SHOW(put(open("/dev/null", O_WRONLY | O_TRUNC | O_CREAT, 0666), "gone"));
  SHOW(put(open("/dev/full", O_WRONLY), "refused"));
}

}  // namespace calls

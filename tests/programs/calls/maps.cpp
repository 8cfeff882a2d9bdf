#include "check.hpp"

#include <fcntl.h>
#include <semaphore.h>
#include <sys/mman.h>
#include <sys/shm.h>

#include <cstring>

namespace calls {
namespace {

constexpr int writable = PROT_READ | PROT_WRITE;

char* map(int fd, size_t size, int access, int flags, off_t offset = 0) {
  return static_cast<char*>(mmap(nullptr, size, access, flags, fd, offset));
}

int mapped(const void* address) { return address == MAP_FAILED ? -1 : 0; }

}  // namespace

CHECK(maps, errors) {
  const int file = file_with("a", "x"), reader = open("a", O_RDONLY);
  SHOW(mapped(map(file, 0, PROT_READ, MAP_SHARED)));
  SHOW(mapped(map(file, 1, PROT_READ, MAP_SHARED, 1)));
  SHOW(mapped(map(file, 1, PROT_READ, 0)));
  SHOW(mapped(map(not_open, 1, PROT_READ, MAP_SHARED)));
  SHOW(mapped(map(not_open, 1, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS)));
  SHOW(mapped(map(reader, 1, writable, MAP_SHARED)));
  SHOW(mapped(map(reader, 1, writable, MAP_PRIVATE)));
  SHOW(mprotect(map(reader, 1, PROT_READ, MAP_SHARED), 1, writable));
  SHOW(mapped(map(open("a", O_WRONLY), 1, PROT_READ, MAP_SHARED)));
  SHOW(mapped(map(open(".", O_RDONLY), 1, PROT_READ, MAP_SHARED)));
  SHOW(mapped(map(Pipe().reader, 1, PROT_READ, MAP_SHARED)));
  SHOW(msync(map(file, 1, writable, MAP_SHARED) + 1, 1, MS_SYNC));
  SHOW(dup(file));
}

CHECK(maps, shared_ones_and_calls_see_each_other) {
  const int file = file_with("a", "0123456789");
  char* bytes = map(file, 4096, writable, MAP_SHARED);
  const char* view = map(open("a", O_RDONLY), 4096, PROT_READ, MAP_SHARED);
  SHOW(quoted(bytes, 12));
  bytes[0] = 'M';
  SHOW(contents("a"));
  pwrite(file, "W", 1, 1);
  SHOW(quoted(view, 12));
  bytes[2] = 'N';
  SHOW(msync(bytes, 4096, MS_SYNC));
  SHOW(ftruncate(file, 5));
  SHOW(quoted(view, 12));
  close(file);
  outcome(in_child([&] { bytes[3] = 'C'; }));
  bytes[4] = 'U';
  SHOW(munmap(bytes, 4096));
  SHOW(contents("a"));
  unlink("a");
  SHOW(quoted(view, 5));
}

CHECK(maps, private_ones_change_no_file) {
  const int file = file_with("a", std::string(4096, '-') + "second page");
  char* bytes = map(file, 4096, writable, MAP_PRIVATE, 4096);
  bytes[0] = 'S';
  SHOW(quoted(bytes, 11));
  SHOW(msync(bytes, 4096, MS_SYNC));
  lseek(file, 4096, SEEK_SET);
  SHOW(take(file));
  SHOW(quoted(map(open("/bin/sh", O_RDONLY), 4, PROT_READ, MAP_PRIVATE) + 1, 3));
  SHOW(quoted(map(open("/dev/zero", O_RDWR), 4, writable, MAP_PRIVATE), 4));
}

CHECK(maps, follow_a_file_that_grows) {
  const int file = file_with("a", "x");
  char* bytes = map(file, 1 << 20, writable, MAP_SHARED);
  SHOW(outcome(in_child([&] {
    signal(SIGBUS, [](int) { _exit(7); });
    _exit(*static_cast<volatile char*>(bytes + 8192));
  })));
  pwrite(file, "grown", 5, 8192);
  SHOW(quoted(bytes + 8192, 5));
  SHOW(ftruncate(file, 2 << 20));
  bytes = static_cast<char*>(mremap(bytes, 1 << 20, 2 << 20, MREMAP_MAYMOVE));
  bytes[1'500'000] = 'R';
  SHOW(fsync(file));
  lseek(file, 1'500'000, SEEK_SET);
  SHOW(take(file, 2));
}

CHECK(maps, memory_shared_by_name) {
  const std::string name = "/derail-check-" + std::to_string(getpid());
  const int memory = shm_open(name.c_str(), O_RDWR | O_CREAT | O_EXCL, 0600);
  SHOW(ftruncate(memory, 4096));
  outcome(
      in_child([&] { map(shm_open(name.c_str(), O_RDWR, 0), 1, writable, MAP_SHARED)[0] = 'c'; }));
  SHOW(shm_unlink(name.c_str()));
  SHOW(take(memory, 2));

  sem_t* semaphore = sem_open(name.c_str(), O_CREAT | O_EXCL, 0600, 0);
  SHOW(sem_unlink(name.c_str()));
  const pid_t child = in_child([&] {
    nap();
    sem_post(semaphore);
  });
  SHOW(sem_wait(semaphore));
  SHOW(outcome(child));
}

CHECK(maps, memfd) {
  const int memory = memfd_create("check", MFD_CLOEXEC);
  SHOW(put(memory, "in memory"));
  char* bytes = map(memory, 9, writable, MAP_SHARED);
  if (mapped(bytes) == 0) bytes[0] = 'I';
  lseek(memory, 0, SEEK_SET);
  SHOW(take(memory));
}

CHECK(maps, system_v) {
  const int id = shmget(IPC_PRIVATE, 100, IPC_CREAT | 0600);
  auto* bytes = static_cast<char*>(shmat(id, nullptr, 0));
  SHOW(mapped(bytes));
  shmid_ds about{};
  SHOW(shmctl(id, IPC_STAT, &about));
  SHOW(about.shm_segsz);
  SHOW(about.shm_nattch);
  SHOW(shmctl(id, IPC_RMID, nullptr));
  outcome(in_child([&] { bytes[0] = 'c'; }));
  SHOW(quoted(bytes, 2));
  SHOW(shmdt(bytes));
  SHOW(shmctl(id, IPC_STAT, &about));
}

}  // namespace calls

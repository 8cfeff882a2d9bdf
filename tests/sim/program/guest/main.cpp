// A program that behaves, or misbehaves, as its first argument says.

#include <fcntl.h>
#include <netinet/in.h>
#include <seccomp.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <string>
#include <thread>

namespace {

void write_to_null() {
  volatile int* volatile nowhere = nullptr;
  *nowhere = 1;  // NOLINT(clang-analyzer-core.NullDereference): this is the crash
}

void give_up() {
  std::fputs("giving up", stderr);
  std::abort();
}

void spin() {
  const volatile bool waiting = true;
  while (waiting) {
  }
}

void count_while_waiting() {
  static volatile bool done = false;
  std::thread other([] {
    sleep(1);
    done = true;
  });
  for (volatile std::uint64_t turns = 0; !done;) turns = turns + 1;
  other.join();
}

void miss_the_end_of_input() {
  char byte = 0;
  while (read(STDIN_FILENO, &byte, 1) >= 0) {
  }
}

void eat_memory() {
  constexpr std::size_t bite = 64 << 20;
  while (true) {
    void* const memory =
        mmap(nullptr, bite, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    std::memset(memory, 1, bite);
  }
}

void flood() {
  const std::string line = std::string(60'000, 'x') + '\n';
  while (std::fputs(line.c_str(), stdout) >= 0) {
  }
}

void use_io_uring() {
  if (syscall(SYS_io_uring_setup, 1, nullptr) >= 0) return;
  std::perror("io_uring_setup");
  std::exit(1);
}

void echo() {
  const int listener = socket(AF_INET, SOCK_STREAM, 0);
  const sockaddr_in address{.sin_family = AF_INET, .sin_port = htons(7)};
  if (bind(listener, reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) give_up();
  listen(listener, 8);
  std::puts("listening");
  std::fflush(stdout);
  while (true) {
    const int connection = accept(listener, nullptr, nullptr);
    std::array<char, 100> bytes{};
    for (ssize_t size = 0; (size = read(connection, bytes.data(), bytes.size())) > 0;) {
      send(connection, bytes.data(), size, MSG_NOSIGNAL);
    }
    close(connection);
  }
}

void abort_if_disk_fails() {
  const int file = open("log", O_WRONLY | O_CREAT, 0600);
  if (file < 0 || write(file, "x", 1) != 1 || fsync(file) != 0) give_up();
  pause();
}

// It replaces its state by a rename, and so a power cut can leave that empty unless it syncs first.
void keep_state(bool syncs) {
  struct stat status{};
  const bool is_whole = stat("state", &status) != 0 || status.st_size > 0;
  std::FILE* const assertions = std::fopen(std::getenv("ANTITHESIS_SDK_LOCAL_OUTPUT"), "w");
  std::fprintf(assertions,
               R"({"antithesis_assert":{"message":"the state is whole","assert_type":"always",)"
               R"("condition":%s,"hit":true,"must_hit":true}})"
               "\n",
               is_whole ? "true" : "false");
  std::fclose(assertions);
  for (int round = 0; round < 3; ++round) {
    const int file = open("state.new", O_WRONLY | O_CREAT | O_TRUNC, 0600);
    const bool written = write(file, "some state", 10) == 10 && (!syncs || fsync(file) == 0);
    if (written && std::rename("state.new", "state") == 0) std::fputs("saved\n", stderr);
    close(file);
    close(open("done", O_WRONLY | O_CREAT, 0600));
    sleep(1);
  }
  pause();
}

// Runs a command as Docker's default profile would, which keeps addresses random.
int run_confined(char** command) {
  void* const filter = seccomp_init(SCMP_ACT_ALLOW);
  seccomp_rule_add_array(filter, SCMP_ACT_ERRNO(EPERM), SYS_personality, 0, nullptr);
  return seccomp_load(filter) == 0 ? execv(command[0], command) : 1;
}

}  // namespace

int main(int count, char** words) {
  const std::map<std::string, void (*)()> behaviours{
      {"segv", write_to_null},
      {"segv-in-thread", [] { std::thread(write_to_null).join(); }},
      {"abort", give_up},
      {"spin", spin},
      {"busy-wait", count_while_waiting},
      {"miss-the-end", miss_the_end_of_input},
      {"eat", eat_memory},
      {"flood", flood},
      {"io_uring", use_io_uring},
      {"echo", echo},
      {"abort-if-disk-fails", abort_if_disk_fails},
      {"careless", [] { keep_state(false); }},
      {"careful", [] { keep_state(true); }}};
  if (count > 2 && std::strcmp(words[1], "confine") == 0) return run_confined(words + 2);
  if (count != 2) return 2;
  behaviours.at(words[1])();
}

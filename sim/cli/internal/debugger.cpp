#include <derail/sim/cli/internal/debugger.hpp>
#include <derail/sim/engine/input_error.hpp>

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>
#include <fstream>
#include <string>

namespace derail::detail {

bool is_being_debugged() {
  std::ifstream status("/proc/self/status");
  for (std::string word; status >> word;) {
    if (word == "TracerPid:") return status >> word && word != "0";
  }
  return false;
}

// A debugger sees even a signal that is ignored. Other tracers, such as strace, pass it on.
void stop_in_debugger() {
  const auto before = std::signal(SIGTRAP, SIG_IGN);
  std::raise(SIGTRAP);
  std::signal(SIGTRAP, before);
}

void debug_child(pid_t child, std::ptrdiff_t thread) {
  std::string gdb = "gdb", quiet = "-q", attach = "--pid=" + std::to_string(child);
  std::string select = "--eval-command=thread " + std::to_string(thread);
  const std::array<char*, 5> arguments{gdb.data(), quiet.data(), attach.data(), select.data()};
  pid_t debugger = 0;
  const int error = posix_spawnp(&debugger, "gdb", nullptr, nullptr, arguments.data(), environ);
  // Ctrl-C is meant for gdb.
  const auto before = std::signal(SIGINT, SIG_IGN);
  if (error == 0) TEMP_FAILURE_RETRY(waitpid(debugger, nullptr, 0));
  std::signal(SIGINT, before);
  kill(child, SIGKILL);
  TEMP_FAILURE_RETRY(waitpid(child, nullptr, 0));
  if (error != 0) throw InputError(std::string("--break-at needs gdb: ") + std::strerror(error));
}

}  // namespace derail::detail

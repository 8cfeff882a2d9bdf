#include <derail/sim/cli/internal/debugger.hpp>

#include <csignal>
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

}  // namespace derail::detail

#pragma once

#include <array>
#include <csignal>

namespace derail::campaign {

/// While it lives, SIGINT and SIGTERM are only noted.
class SignalTrap {
 public:
  SignalTrap() {
    noted = 0;
    for (std::size_t i = 0; i < trapped.size(); ++i) {
      struct sigaction action{};
      action.sa_handler = note;
      action.sa_flags = SA_RESTART;
      sigaction(trapped[i], &action, &before_[i]);
    }
  }
  SignalTrap(const SignalTrap&) = delete;
  SignalTrap& operator=(const SignalTrap&) = delete;
  ~SignalTrap() {
    for (std::size_t i = 0; i < trapped.size(); ++i) sigaction(trapped[i], &before_[i], nullptr);
  }

  /// The signal that has come, or 0.
  [[nodiscard]] int caught() const { return noted; }

 private:
  static void note(int signal) { noted = signal; }

  static constexpr std::array trapped{SIGINT, SIGTERM};
  static inline volatile std::sig_atomic_t noted = 0;
  std::array<struct sigaction, trapped.size()> before_{};
};

}  // namespace derail::campaign

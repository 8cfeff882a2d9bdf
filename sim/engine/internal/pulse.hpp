#pragma once

#include <cstdint>

namespace derail::detail {

/// Shows a signal handler that runs are still taking steps, at no cost to a step.
class Pulse {
 public:
  explicit Pulse(const std::uint64_t& steps);
  Pulse(const Pulse&) = delete;
  Pulse& operator=(const Pulse&) = delete;
  ~Pulse();

  /// Changes whenever this thread begins a run, takes a step of one, or ends one.
  static std::uint64_t read();

 private:
  const volatile std::uint64_t* outer_;
};

}  // namespace derail::detail

#pragma once

#include <derail/sim/engine/time.hpp>

#include <sys/socket.h>

#include <map>
#include <utility>

namespace derail::kernel {

/// What has been set on one socket. A connection that is accepted starts with its listener's.
struct SocketOptions {
  /// Gives an option that is a number or a flag. It must be one of those that options.cpp lists.
  [[nodiscard]] int number(int level, int name) const;
  [[nodiscard]] bool is_on(int level, int name) const { return number(level, name) != 0; }

  std::map<std::pair<int, int>, int> numbers;  ///< By level and name. The others have defaults.
  Duration receive_timeout{}, send_timeout{};  ///< Zero stands for none.
  linger lingering{};
};

}  // namespace derail::kernel

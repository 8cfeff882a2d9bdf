#pragma once

#include <cstdint>
#include <string_view>

namespace derail {

/// The ways in which a node's code could act on the real machine, where no run can follow it. Each
/// breaks `no_escape_law` before it happens, unless the scenario passes it to World::allow.
enum class Escape : std::uint8_t {
  thread,      ///< Starting a thread.
  process,     ///< Starting, becoming or signalling another process.
  socket,      ///< Making a socket, sending on one, or looking up a host.
  file_write,  ///< Changing a file or a directory. Standard output and error do not count.
};

/// Every world has these laws. The cause of an escape is its call, such as "pthread_create".
inline constexpr std::string_view no_escape_law = "nothing escapes the simulation";
inline constexpr std::string_view no_deadlock_law = "tasks do not deadlock";

}  // namespace derail

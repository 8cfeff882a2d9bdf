#pragma once

#include <derail/descriptor.hpp>

#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <string>
#include <system_error>
#include <utility>

namespace derail::detail {

/// Gives the result of a system call, or throws std::system_error if it failed.
template <class Result>
Result checked(Result result, const std::string& what) {
  if (result < 0) throw std::system_error(errno, std::generic_category(), what);
  return result;
}

/// Takes over the result of a system call that makes a descriptor, or throws std::system_error. In
/// a program that was started without a standard stream, the descriptor gets another number than
/// that stream's, because a new process replaces those.
inline Descriptor owned(int result, const std::string& what) {
  Descriptor made(checked(result, what));
  if (result > STDERR_FILENO) return made;
  return Descriptor(checked(fcntl(result, F_DUPFD_CLOEXEC, STDERR_FILENO + 1), what));
}

inline std::array<Descriptor, 2> socket_pair() {
  const std::string what = "cannot connect to a new process";
  std::array<int, 2> ends{};
  checked(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()), what);
  return {owned(ends[0], what), owned(ends[1], what)};
}

}  // namespace derail::detail

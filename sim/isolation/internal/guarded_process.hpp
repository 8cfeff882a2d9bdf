#pragma once

#include <derail/sim/isolation/internal/system.hpp>

#include <sys/types.h>

#include <array>
#include <chrono>
#include <functional>
#include <optional>

namespace derail::detail {

/// A forked process, and the only way in which derail starts one. It and all that it starts are
/// killed when it ends, when this object goes, or when this process dies, even by SIGKILL. A
/// guardian process, which stands between the two, sees to that.
class GuardedProcess {
 public:
  static constexpr std::chrono::milliseconds watch_period{10};

  /// The descriptors that become its standard input, output and error.
  using Streams = std::array<int, 3>;
  /// The guardian calls this once a period, with the id of the process. The two share their
  /// standard error, and no other descriptor.
  using Watch = std::function<void(pid_t)>;

  /// Runs `body` in the new process. It starts with all signals blocked, so
  /// that no handler of this process runs there. Throws std::system_error if the machine refuses.
  GuardedProcess(const Streams& streams, const std::function<void()>& body,
                 const Watch& watch = {});
  GuardedProcess(const GuardedProcess&) = delete;
  GuardedProcess& operator=(const GuardedProcess&) = delete;
  ~GuardedProcess();

  [[nodiscard]] pid_t id() const { return id_; }

  /// Waits until it and all that it started have gone, and gives its status as `waitpid` does.
  int wait();
  /// Does the same, but gives nothing if that takes longer than `limit`.
  std::optional<int> wait_for(std::chrono::milliseconds limit);

 private:
  /// The guardian sends the id and then the status over this socket, and acts when it is cut.
  Descriptor lifeline_;
  pid_t guardian_ = 0;
  pid_t id_ = 0;
  std::optional<int> status_;
};

/// A body calls this once it has chosen what its signals do.
void unblock_signals();

}  // namespace derail::detail

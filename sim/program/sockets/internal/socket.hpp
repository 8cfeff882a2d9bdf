#pragma once

#include <derail/sim/program/kernel/internal/thread.hpp>
#include <derail/sim/program/sockets/internal/options.hpp>

#include <boost/intrusive/list.hpp>
#include <sys/socket.h>
#include <tl/expected.hpp>

#include <algorithm>
#include <cstring>
#include <string>
#include <string_view>
#include <vector>

namespace derail::kernel {

class Socket;
using SocketPtr = std::shared_ptr<Socket>;

/// The bytes of a `sockaddr` of any family.
using SocketName = std::string;

inline constexpr Events readable_events = EPOLLIN | EPOLLRDNORM;
inline constexpr Events writable_events = EPOLLOUT | EPOLLWRNORM;

/// Gives the bytes of a value, padding included, so make it with `T value{}`.
template <class T>
  requires std::is_trivially_copyable_v<T>
std::string bytes_of(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

/// Reads a value from the first of the bytes. Throws EINVAL if there are too few.
template <class T>
  requires std::is_trivially_copyable_v<T>
T value_in(std::string_view bytes) {
  if (bytes.size() < sizeof(T)) throw CallError{EINVAL};
  T value;
  bytes.copy(reinterpret_cast<char*>(&value), sizeof value);
  return value;
}

/// A control message, other than one that passes descriptors.
struct Control {
  int level, type;
  std::string bytes;
};

/// What one call sends.
struct Outgoing {
  const Buffers& bytes;
  int flags = 0;
  SocketName to;  ///< It is empty if the call names nobody.
  std::vector<OpenFilePtr> files;
};

/// What one call receives. The socket fills in all but the first two.
struct Incoming {
  const Buffers& into;
  int flags = 0;
  SocketName from;
  bool is_truncated = false;
  std::vector<OpenFilePtr> files;
  std::vector<Control> controls;
};

/// What the sockets of all families share. Its functions answer the calls of the same names.
class Socket : public OpenFile,
               public boost::intrusive::list_base_hook<
                   boost::intrusive::link_mode<boost::intrusive::auto_unlink>> {
 public:
  /// The arguments of the call `socket`, with no flags and no default left open.
  struct Kind {
    int family, type, protocol;
  };
  struct Accepted {
    SocketPtr socket;
    SocketName peer;
  };

  Socket(Kernel& its_kernel, Kind its_kind);

  virtual Result bind(Thread& thread, const SocketName& name) = 0;
  virtual Result connect(Thread& thread, const SocketName& name) = 0;
  virtual Result listen(Thread& /*thread*/, std::size_t /*most_waiting*/) { return -EOPNOTSUPP; }
  virtual tl::expected<Accepted, Result> accept(Thread& /*thread*/) {
    return tl::make_unexpected(-EOPNOTSUPP);
  }
  virtual Result shutdown(bool /*reads*/, bool /*writes*/) { return -EOPNOTSUPP; }
  virtual Result send(Thread& thread, Outgoing& message) = 0;
  virtual Result receive(Thread& thread, Incoming& message) = 0;
  [[nodiscard]] virtual SocketName own_name() const = 0;
  /// Gives nothing unless the socket is connected.
  [[nodiscard]] virtual std::optional<SocketName> peer_name() const = 0;
  [[nodiscard]] virtual bool is_listening() const { return false; }

  Result get_option(int level, int name, std::string& value);
  Result set_option(int level, int name, std::string_view value);

  Result read(Thread& thread, const Buffers& into, std::optional<std::uint64_t> offset) final;
  Result write(Thread& thread, const Buffers& from, std::optional<std::uint64_t> offset) final;
  Result ioctl(Thread& thread, unsigned request, Pointer argument) final;
  [[nodiscard]] struct stat status() const final;
  [[nodiscard]] std::string name() const final;

  Kernel& kernel;  ///< It may be gone by the time that the destructor runs.
  const Kind kind;
  SocketOptions options;
  int pending_error = 0;  ///< The next call that can report it does, as does SO_ERROR.

 protected:
  /// These two answer FIONREAD and SIOCOUTQ.
  [[nodiscard]] virtual std::size_t unread() const = 0;
  [[nodiscard]] virtual std::size_t unsent() const { return 0; }
  /// Gives the value of an option that only this kind of socket has, and that cannot be set.
  [[nodiscard]] virtual std::optional<std::string> report(int /*level*/, int /*name*/) const {
    return std::nullopt;
  }
  virtual void apply_options() {}

  /// Gives the pending error, negated, and forgets it. If there is none it gives `otherwise`.
  Result take_error(Result otherwise = 0);
  /// Gives the error of a stream that takes no more bytes, and sends SIGPIPE if that goes with it.
  static Result refuse_write(Thread& thread, const Outgoing& message, Result error);

  /// These two give the deadline of a call that starts now with those flags.
  [[nodiscard]] Time receive_deadline(int call_flags = 0) const;
  [[nodiscard]] Time send_deadline(int call_flags = 0) const;
  /// Blocks until `ready()` holds, and gives 0. At the deadline it gives -EAGAIN. As on Linux, a
  /// call with a timeout is not restarted after a signal.
  template <std::predicate Ready>
  Result await(Thread& thread, Time deadline, Ready ready) {
    if (deadline == at_once) return ready() ? 0 : -EAGAIN;
    const Result result = thread.wait(waiters(), ready, deadline);
    if (result == interrupted && deadline != never) return -EINTR;
    return result == -ETIMEDOUT ? -EAGAIN : result;
  }

 private:
  static constexpr Time at_once = Time::min();

  [[nodiscard]] Time deadline_after(Duration timeout, int call_flags) const;
  Result refuse_option(int level, int name, bool is_read) const;

  std::uint64_t inode_;
};

/// A socket leaves its list when it is destroyed.
using SocketList = boost::intrusive::list<Socket, boost::intrusive::constant_time_size<false>>;

}  // namespace derail::kernel

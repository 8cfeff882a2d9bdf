// Socket options. Those that only tune a real network are kept and given back, and do nothing else.

#include <derail/assert.hpp>
#include <derail/sim/program/sockets/internal/socket.hpp>

#include <fmt/format.h>
#include <linux/netlink.h>
#include <netinet/in.h>
#include <netinet/tcp.h>

#include <array>
#include <climits>

namespace derail::kernel {
namespace {

/// Linux's default size of a socket's buffers, and the most for which a program may ask.
constexpr int usual_buffer = 212'992;
constexpr int smallest_buffer = 4608;

struct NumericOption {
  enum class Form : std::uint8_t { flag, number, buffer_size };

  int level, name;
  Form form = Form::flag;
  int initial = 0;
  int least = INT_MIN, most = INT_MAX;
};

constexpr NumericOption number_option(int level, int name, int initial, int least = INT_MIN,
                                      int most = INT_MAX) {
  return {level, name, NumericOption::Form::number, initial, least, most};
}

constexpr auto numeric_options = std::to_array<NumericOption>({
    {SOL_SOCKET, SO_REUSEADDR},
    {SOL_SOCKET, SO_REUSEPORT},
    {SOL_SOCKET, SO_KEEPALIVE},
    {SOL_SOCKET, SO_BROADCAST},
    {SOL_SOCKET, SO_PASSCRED},
    {SOL_SOCKET, SO_OOBINLINE},
    {SOL_SOCKET, SO_DONTROUTE},
    {SOL_SOCKET, SO_SNDBUF, NumericOption::Form::buffer_size, usual_buffer},
    {SOL_SOCKET, SO_RCVBUF, NumericOption::Form::buffer_size, usual_buffer},
    number_option(SOL_SOCKET, SO_RCVLOWAT, 1),
    number_option(SOL_SOCKET, SO_PRIORITY, 0),
    number_option(SOL_SOCKET, SO_INCOMING_CPU, 0),
    number_option(SOL_SOCKET, SO_BUSY_POLL, 0, 0),

    {IPPROTO_TCP, TCP_NODELAY},
    {IPPROTO_TCP, TCP_CORK},
    {IPPROTO_TCP, TCP_FASTOPEN_CONNECT},
    {IPPROTO_TCP, TCP_QUICKACK, NumericOption::Form::flag, 1},
    number_option(IPPROTO_TCP, TCP_KEEPIDLE, 7200, 1, 32767),
    number_option(IPPROTO_TCP, TCP_KEEPINTVL, 75, 1, 32767),
    number_option(IPPROTO_TCP, TCP_KEEPCNT, 9, 1, 127),
    number_option(IPPROTO_TCP, TCP_USER_TIMEOUT, 0, 0),
    number_option(IPPROTO_TCP, TCP_MAXSEG, 1448, 0, 32767),
    number_option(IPPROTO_TCP, TCP_SYNCNT, 6, 1, 127),
    number_option(IPPROTO_TCP, TCP_LINGER2, 60),
    number_option(IPPROTO_TCP, TCP_DEFER_ACCEPT, 0),
    number_option(IPPROTO_TCP, TCP_WINDOW_CLAMP, 0),
    number_option(IPPROTO_TCP, TCP_FASTOPEN, 0, 0),
    number_option(IPPROTO_TCP, TCP_NOTSENT_LOWAT, 0),

    {IPPROTO_IP, IP_PKTINFO},
    {IPPROTO_IP, IP_FREEBIND},
    {IPPROTO_IP, IP_RECVERR},
    {IPPROTO_IP, IP_RECVTOS},
    {IPPROTO_IP, IP_BIND_ADDRESS_NO_PORT},
    {IPPROTO_IP, IP_MULTICAST_LOOP, NumericOption::Form::flag, 1},
    {IPPROTO_IP, IP_MULTICAST_ALL, NumericOption::Form::flag, 1},
    number_option(IPPROTO_IP, IP_MULTICAST_TTL, 1, -1, 255),
    number_option(IPPROTO_IP, IP_TOS, 0),
    number_option(IPPROTO_IP, IP_TTL, 64, -1, 255),
    number_option(IPPROTO_IP, IP_MTU_DISCOVER, IP_PMTUDISC_WANT, 0, IP_PMTUDISC_OMIT),

    {SOL_NETLINK, NETLINK_EXT_ACK},
    {SOL_NETLINK, NETLINK_GET_STRICT_CHK},
});

const NumericOption* find_option(int level, int name) {
  const auto* const found = std::ranges::find_if(numeric_options, [&](const NumericOption& option) {
    return option.level == level && option.name == name;
  });
  return found == numeric_options.end() ? nullptr : found;
}

bool has_level(Socket::Kind kind, int level) {
  if (level == SOL_SOCKET) return true;
  if (kind.family == AF_NETLINK) return level == SOL_NETLINK;
  return kind.family == AF_INET && (level == IPPROTO_IP || level == kind.protocol);
}

int checked_number(const NumericOption& option, std::string_view bytes) {
  const bool is_one_byte = option.level == IPPROTO_IP && bytes.size() < sizeof(int);
  const int value = is_one_byte ? value_in<unsigned char>(bytes) : value_in<int>(bytes);
  if (value < option.least || value > option.most) throw CallError{EINVAL};
  if (option.form == NumericOption::Form::flag) return value != 0 ? 1 : 0;
  if (option.form == NumericOption::Form::number) return value;
  // Linux doubles the size, to allow for its own bookkeeping.
  return std::max(2 * (value < 0 ? usual_buffer : std::min(value, usual_buffer)), smallest_buffer);
}

Duration checked_timeout(std::string_view bytes) {
  const auto time = value_in<timeval>(bytes);
  if (time.tv_usec < 0 || time.tv_usec >= 1'000'000) throw CallError{EDOM};
  if (time.tv_sec < 0) return 1ns;
  const Duration timeout = checked_duration(time);
  return timeout == Duration::max() ? 0ns : timeout;
}

std::optional<std::string> general_option(Socket& socket, int name) {
  switch (name) {
    case SO_TYPE: return bytes_of(socket.kind.type);
    case SO_DOMAIN: return bytes_of(socket.kind.family);
    case SO_PROTOCOL: return bytes_of(socket.kind.protocol);
    case SO_ACCEPTCONN: return bytes_of(socket.is_listening() ? 1 : 0);
    case SO_ERROR: return bytes_of(std::exchange(socket.pending_error, 0));
    case SO_INCOMING_NAPI_ID: return bytes_of(0);
    case SO_SNDLOWAT: return bytes_of(1);
    case SO_LINGER: return bytes_of(socket.options.lingering);
    case SO_RCVTIMEO: return bytes_of(as_timeval(socket.options.receive_timeout));
    case SO_SNDTIMEO: return bytes_of(as_timeval(socket.options.send_timeout));
    case SO_PEERCRED: return bytes_of(ucred{0, ~0U, ~0U});
    default: return std::nullopt;
  }
}

}  // namespace

int SocketOptions::number(int level, int name) const {
  if (const auto set = numbers.find({level, name}); set != numbers.end()) return set->second;
  const NumericOption* const option = find_option(level, name);
  DERAIL_ASSERT(option != nullptr);
  return option->initial;
}

Result Socket::get_option(int level, int name, std::string& value) {
  if (!has_level(kind, level)) return refuse_option(level, name, true);
  std::optional<std::string> found = report(level, name);
  if (!found && level == SOL_SOCKET) found = general_option(*this, name);
  if (!found && level == IPPROTO_IP && name == IP_OPTIONS) found = "";
  if (!found && find_option(level, name) != nullptr) found = bytes_of(options.number(level, name));
  if (!found) return refuse_option(level, name, true);
  value = *found;
  return 0;
}

Result Socket::set_option(int level, int name, std::string_view value) {
  if (!has_level(kind, level)) return refuse_option(level, name, false);
  const bool is_general = level == SOL_SOCKET;
  if (const NumericOption* const option = find_option(level, name)) {
    options.numbers[{level, name}] = checked_number(*option, value);
  } else if (is_general && name == SO_LINGER) {
    const auto [is_on, seconds] = value_in<linger>(value);
    options.lingering = is_on != 0 ? linger{1, seconds} : linger{0, options.lingering.l_linger};
  } else if (is_general && (name == SO_RCVTIMEO || name == SO_SNDTIMEO)) {
    (name == SO_RCVTIMEO ? options.receive_timeout : options.send_timeout) = checked_timeout(value);
  } else if (is_general && (name == SO_SNDBUFFORCE || name == SO_RCVBUFFORCE || name == SO_MARK)) {
    return -EPERM;
  } else {
    return refuse_option(level, name, false);
  }
  apply_options();
  return 0;
}

// Linux too refuses the options of another protocol, so those are nothing that derail lacks.
Result Socket::refuse_option(int level, int name, bool is_read) const {
  if (has_level(kind, level)) {
    kernel.owner.lacks(fmt::format("socket option {} of level {}", name, level));
    return -ENOPROTOOPT;
  }
  return kind.family == AF_UNIX || (kind.family == AF_INET && is_read) ? -EOPNOTSUPP : -ENOPROTOOPT;
}

}  // namespace derail::kernel

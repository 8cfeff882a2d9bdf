#include <derail/sim/isolation/internal/system.hpp>
#include <derail/sim/program/tracing/internal/host.hpp>
#include <derail/sim/program/tracing/internal/ticker.hpp>
#include <derail/sim/world/libc/internal/counter_trap.hpp>

#include <fmt/format.h>
#include <sched.h>
#include <sys/file.h>

#include <cstring>

namespace derail::kernel {

/// Keeps this thread, and the guests that it starts, on one core. They only ever take turns, and
/// handing over to another core costs several times as much.
class CorePin {
 public:
  CorePin() {
    const int current = sched_getcpu();
    if (current < 0 || sched_getaffinity(0, sizeof allowed_, &allowed_) != 0) return;
    int chosen = current;
    for (int step = 0; step < CPU_SETSIZE; ++step) {
      const int core = (current + step) % CPU_SETSIZE;
      if (!CPU_ISSET(core, &allowed_) || !claim(core)) continue;
      chosen = core;
      break;
    }
    cpu_set_t only{};
    CPU_SET(chosen, &only);
    pinned_ = sched_setaffinity(0, sizeof only, &only) == 0;
  }
  CorePin(const CorePin&) = delete;
  CorePin& operator=(const CorePin&) = delete;
  ~CorePin() {
    if (pinned_) sched_setaffinity(0, sizeof allowed_, &allowed_);
  }

 private:
  // A lock on the core's folder keeps two workers from choosing the same one, and leaves no file.
  bool claim(int core) {
    const std::string folder = fmt::format("/sys/devices/system/cpu/cpu{}", core);
    claim_ = detail::Descriptor(open(folder.c_str(), O_RDONLY | O_CLOEXEC));
    return flock(claim_.get(), LOCK_EX | LOCK_NB) == 0;
  }

  cpu_set_t allowed_{};
  bool pinned_ = false;
  detail::Descriptor claim_;
};

void keep_on_own_core(pid_t process) {
  cpu_set_t own{};
  if (sched_getaffinity(0, sizeof own, &own) == 0) sched_setaffinity(process, sizeof own, &own);
}

namespace {

Host& host_of_thread() {
  static thread_local std::shared_ptr<Host> host;
  if (host == nullptr || !host->is_own()) host = std::make_shared<Host>();
  return *host;
}

}  // namespace

Host::Use::Use() : host(host_of_thread()) {
  if (host.uses_ == 0) {
    host.ticker_ = std::make_unique<Ticker>();
    host.pin_ = std::make_unique<CorePin>();
    // A guest that was killed from outside may have left a descriptor in the channel.
    char byte = 0;
    while (recv(host.guest_channel(), &byte, 1, MSG_DONTWAIT) > 0) continue;
  }
  ++host.uses_;
}

Host::Use::~Use() {
  if (--host.uses_ > 0) return;
  detail::lift_counter_trap();
  host.pin_.reset();
  host.ticker_.reset();
}

Host::Host() : channel_(detail::socket_pair()) {}

Host::~Host() = default;

void Host::send_descriptor(int descriptor) const {
  char byte = 0;
  iovec data{&byte, 1};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof descriptor)> control{};
  const msghdr message{.msg_iov = &data,
                       .msg_iovlen = 1,
                       .msg_control = control.data(),
                       .msg_controllen = control.size()};
  cmsghdr* const rights = CMSG_FIRSTHDR(&message);
  rights->cmsg_len = CMSG_LEN(sizeof descriptor);
  rights->cmsg_level = SOL_SOCKET;
  rights->cmsg_type = SCM_RIGHTS;
  std::memcpy(CMSG_DATA(rights), &descriptor, sizeof descriptor);
  detail::checked(sendmsg(channel_[0].get(), &message, 0), "cannot pass a file to a program");
}

}  // namespace derail::kernel

#include <derail/sim/engine/input_error.hpp>
#include <derail/sim/isolation/internal/child.hpp>
#include <derail/sim/isolation/internal/exit_record.hpp>
#include <derail/sim/isolation/internal/guarded_process.hpp>
#include <derail/sim/isolation/internal/packet.hpp>
#include <derail/sim/isolation/internal/system.hpp>
#include <derail/sim/isolation/internal/watchdog.hpp>
#include <derail/sim/world/libc/internal/libc.hpp>

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include <algorithm>
#include <csignal>
#include <utility>

namespace derail {
namespace {

using detail::checked;
using Reason = detail::ExitRecord::Reason;

// For a send or receive that has failed. Only the code under test can have closed the socket.
void end_child_if_closed() {
  if (errno == EBADF || errno == ENOTSOCK) detail::end_if_child(Reason::closed_descriptors);
}

bool receive_exactly(int descriptor, char* bytes, std::size_t size) {
  for (std::size_t done = 0; done < size;) {
    const ssize_t count = TEMP_FAILURE_RETRY(recv(descriptor, bytes + done, size - done, 0));
    if (count < 0) end_child_if_closed();
    if (count <= 0) return false;
    done += count;
  }
  return true;
}

bool send_exactly(int descriptor, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t sent =
        TEMP_FAILURE_RETRY(send(descriptor, bytes.data(), bytes.size(), MSG_NOSIGNAL));
    if (sent < 0) {
      end_child_if_closed();
      return false;
    }
    bytes.remove_prefix(sent);
  }
  return true;
}

void dump_no_core() {
  // 1, not 0: only that also keeps the kernel from piping a core to a crash reporter.
  rlimit core{};
  getrlimit(RLIMIT_CORE, &core);
  core.rlim_cur = std::min<rlim_t>(1, core.rlim_max);
  setrlimit(RLIMIT_CORE, &core);
}

[[noreturn]] void run_body(const std::function<void(const Channel&)>& body, const Channel& parent) {
  try {
    body(parent);
  } catch (const InputError& error) {
    detail::end_child(Reason::bad_input, error.what());
  } catch (const Killed&) {
    detail::end_child(Reason::child_killed);
  } catch (const std::exception& error) {
    detail::end_child(Reason::exception, error.what());
  } catch (...) {
    detail::end_child(Reason::exception, "an exception of an unknown type left a child process");
  }
  detail::end_child(Reason::returned);
}

std::string end_of_file(int descriptor) {
  std::string text(detail::kept_output, '\0');
  const off_t start = std::max<off_t>(0, lseek(descriptor, 0, SEEK_END) - detail::kept_output);
  text.resize(std::max<ssize_t>(0, pread(descriptor, text.data(), text.size(), start)));
  return text;
}

}  // namespace

bool Channel::send(std::string_view message) const {
  const detail::Pulse::Waiting waiting;
  // A short message takes one system call, and a long one is not copied.
  const std::string_view start = message.substr(0, 1 << 16);
  return send_exactly(descriptor(), detail::packed(message.size()).append(start)) &&
         send_exactly(descriptor(), message.substr(start.size()));
}

std::optional<std::string> Channel::receive() const {
  const detail::Pulse::Waiting waiting;
  std::size_t size = 0;
  if (!receive_exactly(descriptor(), reinterpret_cast<char*>(&size), sizeof size)) return {};
  std::string message(size, '\0');
  if (!receive_exactly(descriptor(), message.data(), size)) return {};
  return message;
}

bool Channel::ready(Duration patience) const {
  const detail::Pulse::Waiting waiting;
  pollfd wanted{.fd = descriptor(), .events = POLLIN};
  const auto milliseconds = std::chrono::ceil<std::chrono::milliseconds>(patience);
  return poll(&wanted, 1, static_cast<int>(milliseconds.count())) > 0;
}

struct Child::State {
  explicit State(detail::Descriptor socket) : channel(std::move(socket)) {}

  Channel channel;
  detail::Descriptor output =
      detail::owned(memfd_create("derail output", MFD_CLOEXEC), "cannot buffer a process's output");
  Shared<detail::ExitRecord> record;
  std::optional<detail::GuardedProcess> process;
};

Child::Child(const std::function<void(const Channel& parent)>& body) {
  auto [near_end, far_end] = detail::socket_pair();
  const Channel to_parent(std::move(far_end));
  state_ = std::make_unique<State>(std::move(near_end));
  const int output = state_->output.get();
  fcntl(output, F_SETFL, O_APPEND);
  const auto no_input = detail::owned(open("/dev/null", O_RDONLY | O_CLOEXEC), "/dev/null");

  const auto become_child = [&] {
    std::signal(SIGINT, SIG_IGN);
    std::signal(SIGTERM, SIG_IGN);
    dump_no_core();
    detail::Libc::protect(to_parent.descriptor());
    detail::keep_exit_record(*state_->record);
    detail::unblock_signals();
    run_body(body, to_parent);
  };
  state_->process.emplace(detail::GuardedProcess::Streams{no_input.get(), output, output},
                          become_child, detail::Watcher(*state_->record));
}

Child::Child(Child&&) noexcept = default;
Child& Child::operator=(Child&&) noexcept = default;
Child::~Child() = default;

const Channel& Child::channel() const { return state_->channel; }
int Child::id() const { return state_->process->id(); }
Duration Child::longest_step() const { return state_->record->longest_step; }
Duration Child::current_step() const { return state_->record->current_step; }
std::string Child::output() const { return end_of_file(state_->output.get()); }

Ending Child::wait() {
  const detail::Pulse::Waiting waiting;
  const int status = state_->process->wait();
  return detail::read_ending(*state_->record, status, output());
}

SharedBytes::SharedBytes(std::size_t size)
    : data_(static_cast<char*>(mmap(nullptr, size, PROT_READ | PROT_WRITE,
                                    MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0))),
      size_(size) {
  checked(data_ == MAP_FAILED ? -1 : 0, "cannot share memory with other processes");
}

SharedBytes::~SharedBytes() { munmap(data_, size_); }

}  // namespace derail

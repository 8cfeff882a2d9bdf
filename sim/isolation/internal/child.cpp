#include <derail/sim/engine/input_error.hpp>
#include <derail/sim/isolation/internal/child.hpp>
#include <derail/sim/isolation/internal/last_words.hpp>
#include <derail/sim/isolation/internal/packet.hpp>
#include <derail/sim/isolation/internal/system.hpp>

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdio>
#include <utility>

namespace derail {
namespace {

using detail::checked;
using Reason = detail::LastWords::Reason;

bool receive_exactly(int descriptor, char* bytes, std::size_t size) {
  for (std::size_t done = 0; done < size;) {
    const ssize_t count = TEMP_FAILURE_RETRY(recv(descriptor, bytes + done, size - done, 0));
    if (count <= 0) return false;
    done += count;
  }
  return true;
}

bool send_exactly(int descriptor, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t sent =
        TEMP_FAILURE_RETRY(send(descriptor, bytes.data(), bytes.size(), MSG_NOSIGNAL));
    if (sent < 0) return false;
    bytes.remove_prefix(sent);
  }
  return true;
}

void become_child(pid_t parent, int output) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != parent) _exit(0);
  std::signal(SIGINT, SIG_IGN);
  std::signal(SIGTERM, SIG_IGN);
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  // 1, not 0: only that also keeps the kernel from piping a core to a crash reporter.
  rlimit core{};
  getrlimit(RLIMIT_CORE, &core);
  core.rlim_cur = std::min<rlim_t>(1, core.rlim_max);
  setrlimit(RLIMIT_CORE, &core);
  dup2(output, STDOUT_FILENO);
  dup2(output, STDERR_FILENO);
}

[[noreturn]] void live(const std::function<void(const Channel&)>& body, const Channel& parent) {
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
  constexpr off_t most = off_t{64} << 10;
  std::string text(most, '\0');
  const off_t start = std::max<off_t>(0, lseek(descriptor, 0, SEEK_END) - most);
  text.resize(std::max<ssize_t>(0, pread(descriptor, text.data(), text.size(), start)));
  return text;
}

}  // namespace

Channel::~Channel() { close(descriptor_); }

bool Channel::send(std::string_view message) const {
  const detail::Waiting waiting;
  // A short message takes one system call, and a long one is not copied.
  const std::string_view start = message.substr(0, 1 << 16);
  return send_exactly(descriptor_, detail::packed(message.size()).append(start)) &&
         send_exactly(descriptor_, message.substr(start.size()));
}

std::optional<std::string> Channel::receive() const {
  const detail::Waiting waiting;
  std::size_t size = 0;
  if (!receive_exactly(descriptor_, reinterpret_cast<char*>(&size), sizeof size)) return {};
  std::string message(size, '\0');
  if (!receive_exactly(descriptor_, message.data(), size)) return {};
  return message;
}

bool Channel::ready(Duration patience) const {
  const detail::Waiting waiting;
  pollfd wanted{.fd = descriptor_, .events = POLLIN};
  const auto milliseconds = std::chrono::ceil<std::chrono::milliseconds>(patience);
  return poll(&wanted, 1, static_cast<int>(milliseconds.count())) > 0;
}

struct Child::State {
  explicit State(int descriptor) : channel(descriptor) {}
  State(const State&) = delete;
  State& operator=(const State&) = delete;
  ~State() {
    if (id <= 0) return;
    kill(id, SIGKILL);
    TEMP_FAILURE_RETRY(waitpid(id, nullptr, 0));
  }

  Channel channel;
  detail::Descriptor output{
      checked(memfd_create("derail output", MFD_CLOEXEC), "cannot buffer a process's output")};
  Shared<detail::LastWords> words;
  pid_t id = 0;
};

Child::Child(const std::function<void(const Channel& parent)>& body) {
  std::array<int, 2> ends{};
  checked(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()),
          "cannot connect to a new process");
  const Channel to_parent(ends[1]);
  state_ = std::make_unique<State>(ends[0]);
  fcntl(state_->output.get(), F_SETFL, O_APPEND);

  std::fflush(nullptr);
  const pid_t parent = getpid();
  state_->id = checked(fork(), "cannot start a process");
  if (state_->id != 0) return;
  become_child(parent, state_->output.get());
  detail::keep_last_words(*state_->words);
  live(body, to_parent);
}

Child::Child(Child&&) noexcept = default;
Child& Child::operator=(Child&&) noexcept = default;
Child::~Child() = default;

const Channel& Child::channel() const { return state_->channel; }
int Child::id() const { return state_->id; }
Duration Child::longest_step() const { return state_->words->longest_step; }

Ending Child::wait() {
  const detail::Waiting waiting;
  int status = 0;
  checked(TEMP_FAILURE_RETRY(waitpid(state_->id, &status, 0)), "cannot wait for a process");
  state_->id = 0;
  return detail::read_ending(*state_->words, status, end_of_file(state_->output.get()));
}

SharedBytes::SharedBytes(std::size_t size)
    : data_(static_cast<char*>(mmap(nullptr, size, PROT_READ | PROT_WRITE,
                                    MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0))),
      size_(size) {
  checked(data_ == MAP_FAILED ? -1 : 0, "cannot share memory with other processes");
}

SharedBytes::~SharedBytes() { munmap(data_, size_); }

}  // namespace derail

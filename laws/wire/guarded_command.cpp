#include <derail/laws/wire/internal/guarded_command.hpp>

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <csignal>

namespace derail::laws::wire {
namespace {

constexpr int cannot_start = 126;  // As a shell reports it.
constexpr const char* start_refused = "cannot start a program";

struct Pipe {
  Pipe() {
    std::array<int, 2> ends{};
    derail::detail::checked(pipe2(ends.data(), O_CLOEXEC), start_refused);
    reader = derail::detail::owned(ends[0], start_refused);
    writer = derail::detail::owned(ends[1], start_refused);
  }

  Descriptor reader;
  Descriptor writer;
};

Descriptor non_blocking(Descriptor descriptor) {
  derail::detail::checked(fcntl(descriptor.get(), F_SETFL, O_NONBLOCK), start_refused);
  return descriptor;
}

[[noreturn]] void become_shell(const std::string& command) {
  // In a session of its own it cannot wait for our terminal, and `kill 0` spares its guardian.
  setsid();
  std::signal(SIGPIPE, SIG_DFL);
  derail::detail::unblock_signals();
  execl("/bin/sh", "sh", "-c", command.c_str(), nullptr);
  _exit(cannot_start);
}

}  // namespace

GuardedCommand::GuardedCommand(const std::string& command) {
  Pipe input;
  Pipe output;
  Pipe errors;
  input_ = non_blocking(std::move(input.writer));
  input_reader_ = std::move(input.reader);
  output_ = non_blocking(std::move(output.reader));
  errors_ = non_blocking(std::move(errors.reader));
  shell_.emplace(std::array{input_reader_.get(), output.writer.get(), errors.writer.get()},
                 [&] { become_shell(command); });
}

}  // namespace derail::laws::wire

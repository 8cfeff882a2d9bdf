#include <derail/laws/wire/fields.hpp>
#include <derail/laws/wire/internal/guarded_command.hpp>
#include <derail/laws/wire/internal/lines.hpp>
#include <derail/laws/wire/internal/message.hpp>
#include <derail/laws/wire/program.hpp>
#include <derail/sim/engine/input_error.hpp>

#include <fmt/format.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>

namespace derail::laws::wire {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::size_t kept_error_bytes = 2000;
constexpr auto time_to_exit = 500ms;
constexpr Duration least_patience = 200ms;
constexpr Duration start_poll = 10ms;
constexpr int first_reply_factor = 3;

using Chunk = std::array<char, 65536>;

// What is ready now. Closes the descriptor at its end.
std::string_view read_ready(Descriptor& source, Chunk& chunk) {
  const ssize_t size = read(source.get(), chunk.data(), chunk.size());
  if (size == 0) source.close();
  return {chunk.data(), static_cast<std::size_t>(std::max<ssize_t>(size, 0))};
}

std::string excerpt(std::string_view text) {
  constexpr std::size_t shown = 80;
  return fmt::format("`{}{}`", text.substr(0, shown), text.size() > shown ? "..." : "");
}

}  // namespace

struct Program::Process {
  explicit Process(const std::string& command) : child(command) {}

  // Whether it has taken anything out of the pipe to its standard input.
  bool has_read() {
    int unread = 0;
    return ioctl(child.input().get(), FIONREAD, &unread) != 0 || unread < bytes_written;
  }

  GuardedCommand child;
  std::string unsent;
  std::int64_t bytes_written = 0;
  LineSplitter replies;
  bool printed = false;
  bool replied = false;
  Chunk chunk;
};

Program::Program(std::string command, Duration timeout, Duration start_timeout)
    : command_(std::move(command)),
      timeout_(timeout),
      start_timeout_(std::max(start_timeout, timeout)) {}

Program::~Program() {
  if (!process_) return;
  // A sound program gets the chance to finish its own files, such as a coverage profile.
  process_->child.input().close();
  process_->child.wait(time_to_exit);
}

Json Program::answer(const Json& request) {
  send(request);
  return receive();
}

void Program::send(const Json& request) {
  if (!process_) {
    error_output_.clear();
    process_ = std::make_unique<Process>(command_);
  }
  process_->unsent += to_text(request);
  process_->unsent += '\n';
}

Json Program::receive(Patience patience) {
  if (!process_) throw std::logic_error("Program::receive has no request to wait for");
  Duration limit = timeout_;
  if (!process_->replied) {
    if (!await_start()) {
      return give_up("start", fmt::format("the program did not start to read its input within {}",
                                          derail::to_string(start_timeout_)));
    }
    limit = std::min(limit, Duration::max() / first_reply_factor) * first_reply_factor;
  } else if (patience == Patience::brief) {
    limit = std::min(limit, std::max(least_patience, 4 * slowest_reply_));
  }
  const Clock::time_point start = Clock::now();
  Duration waited{};
  std::optional<std::string_view> line;
  while (!(line = process_->replies.next())) {
    if (process_->child.output().get() < 0) return give_up("exit", why_output_ended());
    if (waited >= limit) {
      const std::string_view begun = process_->replies.unfinished();
      return give_up(
          "timeout",
          fmt::format("the program gave no reply within {}: {}", derail::to_string(limit),
                      begun.empty()
                          ? "it hangs, or does not flush its output after each line"
                          : "it printed " + excerpt(begun) + " and did not end the line"));
    }
    move_bytes(limit - waited);
    waited = Clock::now() - start;
  }
  if (process_->replied) slowest_reply_ = std::max(slowest_reply_, waited);
  process_->replied = ever_replied_ = true;
  try {
    return parse_line(*line);
  } catch (const MalformedRequest& error) {
    return give_up("garbage",
                   fmt::format("the program printed {}: {}", excerpt(*line), error.what()));
  }
}

void Program::stop() {
  if (!process_) return;
  collect_errors();
  process_.reset();
}

// No event tells a writer that its pipe was read, so this looks again and again.
bool Program::await_start() {
  const Clock::time_point launch = Clock::now();
  while (!process_->printed && !process_->has_read()) {
    if (Clock::now() - launch >= start_timeout_) return false;
    move_bytes(start_poll);
  }
  return true;
}

void Program::move_bytes(Duration longest_wait) {
  GuardedCommand& child = process_->child;
  std::string& unsent = process_->unsent;
  if (!unsent.empty()) {
    const ssize_t written = write(child.input().get(), unsent.data(), unsent.size());
    if (written > 0) {
      unsent.erase(0, written);
      process_->bytes_written += written;
    }
  }
  std::array<pollfd, 3> streams = {{{unsent.empty() ? -1 : child.input().get(), POLLOUT, 0},
                                    {child.output().get(), POLLIN, 0},
                                    {child.errors().get(), POLLIN, 0}}};
  const auto wait =
      std::chrono::ceil<std::chrono::milliseconds>(std::min<Duration>(longest_wait, 1h));
  poll(streams.data(), streams.size(), static_cast<int>(wait.count()));
  if (streams[1].revents != 0) {
    // The end of its output counts too, since it will never start after that.
    process_->printed = true;
    process_->replies.append(read_ready(child.output(), process_->chunk));
  }
  if (streams[2].revents != 0) collect_errors();
}

void Program::collect_errors() {
  error_output_ += read_ready(process_->child.errors(), process_->chunk);
  if (error_output_.size() > kept_error_bytes) {
    error_output_.erase(0, error_output_.size() - kept_error_bytes);
  }
}

std::string Program::why_output_ended() {
  const std::optional<int> status =
      process_->child.wait(std::chrono::ceil<std::chrono::milliseconds>(
          std::min<Duration>(timeout_, default_reply_timeout)));
  if (!status) return "the program closed its standard output";
  if (WIFSIGNALED(*status)) {
    return fmt::format("the program was killed by signal {} ({})", WTERMSIG(*status),
                       strsignal(WTERMSIG(*status)));
  }
  const int code = WEXITSTATUS(*status);
  if (!ever_replied_ && (code == 126 || code == 127)) {
    stop();
    throw InputError(
        fmt::format("cannot run `{}`: {}", command_,
                    error_output_.substr(0, error_output_.find_last_not_of('\n') + 1)));
  }
  const std::string_view begun = process_->replies.unfinished();
  return fmt::format("the program exited with status {}{}", code,
                     begun.empty() ? "" : " after the unended line " + excerpt(begun));
}

Json Program::give_up(std::string_view cause, const std::string& message) {
  stop();
  return no_reply(cause, message);
}

Json no_reply(std::string_view cause, const std::string& message) {
  return err("NoReply", {{"cause", cause}, {"message", message}});
}

std::string no_reply_cause(const Json& reply) {
  const auto cause = reply.find("cause");
  if (cause == reply.end() || !cause->is_string() || reply.value("err", Json()) != "NoReply")
    return {};
  return *cause;
}

}  // namespace derail::laws::wire

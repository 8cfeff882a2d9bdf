#pragma once

#include <derail/laws/wire/subject.hpp>
#include <derail/sim/engine/time.hpp>

#include <memory>
#include <string>
#include <string_view>

namespace derail::laws::wire {

inline constexpr Duration default_reply_timeout = 4s;
inline constexpr Duration default_start_timeout = 30s;

/// Runs another program under `/bin/sh -c` from the first request on. Neither it nor anything that
/// it starts outlives this object or this process.
///
/// If it exits, hangs, floods or prints what is not a JSON object, it is stopped and the reply is
/// `no_reply`, with the cause "exit", "timeout" or "garbage". A command that the shell cannot run
/// is an InputError.
///
/// A program has started once it reads its input or prints something. `timeout` runs only from
/// then, and is tripled for the first reply, as programs leave some of their setup until they are
/// asked. One that has not started within the longer of the two timeouts is stopped, with the
/// cause "start".
class Program final : public Subject {
 public:
  enum class Patience {
    full,   ///< Wait for the whole timeout.
    brief,  ///< Wait a few times as long as the slowest reply so far.
  };

  explicit Program(std::string command, Duration timeout = default_reply_timeout,
                   Duration start_timeout = default_start_timeout);
  ~Program() override;

  Json answer(const Json& request) override;

  /// Queues a request, so that many can be on their way before the first `receive`.
  void send(const Json& request);

  /// Returns the reply to the oldest request that has had none.
  Json receive(Patience patience = Patience::full);

  /// Kills the process. The next request starts another.
  void stop();

  bool running() const { return process_ != nullptr; }

  /// Returns the last of what the latest process wrote to standard error.
  const std::string& error_output() const { return error_output_; }

 private:
  struct Process;

  bool await_start();
  void move_bytes(Duration longest_wait);
  void collect_errors();
  std::string why_output_ended();
  Json give_up(std::string_view cause, const std::string& message);

  std::string command_;
  Duration timeout_;
  Duration start_timeout_;
  Duration slowest_reply_{};
  bool ever_replied_ = false;
  std::string error_output_;
  std::unique_ptr<Process> process_;
};

/// Stands for a reply that never came: `{"err":"NoReply","cause":...,"message":...}`.
Json no_reply(std::string_view cause, const std::string& message);

/// Returns the cause if `reply` is a `no_reply`, and otherwise an empty string.
std::string no_reply_cause(const Json& reply);

}  // namespace derail::laws::wire

#pragma once

#include <derail/laws/machines/internal/shrinker.hpp>
#include <derail/laws/wire/program.hpp>

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace derail::laws::machines {

struct WrongReply {
  /// This is the place of the request in its case.
  std::size_t index;
  Json got;
};

Mismatch cut_at(const Transcript& tried, const WrongReply& wrong);

/// The ways of running a case.
class Runner {
 public:
  virtual ~Runner() = default;

  /// Runs it as fast as may be, and gives every wrong reply until the subject cannot go on.
  virtual std::vector<WrongReply> search(const Transcript& tried) = 0;
  /// Gives the first wrong reply of a case that is likely to fail as `original` did.
  virtual std::optional<Mismatch> rerun(const Transcript& tried, const Json& /*original*/) {
    return first_of(tried, search(tried));
  }
  /// Gives the first wrong reply that a user would see who has only this case.
  virtual std::optional<Mismatch> confirm(const Transcript& tried) {
    return first_of(tried, search(tried));
  }
  /// Tells whether the search has stopped waiting the whole timeout, as it does once a hang has
  /// been confirmed. It may then take a slow reply for another hang.
  [[nodiscard]] virtual bool is_hasty() const { return false; }
  /// Gets rid of anything that earlier cases left behind.
  virtual void start_afresh() {}
  virtual std::string error_output() { return {}; }

  /// Returns the time since the first reply, which leaves out a program's start-up.
  [[nodiscard]] Duration time_searched() const {
    return first_reply_ ? std::chrono::steady_clock::now() - *first_reply_ : Duration{};
  }

 protected:
  /// Gives the reply to the request at `index`. `diverged` says that an earlier reply was wrong.
  using ReplyTo = std::function<Json(std::size_t index, bool diverged)>;

  /// Asks for each reply in turn, until the subject cannot go on.
  std::vector<WrongReply> compare(const Transcript& tried, const ReplyTo& reply_to);

  static std::optional<Mismatch> first_of(const Transcript& tried,
                                          const std::vector<WrongReply>& wrong);

 private:
  std::optional<std::chrono::steady_clock::time_point> first_reply_;
};

std::unique_ptr<Runner> subject_runner(wire::Subject& subject);
std::unique_ptr<Runner> program_runner(wire::Program& program);

}  // namespace derail::laws::machines

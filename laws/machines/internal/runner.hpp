#pragma once

#include <derail/laws/machines/internal/shrinker.hpp>
#include <derail/laws/wire/program.hpp>

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <string>

namespace derail::laws::machines {

/// The ways of running a case. Each gives its first wrong reply, if it has one.
class Runner {
 public:
  virtual ~Runner() = default;

  /// As fast as may be.
  virtual std::optional<Mismatch> search(const Transcript& tried) = 0;
  /// For a case that is likely to fail as `original` did.
  virtual std::optional<Mismatch> rerun(const Transcript& tried, const Json& /*original*/) {
    return search(tried);
  }
  /// As a user would who has only this case.
  virtual std::optional<Mismatch> confirm(const Transcript& tried) { return search(tried); }
  /// Gets rid of anything that earlier cases left behind.
  virtual void start_afresh() {}
  virtual std::string error_output() { return {}; }

  /// Returns the time since the first reply, which leaves out a program's start-up.
  [[nodiscard]] Duration time_searched() const {
    return first_reply_ ? std::chrono::steady_clock::now() - *first_reply_ : Duration{};
  }

 protected:
  /// Asks for each reply in turn, by the request's index, and cuts the case at the first wrong one.
  std::optional<Mismatch> compare(const Transcript& tried,
                                  const std::function<Json(std::size_t)>& reply_to);

 private:
  std::optional<std::chrono::steady_clock::time_point> first_reply_;
};

std::unique_ptr<Runner> subject_runner(wire::Subject& subject);
std::unique_ptr<Runner> program_runner(wire::Program& program);

}  // namespace derail::laws::machines

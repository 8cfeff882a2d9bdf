#pragma once

#include <derail/laws/machines/internal/shrinker.hpp>
#include <derail/laws/wire/program.hpp>

#include <memory>
#include <optional>
#include <string>

namespace derail::laws::machines {

/// The ways of running a case. Each gives its first wrong reply, if it has one.
class Runner {
 public:
  virtual ~Runner() = default;

  /// As fast as may be.
  virtual std::optional<Failure> search(const Case& tried) = 0;
  /// For a case that is likely to fail as `original` did.
  virtual std::optional<Failure> rerun(const Case& tried, const Json& /*original*/) {
    return search(tried);
  }
  /// As a user would who has only this case.
  virtual std::optional<Failure> confirm(const Case& tried) { return search(tried); }
  /// Gets rid of anything that earlier cases left behind.
  virtual void start_afresh() {}
  virtual std::string error_output() { return {}; }
};

std::unique_ptr<Runner> subject_runner(wire::Subject& subject);
std::unique_ptr<Runner> program_runner(wire::Program& program);

}  // namespace derail::laws::machines

#pragma once

#include <derail/assert.hpp>
#include <derail/sim/world/decisions/internal/source.hpp>

namespace derail::detail {

/// Puts a run's questions to its source, and adds the answers to the run's digest.
class Decider {
 public:
  Decider(Source& source, Digest& digest) : source_(&source), digest_(digest) {}

  [[nodiscard]] Source& source() const { return *source_; }

  std::int64_t number(const Draw& draw) {
    const std::int64_t value = in_range(draw);
    if (value != draw.range.simplest) digest_.add(static_cast<std::uint64_t>(value));
    return value;
  }

  Duration duration(const Draw& draw) {
    const std::int64_t value = in_range(draw);
    digest_.add(static_cast<std::uint64_t>(value));
    return Duration(value);
  }

  /// The answer's value is the place of a named outcome.
  Answer named(const Draw& draw) {
    const Answer answer = source_->decide(draw);
    if (answer.value == draw.range.simplest) return answer;
    const auto outcome = static_cast<std::size_t>(answer.value);
    DERAIL_ASSERT(outcome < draw.outcomes().size() && draw.is_open(outcome));
    digest_.add(draw.key() + outcome);
    return answer;
  }

  /// The place of the value that a parameter with named choices takes.
  std::size_t choice(const Label& parameter, std::span<const NamedOutcome> choices) {
    constexpr Kind kind = Kind::parameter_choice;
    return named({.kind = kind, .site = site_of(kind, parameter), .choices = &choices}).value;
  }

  /// Once a run has ended, the code that is being unwound gets the simplest answers.
  void close() { source_ = &simplest_; }

 private:
  std::int64_t in_range(const Draw& draw) {
    const std::int64_t value = source_->decide(draw).value;
    DERAIL_SLOW_ASSERT(draw.range.least <= value && value <= draw.range.most);
    return value;
  }

  Source* source_;
  Digest& digest_;
  Source simplest_;
};

}  // namespace derail::detail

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

  /// A node's own choice of a number from 0 to `most`. Nodes make very many, so one draw is reused.
  std::int64_t own_number(const Site& site, std::uint32_t index, std::int64_t most) {
    own_number_.site.key = site.key;
    own_number_.site.names[0] = site.names[0];
    own_number_.site.names[1] = site.names[1];
    own_number_.index = index;
    own_number_.range.most = most;
    const std::int64_t value = in_range(own_number_);
    digest_.add(static_cast<std::uint64_t>(value));
    return value;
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
  Draw own_number_{Kind::chosen_number};
  Source simplest_;
};

}  // namespace derail::detail

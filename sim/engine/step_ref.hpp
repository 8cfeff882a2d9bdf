#pragma once

#include <cstdint>

namespace derail {

/// A step's place in its run's trace, from 1.
using StepNumber = std::uint32_t;
inline constexpr StepNumber no_step = 0;

namespace detail {
class Tracer;

/// The tracer of this thread's run keeps this up to date. Without a trace it stays `no_step`.
inline constinit thread_local StepNumber step_under_way = no_step;
}  // namespace detail

/// A step that a check remembers, so that its verdict can cite it. It is empty unless someone reads
/// the run's trace. A run must not depend on that, so there is no way to look inside.
class StepRef {
 public:
  StepRef() = default;

 private:
  friend detail::Tracer;
  friend StepRef this_step();
  explicit StepRef(StepNumber number) : number_(number) {}

  StepNumber number_ = no_step;
};

/// Gives the latest step of the handler, timer or task that is running. Inside a call of a store,
/// that is the call. It costs one read of memory.
inline StepRef this_step() { return StepRef(detail::step_under_way); }

}  // namespace derail

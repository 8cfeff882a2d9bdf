#include <derail/sim/engine/internal/pulse.hpp>

#include <utility>

namespace derail::detail {
namespace {

thread_local Pulse::Counts private_counts;
thread_local Pulse::Counts* shared_counts = nullptr;
thread_local const Pulse* innermost_pulse = nullptr;

}  // namespace

Pulse::Waiting::Waiting() { ++counts().waits; }
Pulse::Waiting::~Waiting() { --counts().waits; }

Pulse::Pulse(std::function<Position()> locate)
    : locate_(std::move(locate)),
      outer_(std::exchange(innermost_pulse, this)),
      outer_steps_(std::exchange(counts().steps, 0)) {
  ++counts().runs;
}

Pulse::~Pulse() {
  counts().steps = outer_steps_;
  ++counts().runs;
  innermost_pulse = outer_;
}

Pulse::Counts& Pulse::counts() {
  return shared_counts != nullptr ? *shared_counts : private_counts;
}

void Pulse::count_in(Counts& shared) { shared_counts = &shared; }

Pulse::Position Pulse::position() {
  return innermost_pulse != nullptr ? innermost_pulse->locate_() : Position{};
}

}  // namespace derail::detail

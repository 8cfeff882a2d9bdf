#include <derail/sim/engine/internal/pulse.hpp>

namespace derail::detail {
namespace {

thread_local volatile std::uint64_t earlier_beats = 0;
thread_local const volatile std::uint64_t* volatile live_steps = nullptr;

}  // namespace

Pulse::Pulse(const std::uint64_t& steps) : outer_(live_steps) {
  live_steps = &steps;
  earlier_beats = earlier_beats + 1;
}

Pulse::~Pulse() {
  earlier_beats = read() + 1;
  live_steps = outer_;
}

std::uint64_t Pulse::read() { return earlier_beats + (live_steps != nullptr ? *live_steps : 0); }

}  // namespace derail::detail

#include <derail/model/router/projection_router.hpp>

#include <benchmark/benchmark.h>
#include <sys/single_threaded.h>

#include <array>
#include <string>
#include <utility>

namespace derail::router {
namespace {

constexpr TypeCode observed{1};

class EmptyProjection final : public Projection {
 public:
  [[nodiscard]] std::vector<TypeCode> observes() const override { return {observed}; }
  Status on_event(const Event& event, const Context& /*context*/) override {
    last_applied_ = event.position;
    return {};
  }
  [[nodiscard]] std::optional<Position> last_applied() const override { return last_applied_; }

 private:
  std::optional<Position> last_applied_;
};

/// Four projections, and payloads of the size given. Neighbouring events have different payloads,
/// so each dispatch takes one reference and drops another.
void dispatch(benchmark::State& state) {
  ProjectionRouter router;
  for (int count = 0; count < 4; ++count) {
    router.register_projection(std::make_shared<EmptyProjection>());
  }
  if (!router.promote_to_active()) state.SkipWithError("the router would not become active");
  std::array<Event, 16> events;
  for (Event& event : events) event = {{}, observed, Payload(std::string(state.range(0), 'x'))};

  const Context context;
  std::uint64_t number = 0;
  std::uint64_t applied = 0;
  for ([[maybe_unused]] auto iteration : state) {
    Event& event = events[number % events.size()];
    event.position = {number / events.size(), number % events.size()};
    applied += router.dispatch(event, context).value_or(0);
    ++number;
  }
  if (applied != 4 * number) state.SkipWithError("an event missed a projection");
  state.SetItemsProcessed(state.iterations());
}

/// Once a process has started a thread, its reference counts are atomic for good. A real thread
/// would so slow every later benchmark, and this sets only the flag that one would.
void dispatch_beside_threads(benchmark::State& state) {
  const char before = std::exchange(__libc_single_threaded, 0);
  dispatch(state);
  __libc_single_threaded = before;
}

BENCHMARK(dispatch)->Name("router/dispatch")->Arg(16)->Arg(1024);
BENCHMARK(dispatch_beside_threads)->Name("router/dispatch_beside_threads")->Arg(1024);

}  // namespace
}  // namespace derail::router

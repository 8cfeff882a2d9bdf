// The manual's examples of checking one's own code.

#include <derail/laws/broker/subject.hpp>
#include <derail/laws/coverage/subject.hpp>
#include <derail/laws/cursor/checkers.hpp>
#include <derail/laws/gate/gtest.hpp>
#include <derail/laws/machines/gtest.hpp>
#include <derail/laws/projector/subject.hpp>
#include <derail/model/coverage/memory.hpp>

#include "pages.hpp"
#include "window.hpp"

#include <fmt/format.h>

using derail::gate::StationId;
using derail::manual::Window;

template <>
struct derail::gate::Wakeups<Window> {
  // The event, which is not stale, keeps its status until one of these marks is reached.
  static void awaited(std::uint64_t released, StationId, const Window::Dep& dep, Marks& marks) {
    if (released < dep.opens) marks.push_back({.counter = 0, .level = dep.opens});
    marks.push_back({.counter = 0, .level = dep.closes});
  }
  // The new level of each counter that releasing the event has raised.
  static void reached(std::uint64_t released, StationId, const Window::Dep&, Marks& marks) {
    marks.push_back({.counter = 0, .level = released});
  }
};

namespace derail::manual {
namespace {

using namespace derail::laws;

TEST(Window, ObeysTheLaws) { EXPECT_TRUE(derail::laws::obeys_gate_laws<Window>()); }

struct RevivesStaleEvents : Window {
  static bool stale(Progress released, StationId /*sender*/, const Dep& dep) {
    return released == dep.closes;
  }
};

TEST(Window, FailsAsShownWithEquality) {
  const std::string report = obeys_gate_laws<RevivesStaleEvents>().message();
  EXPECT_TRUE(shows("gates.md", report + "\n"));
}

int auditing() {
  OrderedDelivery audit("the audit log");
  for (const int offset : {1, 2, 3}) {
    if (!audit.owe(offset).holds()) return 1;
  }
  for (const int offset : {1, 3}) {
    const derail::Verdict verdict = audit.deliver(offset);
    if (verdict.holds()) continue;
    const auto& [cause, expected, actual] = verdict.violation();
    fmt::print("{}\nexpected: {}\nactual: {}\n", cause, expected, actual);
  }
  return 0;
}

TEST(Checkers, ReportAsShown) { EXPECT_TRUE(shows("checkers.md", output_of(auditing))); }

struct NeverCancels : broker::ForwardingBroker {
  using ForwardingBroker::ForwardingBroker;
  broker::Outcome<void> cancel(std::string_view /*subscription*/) override { return {}; }
};

TEST(NeverCancels, DiffersFromTheReference) {
  const auto subject = laws::broker_subject([](const auto& settings, const auto& environment) {
    return broker::open_broker(settings, environment).map([](auto inner) {
      return std::make_unique<NeverCancels>(std::move(inner));
    });
  });
  EXPECT_FALSE(matches_reference(Component::broker, *subject, {.fail_fast = true}));
}

using YourFeed = projector::InMemoryFeed;

TEST(YourFeed, MatchesTheReference) {
  const auto subject =
      derail::laws::projector_subject_for({.feed = [] { return std::make_shared<YourFeed>(); }});
  EXPECT_TRUE(matches_reference(Component::projector, *subject, {.requests = 2000}));
}

using MyStore = coverage::InMemoryCoverage;

TEST(MyStore, MatchesTheReference) {
  const auto subject = coverage_subject_for<MyStore>();
  EXPECT_TRUE(matches_reference(Component::coverage, *subject, {.seed = 1, .requests = 50'000}));
}

}  // namespace
}  // namespace derail::manual

#include <derail/model/router/projection_router.hpp>
#include <derail/model/router/reference.hpp>

#include <gtest/gtest.h>

#include <limits>
#include <stdexcept>

namespace derail::router {
namespace {

using namespace std::chrono_literals;

struct Recorder final : Projection {
  explicit Recorder(std::vector<TypeCode> observed) : types(std::move(observed)) {}

  [[nodiscard]] std::vector<TypeCode> observes() const override { return types; }
  [[nodiscard]] std::optional<Position> last_applied() const override { return applied; }

  Status on_event(const Event& event, const Context& context) override {
    ++calls;
    seen_context = context;
    if (throws) throw std::runtime_error("crash");
    if (failing) return fail(Storage{"disk"});
    applied = event.position;
    return {};
  }
  Status on_state_change(State target) override {
    notices.push_back(target);
    if (failing) return fail(MissingRow{});
    return {};
  }

  std::vector<TypeCode> types;
  std::optional<Position> applied;
  std::vector<State> notices;
  Context seen_context;
  int calls = 0;
  bool failing = false;
  bool throws = false;
};

Event event(std::uint64_t tick, std::uint64_t sequence, const char* payload = "a",
            std::uint32_t type = 1) {
  return {{tick, sequence}, TypeCode{type}, Payload(payload)};
}

template <class Implementation>
class Routers : public testing::Test {
 protected:
  std::shared_ptr<Recorder> add(std::vector<TypeCode> types = {TypeCode{1}}) {
    auto projection = std::make_shared<Recorder>(std::move(types));
    router.register_projection(projection);
    return projection;
  }

  void activate() { ASSERT_TRUE(router.promote_to_active()); }

  /// The count or the error, as text.
  std::string send(const Event& sent) {
    const auto result = router.dispatch(sent, {});
    return result ? std::to_string(*result) : to_string(result.error());
  }

  Implementation router;
};

using Implementations = testing::Types<ProjectionRouter, ReferenceRouter>;
TYPED_TEST_SUITE(Routers, Implementations);

TYPED_TEST(Routers, WritesOnlyWhileActiveAndNeverLeavesDraining) {
  const auto projection = this->add();
  EXPECT_EQ(this->send(event(0, 0)), "NotActive: the router is Passive");
  this->activate();
  this->activate();
  EXPECT_EQ(this->send(event(0, 0)), "1");
  ASSERT_TRUE(this->router.begin_draining());
  EXPECT_EQ(this->send(event(0, 0)), "NotActive: the router is Draining");
  EXPECT_EQ(this->router.demote_to_passive(), fail(Error(NotActive{State::draining})));
  EXPECT_EQ(this->router.promote_to_active(), fail(Error(NotActive{State::draining})));
  EXPECT_EQ(projection->notices, (std::vector{State::active, State::active, State::draining}));
}

TYPED_TEST(Routers, AVetoStopsATransitionWhereItIs) {
  const auto first = this->add();
  this->add()->failing = true;
  const auto third = this->add();
  EXPECT_EQ(this->router.promote_to_active(), fail(Error(MissingRow{})));
  EXPECT_EQ(this->router.state(), State::passive);
  EXPECT_EQ(first->notices.size(), 1);
  EXPECT_TRUE(third->notices.empty());
}

TYPED_TEST(Routers, RefusesEveryBreakInOrder) {
  this->add();
  this->activate();
  EXPECT_EQ(this->send(event(3, 5)), "1");
  EXPECT_EQ(this->send(event(3, 5)), "0");
  EXPECT_EQ(this->send(event(3, 5, "b")), "PositionConflict: another event is at 3.5");
  EXPECT_EQ(this->send(event(3, 5, "a", 2)), "PositionConflict: another event is at 3.5");
  EXPECT_EQ(this->send(event(3, 4)), "SequenceBackward: 3.4 is before 3.5");
  EXPECT_EQ(this->send(event(3, 7)), "SequenceGap: 3.7 cannot follow 3.5");
  EXPECT_EQ(this->send(event(4, 6)), "SequenceGap: 4.6 cannot follow 3.5");
  EXPECT_EQ(this->send(event(3, 6)), "1");
  EXPECT_EQ(this->send(event(9, 0)), "1");
}

TYPED_TEST(Routers, TheLastSequenceDoesNotWrap) {
  this->activate();
  EXPECT_EQ(this->send(event(1, std::numeric_limits<std::uint64_t>::max())), "0");
  EXPECT_TRUE(this->send(event(1, 0)).starts_with("SequenceBackward"));
  EXPECT_EQ(this->send(event(2, 0)), "0");
}

TYPED_TEST(Routers, AFailedEventIsPinnedUntilItGoesThrough) {
  const auto first = this->add();
  const auto second = this->add();
  this->activate();
  EXPECT_EQ(this->send(event(1, 0)), "2");
  second->failing = true;
  EXPECT_EQ(this->send(event(5, 0)), "Storage: disk");
  second->failing = false;
  ASSERT_TRUE(this->router.demote_to_passive());
  this->activate();

  EXPECT_EQ(this->send(event(1, 0)), "0");
  EXPECT_EQ(this->send(event(1, 0, "b")), "PositionConflict: another event is at 1.0");
  EXPECT_EQ(this->send(event(1, 1)), "SequenceBackward: 1.1 is before 5.0");
  EXPECT_EQ(this->send(event(5, 1)), "SequenceGap: 5.1 cannot follow 5.0");
  EXPECT_EQ(this->send(event(5, 0, "b")), "PositionConflict: another event is at 5.0");
  EXPECT_EQ(this->send(event(5, 0)), "1");
  EXPECT_EQ(first->calls, 2);
  EXPECT_EQ(this->send(event(5, 1)), "2");
}

TYPED_TEST(Routers, VisitsEachObserverOnceWithTheContext) {
  const auto twice = this->add({TypeCode{1}, TypeCode{2}, TypeCode{1}});
  const auto other = this->add({TypeCode{2}});
  const auto ahead = this->add();
  ahead->applied = Position{7, 0};
  this->activate();
  EXPECT_EQ(this->router.dispatch(event(7, 0), 42), 1U);
  EXPECT_EQ(std::any_cast<int>(twice->seen_context), 42);
  EXPECT_EQ(other->calls + ahead->calls, 0);
}

TYPED_TEST(Routers, AdvisesOnPromotion) {
  const auto advice = [&](std::string_view policy, const Outage& outage) {
    return this->router.evaluate_auto_promote(policy, outage);
  };
  const std::vector two{Health::healthy, Health::failing, Health::healthy};
  EXPECT_EQ(advice("manual", {2h, two, true}), Promotion::wait);
  EXPECT_EQ(advice("after_60min", {1h, two}), Promotion::promote);
  EXPECT_EQ(advice("after_60min", {1h - 1ms, two, true}), Promotion::wait);
  EXPECT_EQ(advice("after_60min", {1h, {Health::healthy, Health::unknown}}), Promotion::wait);
  EXPECT_EQ(advice("threshold_hsm", {0ms, {}, true}), Promotion::promote);
  EXPECT_EQ(advice("threshold_hsm", {2h, two, false}), Promotion::wait);
  EXPECT_EQ(advice("Manual", {}), std::nullopt);
}

TEST(ProjectionRouter, AnExceptionPinsTheEvent) {
  ProjectionRouter router;
  const auto projection = std::make_shared<Recorder>(std::vector{TypeCode{1}});
  router.register_projection(projection);
  ASSERT_TRUE(router.promote_to_active());
  projection->throws = true;
  EXPECT_THROW(static_cast<void>(router.dispatch(event(1, 0), {})), std::runtime_error);
  EXPECT_EQ(router.pin(), event(1, 0));
  EXPECT_EQ(router.cursor(), std::nullopt);
}

}  // namespace
}  // namespace derail::router

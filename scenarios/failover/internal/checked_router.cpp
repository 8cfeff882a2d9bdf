#include <derail/model/router/projection_router.hpp>
#include <derail/model/router/reference.hpp>
#include <derail/scenarios/failover/internal/checked_router.hpp>
#include <derail/scenarios/failover/internal/ledger.hpp>
#include <derail/scenarios/failover/observer.hpp>

#include <boost/container/small_vector.hpp>

namespace derail::scenarios::routing {
namespace {

using router::Context;
using router::Event;
using router::Position;
using router::State;
using router::Status;

/// One call from a router to a projection.
struct Visit {
  Visit(std::size_t to, const auto& about) : observer(to), subject(about) {}

  std::size_t observer;
  std::variant<Event, State> subject;

  bool operator==(const Visit&) const = default;
  [[nodiscard]] std::string describe() const {
    const Event* const event = std::get_if<Event>(&subject);
    if (event == nullptr) {
      return fmt::format("p{} hears {}", observer, to_string(std::get<State>(subject)));
    }
    return fmt::format("p{} gets {} \"{}\"", observer, to_string(event->position),
                       event->payload.bytes());
  }
};

using Visits = boost::container::small_vector<Visit, 4>;

/// What both routers did in the call under way.
struct Minutes {
  Visits actual, expected;
  bool is_reference = false;
};

/// Registered with both routers. It passes the first one's calls on to a projection, and shows
/// the reference that projection as the first one found it.
class Tap final : public router::Projection {
 public:
  Tap(std::shared_ptr<Projection> real, std::size_t index, Minutes& minutes)
      : real_(std::move(real)), index_(index), minutes_(minutes) {}

  [[nodiscard]] std::optional<Position> applied_before() const { return applied_before_; }

  void begin_call() {
    applied_before_ = real_->last_applied();
    if (!answer_) answer_ = {};
  }

  [[nodiscard]] std::vector<router::TypeCode> observes() const override {
    return real_->observes();
  }
  Status on_event(const Event& event, const Context& context) override {
    if (visited(event)) answer_ = real_->on_event(event, context);
    return answer_;
  }
  Status on_state_change(State target) override {
    if (visited(target)) answer_ = real_->on_state_change(target);
    return answer_;
  }
  [[nodiscard]] std::optional<Position> last_applied() const override {
    return minutes_.is_reference ? applied_before_ : real_->last_applied();
  }

 private:
  /// True if the visit is a real one.
  bool visited(const auto& subject) {
    (minutes_.is_reference ? minutes_.expected : minutes_.actual).emplace_back(index_, subject);
    return !minutes_.is_reference;
  }

  std::shared_ptr<Projection> real_;
  std::size_t index_;
  Minutes& minutes_;
  std::optional<Position> applied_before_;
  Status answer_;
};

template <class Value>
std::string text_of(const Result<Value, router::Error>& result) {
  if (!result) return to_string(result.error());
  if constexpr (std::is_void_v<Value>) {
    return "success";
  } else {
    return fmt::format("success, with {} {} called", *result,
                       *result == 1 ? "observer" : "observers");
  }
}

std::string text_of(const Visits& visits) {
  std::string text;
  for (const Visit& visit : visits) text += (text.empty() ? "" : ", then ") + visit.describe();
  return text.empty() ? "no observer is called" : text;
}

template <class Value>
bool same(const Result<Value, router::Error>& left, const Result<Value, router::Error>& right) {
  if (!left || !right) return !left && !right && left.error() == right.error();
  if constexpr (std::is_void_v<Value>) {
    return true;
  } else {
    return *left == *right;
  }
}

class CheckedRouter final : public router::Router {
 public:
  CheckedRouter(Node& self, const Deployment& deployment, std::uint32_t host)
      : self_(self),
        real_(deployment.parts.make_router()),
        law_(deployment.as_reference),
        ledger_(deployment.ledger),
        host_(host) {
    report_state();
  }

  void register_projection(std::shared_ptr<router::Projection> projection) override {
    taps_.push_back(std::make_shared<Tap>(std::move(projection), taps_.size(), minutes_));
    real_->register_projection(taps_.back());
    reference_.register_projection(taps_.back());
  }

  [[nodiscard]] State state() const override { return real_->state(); }

  Status transition_to(State target) override {
    begin_call();
    const auto request = [target, from = state()] {
      return fmt::format("a change from {} to {}", to_string(from), to_string(target));
    };
    Status status = on_both("wrong transition", request,
                            [&](Router& each) { return each.transition_to(target); });
    report_state();
    return status;
  }

  Result<std::size_t, router::Error> dispatch(const Event& event, const Context& context) override {
    begin_call();
    for (std::size_t index = 0; state() == State::active && index < taps_.size(); ++index) {
      const std::optional<Position> position = taps_[index]->applied_before();
      if (position) ledger_->hosts().observer_is_at(host_, index, *position);
    }
    const Batch& batch = *Errand::of(context).batch;
    const auto request = [&] {
      return fmt::format("{} (\"{}\", of {})", to_string(event.position), event.payload.bytes(),
                         batch.id.describe());
    };
    auto result = on_both("wrong dispatch", request,
                          [&](Router& each) { return each.dispatch(event, context); });
    if (result && *result == 0) {
      self_.note([&] { return fmt::format("has its router skip {} as a repeat", request()); });
    }
    if (!minutes_.actual.empty()) {
      ledger_->offers().fanned_out(host_, batch.id, event.position.tick, !result);
    }
    if (result) ledger_->accepted(event.position, batch);
    return result;
  }

  [[nodiscard]] std::optional<router::Promotion> evaluate_auto_promote(
      std::string_view policy, const router::Outage& outage) const override {
    const auto words = [](std::optional<router::Promotion> advice) -> std::string_view {
      if (!advice) return "ask an operator";
      return advice == router::Promotion::promote ? "promote" : "wait";
    };
    const auto advice = real_->evaluate_auto_promote(policy, outage);
    if (const auto expected = reference_.evaluate_auto_promote(policy, outage);
        expected != advice) {
      law_.fail("wrong advice", fmt::format("the policy {} says to {}", policy, words(expected)),
                fmt::format("it says to {}", words(advice)));
    }
    return advice;
  }

 private:
  void begin_call() {
    minutes_.actual.clear();
    minutes_.expected.clear();
    for (const auto& tap : taps_) tap->begin_call();
  }

  template <class Call>
  std::invoke_result_t<Call, Router&> on_both(const char* cause, const auto& request, Call call) {
    auto actual = call(*real_);
    minutes_.is_reference = true;
    const auto expected = call(reference_);
    minutes_.is_reference = false;
    Verdict verdict;
    if (!same(expected, actual)) {
      verdict =
          broken(cause, fmt::format("the router answers {} with {}", request(), text_of(expected)),
                 "it answers with " + text_of(actual));
    } else if (minutes_.expected != minutes_.actual) {
      verdict =
          broken("wrong projections called", text_of(minutes_.expected), text_of(minutes_.actual));
    }
    law_.check(verdict);
    return actual;
  }

  void report_state() {
    if (reference_.state() != state()) {
      law_.fail("wrong state", fmt::format("the router is {}", to_string(reference_.state())),
                fmt::format("it is {}", to_string(state())));
    }
    ledger_->router_is(host_, state());
  }

  Node& self_;
  Minutes minutes_;
  boost::container::small_vector<std::shared_ptr<Tap>, 4> taps_;
  std::shared_ptr<Router> real_;
  router::ReferenceRouter reference_;
  Law law_;
  Kept<Ledger> ledger_;
  std::uint32_t host_;
};

}  // namespace

std::shared_ptr<router::Router> shipped_router() {
  return std::make_shared<router::ProjectionRouter>();
}

std::unique_ptr<router::Router> checked_router(Node& self, const Deployment& deployment,
                                               std::uint32_t host) {
  return std::make_unique<CheckedRouter>(self, deployment, host);
}

}  // namespace derail::scenarios::routing

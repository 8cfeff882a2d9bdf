#include <derail/laws/internal/request.hpp>
#include <derail/laws/router/subject.hpp>
#include <derail/model/router/projection_router.hpp>
#include <derail/model/router/reference.hpp>

#include <set>

namespace derail::laws {
namespace {

using router::Position;
using wire::field;
using wire::Json;

Json encode(Position position) { return wire::list_of(position.tick, position.sequence); }

Json encode(const router::Error& error) {
  Json fields = Json::object();
  std::visit(
      [&](const auto& variant) {
        if constexpr (requires { variant.state; }) fields["state"] = to_string(variant.state);
        if constexpr (requires { variant.last; }) fields["last"] = encode(variant.last);
        if constexpr (requires { variant.incoming; }) fields["incoming"] = encode(variant.incoming);
        if constexpr (requires { variant.at; }) fields["at"] = encode(variant.at);
        if constexpr (requires { variant.message; }) fields["message"] = variant.message;
      },
      error);
  return wire::err(name_of(error), std::move(fields));
}

/// What the projections of one case share: the failures of this op, and the calls so far.
struct MockState {
  std::set<std::size_t> failing;
  router::Error error;
  Json events = Json::array();
  Json notices = Json::array();
};

class MockProjection final : public router::Projection {
 public:
  MockProjection(MockState& mocks, std::size_t number, const Json& request)
      : mocks_(mocks),
        number_(number),
        tracks_(wire::optional_field<bool>(request, "tracks").value_or(true)) {
    for (const auto code : field<std::vector<std::uint32_t>>(request, "observes")) {
      observes_.push_back(router::TypeCode{code});
    }
    if (const auto at = wire::optional_field<std::vector<std::uint64_t>>(request, "last_applied")) {
      if (at->size() != 2) wire::refuse("last_applied", "[tick, sequence]", *at);
      last_applied_ = Position{at->front(), at->back()};
    }
  }

  [[nodiscard]] std::vector<router::TypeCode> observes() const override { return observes_; }
  [[nodiscard]] std::optional<Position> last_applied() const override { return last_applied_; }

  router::Status on_event(const router::Event& event, const router::Context& /*context*/) override {
    mocks_.events.push_back(wire::list_of(number_, event.position.tick, event.position.sequence));
    router::Status status = outcome();
    if (status && tracks_) last_applied_ = event.position;
    return status;
  }

  router::Status on_state_change(router::State target) override {
    mocks_.notices.push_back(wire::list_of(number_, to_string(target)));
    return outcome();
  }

 private:
  [[nodiscard]] router::Status outcome() const {
    if (mocks_.failing.contains(number_)) return fail(mocks_.error);
    return {};
  }

  MockState& mocks_;
  std::size_t number_;
  bool tracks_;
  std::vector<router::TypeCode> observes_;
  std::optional<Position> last_applied_;
};

class RouterSubject final : public wire::Subject {
 public:
  explicit RouterSubject(RouterFactory make) : make_(std::move(make)) {}

  Json answer(const Json& request) override {
    const std::string_view op = wire::read_op(request, "router", router_ != nullptr);
    if (op == "dispatch") return dispatch(request);
    if (op == "reset") return reset();
    if (op == "register") return add_projection(request);
    if (op == "promote") return transition(request, router::State::active);
    if (op == "demote") return transition(request, router::State::passive);
    if (op == "drain") return transition(request, router::State::draining);
    if (op == "restart") return restart();
    if (op == "auto_promote") return auto_promote(request);
    if (op == "inspect") return inspect();
    wire::refuse(
        "op", "reset, register, promote, demote, drain, dispatch, restart, auto_promote or inspect",
        op);
  }

 private:
  Json reset() {
    router_.reset();
    projections_.clear();
    mocks_ = {};
    return restart();
  }

  Json restart() {
    router_ = make_();
    for (const auto& projection : projections_) router_->register_projection(projection);
    return wire::ok();
  }

  Json add_projection(const Json& request) {
    projections_.push_back(std::make_shared<MockProjection>(mocks_, projections_.size(), request));
    router_->register_projection(projections_.back());
    return wire::ok();
  }

  Json transition(const Json& request, router::State target) {
    inject(request);
    const router::Status changed = router_->transition_to(target);
    mocks_.failing.clear();
    return changed ? wire::ok() : encode(changed.error());
  }

  Json dispatch(const Json& request) {
    const router::Event event{
        {field<std::uint64_t>(request, "tick"), field<std::uint64_t>(request, "sequence")},
        router::TypeCode{field<std::uint32_t>(request, "type")},
        router::Payload(field<std::string>(request, "payload"))};
    inject(request);
    const auto applied = router_->dispatch(event, {});
    mocks_.failing.clear();
    return applied ? wire::ok(*applied) : encode(applied.error());
  }

  void inject(const Json& request) {
    const auto failing = wire::list_field<std::size_t>(request, "fail");
    for (const std::size_t number : failing) {
      if (number >= projections_.size()) {
        wire::refuse("fail", "a list of registered projections", failing);
      }
    }
    const auto error = wire::optional_field<std::string_view>(request, "error");
    if (failing.empty() && !error) return;
    mocks_.error = wire::choose<router::Error>("error", error.value_or("Storage"),
                                               {{"Storage", router::Storage{"injected"}},
                                                {"DecodeFailed", router::DecodeFailed{"injected"}},
                                                {"MissingRow", router::MissingRow{}}});
    mocks_.failing = {failing.begin(), failing.end()};
  }

  [[nodiscard]] Json auto_promote(const Json& request) const {
    using std::chrono::milliseconds;
    const auto policy = field<std::string>(request, "policy");
    const auto down_ms = std::min<std::uint64_t>(field<std::uint64_t>(request, "down_ms"),
                                                 milliseconds::max().count());
    router::Outage outage{milliseconds(down_ms), {}, field<bool>(request, "threshold_ready")};
    for (const auto& word : field<std::vector<std::string>>(request, "health")) {
      outage.channels.push_back(
          wire::choose<router::Health>("health", word,
                                       {{"Healthy", router::Health::healthy},
                                        {"Failing", router::Health::failing},
                                        {"Unknown", router::Health::unknown}}));
    }
    const auto advice = router_->evaluate_auto_promote(policy, outage);
    if (!advice) return wire::ok();
    return wire::ok(*advice == router::Promotion::promote ? "Promote" : "Wait");
  }

  Json inspect() {
    Json reply;
    reply["state"] = to_string(router_->state());
    reply["events"] = std::exchange(mocks_.events, Json::array());
    reply["notices"] = std::exchange(mocks_.notices, Json::array());
    return wire::ok(std::move(reply));
  }

  RouterFactory make_;
  MockState mocks_;
  std::vector<std::shared_ptr<MockProjection>> projections_;
  std::shared_ptr<router::Router> router_;
};

}  // namespace

std::unique_ptr<wire::Subject> router_subject_for(RouterFactory make) {
  return std::make_unique<RouterSubject>(std::move(make));
}

std::unique_ptr<wire::Subject> router_subject() {
  return router_subject_for<router::ProjectionRouter>();
}

std::unique_ptr<wire::Subject> router_reference_subject() {
  return router_subject_for<router::ReferenceRouter>();
}

}  // namespace derail::laws

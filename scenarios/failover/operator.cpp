#include <derail/scenarios/failover/operator.hpp>

namespace derail::scenarios::routing {

Address add_usual_operator(World& world, std::string_view name, const Deployment* deployment) {
  return world.add_node<Operator>(name, deployment);
}

Operator::Operator(Node& self, const Deployment* deployment)
    : self_(self), deployment_(*deployment) {
  self.on_operation("drain", 10 * deployment->options.patience, [this](int /*id*/) { drain(); });
  self.on<Alarm>([this](Alarm alarm, Address from) { handle(alarm, from); });
}

void Operator::handle(const Alarm& alarm, Address from) {
  if (!backed_ || alarm.term > backed_->message.term || self_.now() >= backed_until_) {
    backed_ = {alarm, from};
    backed_until_ = self_.now() + 2 * deployment_.options.patience;
  }
  self_.send(from, Ruling{alarm.term, from == backed_->from});
}

void Operator::drain() {
  self_.send(deployment_.hosts[self_.choose("router", deployment_.hosts.size())], Drain{});
}

}  // namespace derail::scenarios::routing

#pragma once

#include <derail/scenarios/failover/deployment.hpp>

#include <optional>

namespace derail::scenarios::routing {

/// Backs one standby at a time, and now and then has a router drained. Derive from it to change
/// one step.
class Operator {
 public:
  Operator(Node& self, const Deployment* deployment);
  virtual ~Operator() = default;

 protected:
  /// Answers with a Ruling.
  virtual void handle(const Alarm& alarm, Address from);
  virtual void drain();

  Node& self_;
  const Deployment& deployment_;

 private:
  std::optional<Received<Alarm>> backed_;
  Time backed_until_{};
};

}  // namespace derail::scenarios::routing

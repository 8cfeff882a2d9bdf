#pragma once

#include <derail/scenarios/failover/deployment.hpp>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

namespace derail::scenarios::routing {

/// Gets one source's batches to the active router, each whole and under a tick of its own. Derive
/// from it to change one step. `Deployment::feeder` makes the one that the parts name.
class Feeder {
 public:
  /// `source` is this node's place in Options::sources.
  Feeder(Node& self, const Deployment& deployment, std::uint32_t source);
  virtual ~Feeder() = default;

  /// Blocks until the batch is applied, or gives false if it is too large for the store. Numbers
  /// must rise, across restarts too: a host takes any other for a batch that it has had. `items` is
  /// not empty.
  bool emit(std::uint32_t number, std::vector<Item> items);

 protected:
  enum class Reply { applied, too_large, try_again, none };

  /// Offers the batch until it is applied, or gives false once it is found too large.
  virtual bool deliver(const std::shared_ptr<const Batch>& batch);
  /// Waits for the answer to the last offer, and moves `host_` or `tick_` as that says.
  virtual Reply await_reply(BatchId batch);

  Node& self_;
  const Deployment& deployment_;
  const FeederPort port_;
  std::size_t host_ = 0;
  Tick tick_ = 0;

 private:
  std::uint32_t source_;
};

}  // namespace derail::scenarios::routing

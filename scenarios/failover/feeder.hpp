#pragma once

#include <derail/scenarios/failover/deployment.hpp>

namespace derail::scenarios::routing {

/// Gets one source's batches to the active router, each whole and under a tick of its own.
class Feeder {
 public:
  /// `source` is this node's place in Options::sources.
  Feeder(Node& self, const Deployment& deployment, std::uint32_t source);

  /// Blocks until the batch is applied. Numbers must rise, across restarts too: a host takes any
  /// other for a batch that it has had. `items` is not empty.
  void emit(std::uint32_t number, std::vector<Item> items);

 private:
  enum class Reply { applied, try_again, none };

  Reply await_reply(BatchId batch);

  Node& self_;
  const Deployment& deployment_;
  std::uint32_t source_;
  std::size_t host_ = 0;
  Tick tick_ = 0;
};

}  // namespace derail::scenarios::routing

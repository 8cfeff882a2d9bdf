#pragma once

#include <derail/scenarios/feed/host.hpp>

#include <boost/container/flat_set.hpp>

namespace derail::scenarios {

/// What the writers of a run share.
struct FeedWorkload {
  using Writers = boost::container::flat_set<Address>;

  std::size_t rows;
  std::size_t keys;
  Duration write_gap;
  /// The writers whose last write has no answer yet.
  Kept<Writers> waiting;
};

/// A node that changes rows through `host`, sending each change until it is acknowledged.
void write_rows(Node& self, Address host, const FeedWorkload& workload);

/// A FeedHost that takes its rows from `write_rows` nodes.
class FeedServer {
 public:
  FeedServer(Node& self, const FeedSystem* system);

 private:
  FeedHost host_;
};

}  // namespace derail::scenarios

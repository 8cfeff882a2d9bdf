#pragma once

#include <derail/scenarios/feed/system.hpp>

namespace derail::scenarios {

/// The part of a node that owns a hot store and drives its two projectors, in a task of its own.
/// Whatever feeds the system calls `put`.
class FeedHost {
 public:
  FeedHost(Node& self, const FeedSystem& system);

  /// Blocks. After a failure the write may have landed, or may land later.
  [[nodiscard]] projector::Stored<projector::ChangeSeq> put(projector::RowId id,
                                                            projector::Content content);

  /// Blocks. Looks in the first projector's feed.
  [[nodiscard]] projector::Stored<std::optional<projector::Item>> find(const std::string& key);

 private:
  void run();
  void rest(Duration least);

  Node& self_;
  const FeedSystem& system_;
  FeedConnections stores_;
  Signal opened_{self_}, written_{self_};
  bool busy_ = false;
  Duration backoff_{};
};

/// The host of the feed scenario: a FeedHost that answers each feeding::Write.
class FeedServer {
 public:
  FeedServer(Node& self, const FeedSystem* system);

 private:
  [[noreturn]] void take_writes();

  Node& self_;
  FeedHost host_;
};

}  // namespace derail::scenarios

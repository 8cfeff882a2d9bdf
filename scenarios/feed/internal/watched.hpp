#pragma once

#include <derail/scenarios/feed/internal/feed_system.hpp>

#include <algorithm>
#include <stdexcept>

// Stores that tell the ledgers of each call as it takes effect, beneath any injected fault.
// `owner` is the node whose disk holds the store, and null for one in memory.
namespace derail::scenarios {

class WatchedHotStore final : public projector::HotStoreWrapper {
 public:
  WatchedHotStore(FeedParts::HotStore inner, const FeedSystem& system, Node* owner)
      : HotStoreWrapper(std::move(inner)), system_(system), owner_(owner) {}

  projector::Stored<projector::ChangeSeq> put(projector::RowId id,
                                              projector::Content content) override;
  bool mark(projector::RowId id, projector::DeadLetterBit bit) override;
  bool clear(projector::RowId id, projector::DeadLetterBit bit,
             projector::ChangeSeq applied) override;
  projector::Stored<std::size_t> prune(projector::ChangeSeq watermark) override;

  /// For a host that has just started.
  void audit_reopened() const;

 private:
  [[nodiscard]] projector::Rows read_rows() const;
  /// Shows the ledgers all the rows. A write that failed needs it too, as it may have landed.
  projector::Rows audit() const;

  const FeedSystem& system_;
  Node* owner_;
};

class WatchedFeed final : public projector::FeedWrapper {
 public:
  WatchedFeed(FeedParts::Feed inner, const FeedSystem& system, std::size_t index, Node* owner)
      : FeedWrapper(std::move(inner)), system_(system), index_(index), owner_(owner) {}

  projector::Stored<void> apply(const projector::Row& row) override;
  projector::Stored<void> set_cursor(projector::ChangeSeq reached) override;

  /// For a host that has just started, once the hot store is audited.
  void audit_reopened() const;

 private:
  void may_have_changed() const { system_.truth->converged[index_] = false; }
  void audit_cursor(projector::ChangeSeq stored) const;
  [[nodiscard]] laws::FeedLedger& ledger() const { return system_.truth->ledgers[index_]; }

  const FeedSystem& system_;
  std::size_t index_;
  Node* owner_;
};

/// Tries `call` until it gives a value, with `owner` sleeping in between. With nobody to wait, a
/// failure throws.
template <class Call>
auto until_it_works(Node* owner, Call call) {
  for (Duration pause = 10ms;; pause = std::min<Duration>(2 * pause, 1min)) {
    auto result = call();
    if (result) return std::move(*result);
    if (owner == nullptr) throw std::runtime_error(result.error().message);
    owner->sleep(pause);
  }
}

}  // namespace derail::scenarios

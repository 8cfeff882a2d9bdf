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
  projector::Stored<projector::Rows> read_changes(projector::ChangeSeq after,
                                                  std::size_t limit) const override;
  projector::Stored<projector::Rows> read_dead_letters(projector::DeadLetterBit bit,
                                                       projector::ChangeSeq after,
                                                       std::size_t limit) const override;

  projector::Stored<projector::ChangeSeq> begin_write() override;
  projector::Stored<std::optional<projector::ChangeSeq>> commit_write(
      projector::ChangeSeq number, projector::RowId id, const projector::Content& content) override;
  projector::Stored<void> abort_write(projector::ChangeSeq number) override;
  projector::Stored<projector::Commits> commits() const override;

  /// For a host that has just started.
  void audit_reopened() const;
  void audit_all() const;

 private:
  [[nodiscard]] laws::HotStoreLedger& ledger() const { return system_.truth->ledger; }
  void note_written(projector::RowId id, const projector::Content& content,
                    projector::ChangeSeq number) const;
  /// Reads for the ledger, which may so learn of a write that landed though it failed.
  projector::Rows read_rows(projector::ChangeSeq after, std::size_t limit) const;
  void audit_row(projector::RowId id) const;

  const FeedSystem& system_;
  Node* owner_;
};

class WatchedFeed final : public projector::FeedWrapper {
 public:
  WatchedFeed(FeedParts::Feed inner, const FeedSystem& system, std::size_t index, Node* owner)
      : FeedWrapper(std::move(inner)), system_(system), index_(index), owner_(owner) {}

  projector::Stored<void> apply(const projector::Row& row) override;
  projector::Stored<void> set_cursor(projector::ChangeSeq reached) override;
  projector::Stored<std::optional<projector::Item>> find(const std::string& key) const override;

  /// For a host that has just started, once the hot store is audited.
  void audit_reopened() const;

 private:
  void may_have_changed() const { system_.truth->converged[index_] = false; }
  void audit_cursor(projector::ChangeSeq stored) const;
  [[nodiscard]] laws::FeedLedger& ledger() const { return system_.truth->ledger.feed(index_); }

  const FeedSystem& system_;
  std::size_t index_;
  Node* owner_;
};

template <class Value>
bool is_too_large(const projector::Stored<Value>& result) {
  return !result && result.error().kind == projector::StoreError::Kind::too_large;
}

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

/// In a run that may damage its files, the host reports each error of theirs, and stops at damage.
void report_loudly(const FeedSystem& system, Node& owner, const projector::StoreError& error);

template <class Call>
auto loudly_until_it_works(const FeedSystem& system, Node* owner, Call call) {
  return until_it_works(owner, [&] {
    auto result = call();
    if (!result && owner != nullptr) report_loudly(system, *owner, result.error());
    return result;
  });
}

}  // namespace derail::scenarios

#pragma once

#include <derail/model/projector/gap_cursor.hpp>
#include <derail/sim/world/nodes/node.hpp>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

// The indexer is a third reader of the hot store. It does not wait at holes, it announces each
// change once, and its index can be rebuilt at any time without announcing anything again.
namespace derail::scenarios::feeding {

struct IndexPosition {
  /// Counts the updates so far.
  std::uint64_t version = 0;
  projector::GapCursor cursor;
  /// All that the cursor had passed before the latest rebuild.
  projector::GapCursor before_rebuild;

  [[nodiscard]] std::string describe() const;
};

/// One atomic change to the index, its position and its outbox of announcements.
struct IndexUpdate {
  IndexPosition position;
  bool empties_index = false;
  projector::Rows rows;
  std::vector<projector::ChangeSeq> announcements;

  [[nodiscard]] std::string describe() const;
};

/// The indexer's own store. Its calls block, and can fail or land late.
class IndexStore {
 public:
  virtual ~IndexStore() = default;

  [[nodiscard]] virtual projector::Stored<IndexPosition> load() const = 0;
  /// Takes the update only if its version is the next. After false, load the position again.
  [[nodiscard]] virtual bool save(const IndexUpdate& update) = 0;
};

struct IndexerLinks {
  std::shared_ptr<projector::HotStore> hot_store;
  std::shared_ptr<IndexStore> index;
  /// The most new rows in one update.
  std::size_t limit = 1;
  Duration idle_sleep{};
};

/// Makes the update for what was read from a position. The caller sets its version.
using IndexStep = std::function<IndexUpdate(const IndexPosition&, projector::Unread)>;

/// Loads, reads, saves and answers each Rebuild, for as long as the node lives.
[[noreturn]] void keep_index(Node& self, const IndexerLinks& links, const IndexStep& step);

/// Our indexer: `keep_index`, announcing the rows that no rebuild has seen before.
[[noreturn]] void run_indexer(Node& self, const IndexerLinks& links);

}  // namespace derail::scenarios::feeding

#include <derail/model/projector/in_order.hpp>

#include <algorithm>
#include <utility>

namespace derail::projector {

InOrderHotStore::InOrderHotStore(std::shared_ptr<HotStore> inner, std::function<Span()> steady_now,
                                 Span hole_timeout)
    : HotStoreWrapper(inner),
      store_(std::move(inner)),
      steady_now_(std::move(steady_now)),
      hole_timeout_(hole_timeout) {}

// The bound is found first, so the rows read afterwards show every commit at or below it.
Stored<Rows> InOrderHotStore::read_changes(ChangeSeq after, std::size_t limit) const {
  const Stored<Commits> known = store_->commits();
  if (!known) return fail(known.error());
  const ChangeSeq bound = settled_through(*known);
  if (bound <= after) return Rows{};
  Stored<Rows> rows = store_->read_changes(after, limit);
  if (rows) std::erase_if(*rows, [bound](const Row& row) { return row.change_seq > bound; });
  return rows;
}

ChangeSeq InOrderHotStore::settled_through(const Commits& commits) const {
  const Span now = steady_now_();
  std::erase_if(first_seen_, [&](const auto& seen) {
    return !std::ranges::binary_search(commits.holes, seen.first);
  });
  for (const ChangeSeq hole : commits.holes) first_seen_.try_emplace(hole, now);

  for (const auto& [hole, since] : first_seen_) {
    if (now - since < hole_timeout_ || !store_->abort_write(hole)) return just_before(hole);
  }
  return commits.highest;
}

}  // namespace derail::projector

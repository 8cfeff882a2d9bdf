#include <derail/model/projector/feed_projector.hpp>

namespace derail::projector {
namespace {

auto failed_at(const char* call, const StoreError& error) {
  return fail(Error{call, error.message});
}

}  // namespace

Result<std::unique_ptr<Projector>, Error> FeedProjector::open(HotStore& hot_store, Feed& feed,
                                                              const FeedOptions& options) {
  const Stored<ChangeSeq> cursor = feed.cursor();
  if (!cursor) return failed_at("cursor", cursor.error());
  return std::make_unique<FeedProjector>(hot_store, feed, options, *cursor);
}

Result<std::size_t, Error> FeedProjector::project_batch(std::size_t limit, Timestamp now) {
  const Stored<Rows> batch = hot_store_.read_changes(cursor_, limit);
  if (!batch) return failed_at("read_changes", batch.error());
  if (batch->empty()) {
    if (!has_elapsed(options_.sweep_interval, last_sweep_, now)) return 0;
    last_sweep_ = now;
    return sweep(limit);
  }

  std::size_t consumed = 0;
  while (consumed < batch->size() && consume((*batch)[consumed])) ++consumed;
  if (consumed > 0) {
    // Pruning trusts the cursor in memory, so the durable one moves first.
    const ChangeSeq reached = (*batch)[consumed - 1].change_seq;
    const Stored<void> saved = feed_.set_cursor(reached);
    if (!saved) return failed_at("set_cursor", saved.error());
    cursor_ = reached;
  }
  return consumed;
}

bool FeedProjector::consume(const Row& row) {
  if (!feed_.apply(row)) {
    if (streak_.change_seq != row.change_seq) streak_ = {row.change_seq, 0};
    if (++streak_.failures < options_.max_attempts) return false;
    if (!hot_store_.mark(row.id, options_.bit)) return false;
  }
  if (streak_.change_seq == row.change_seq) streak_ = {};
  return true;
}

Result<std::size_t, Error> FeedProjector::sweep(std::size_t limit) {
  Stored<Rows> page = hot_store_.read_dead_letters(options_.bit, sweep_position_, limit);
  if (page && page->empty() && sweep_position_ != ChangeSeq{0}) {
    page = hot_store_.read_dead_letters(options_.bit, ChangeSeq{0}, limit);
  }
  if (!page) return failed_at("read_dead_letters", page.error());

  // The next sweep goes on from here, so that rows which never heal cannot starve the others.
  sweep_position_ = limit > 0 && page->size() == limit ? page->back().change_seq : ChangeSeq{0};
  std::size_t resolved = 0;
  for (const Row& row : *page) {
    if (feed_.apply(row) && hot_store_.clear(row.id, options_.bit, row.change_seq)) ++resolved;
  }
  return resolved;
}

}  // namespace derail::projector

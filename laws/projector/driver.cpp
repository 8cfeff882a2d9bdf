#include <derail/laws/projector/internal/driver.hpp>

#include <algorithm>

namespace derail::laws::projector_wire {
namespace {

auto injected() { return fail(StoreError{"injected"}); }

template <class Value>
Reply<Value> from(const char* call, Stored<Value> result) {
  if (!result) return fail(Error{call, result.error().message});
  return std::move(*result);
}

class FaultyHotStore final : public HotStoreWrapper {
 public:
  FaultyHotStore(std::shared_ptr<HotStore> inner, const Faults& faults)
      : HotStoreWrapper(std::move(inner)), faults_(faults) {}

  [[nodiscard]] Stored<Rows> read_changes(ChangeSeq after, std::size_t limit) const override {
    if (faults_.read_changes) return injected();
    return HotStoreWrapper::read_changes(after, limit);
  }
  [[nodiscard]] Stored<Rows> read_dead_letters(DeadLetterBit bit, ChangeSeq after,
                                               std::size_t limit) const override {
    if (faults_.read_dead_letters) return injected();
    return HotStoreWrapper::read_dead_letters(bit, after, limit);
  }
  bool mark(RowId id, DeadLetterBit bit) override {
    return !faults_.mark && HotStoreWrapper::mark(id, bit);
  }
  bool clear(RowId id, DeadLetterBit bit, ChangeSeq applied) override {
    return !faults_.clear && HotStoreWrapper::clear(id, bit, applied);
  }

 private:
  const Faults& faults_;
};

class FaultyFeed final : public FeedWrapper {
 public:
  FaultyFeed(std::shared_ptr<Feed> inner, const Faults& faults)
      : FeedWrapper(std::move(inner)), faults_(faults) {}

  Stored<void> apply(const Row& row) override {
    attempts_.push_back(row.change_seq);
    if (faults_.apply.contains(row.id)) return injected();
    return FeedWrapper::apply(row);
  }
  Stored<void> set_cursor(ChangeSeq cursor) override {
    if (faults_.set_cursor) return injected();
    return FeedWrapper::set_cursor(cursor);
  }

  std::vector<ChangeSeq> take_attempts() { return std::exchange(attempts_, {}); }

 private:
  const Faults& faults_;
  std::vector<ChangeSeq> attempts_;
};

class ComponentDriver final : public Driver {
 public:
  ComponentDriver(const ProjectorParts& parts, FeedOptions options)
      : open_(parts.projector),
        options_(std::move(options)),
        hot_store_(parts.hot_store(), faults_),
        feed_(parts.feed(), faults_) {}

  Reply<ChangeSeq> put(RowId id, Content content) override {
    return from("put", hot_store_.put(id, std::move(content)));
  }

  Reply<std::size_t> project(std::size_t limit, Timestamp now, Faults faults) override {
    faults_ = std::move(faults);
    Reply<std::size_t> count = projector_->project_batch(limit, now);
    faults_ = {};
    return count;
  }

  Reply<ChangeSeq> restart() override {
    auto fresh = open_(hot_store_, feed_, options_);
    if (!fresh) return fail(fresh.error());
    projector_ = std::move(*fresh);
    return projector_->cursor();
  }

  Reply<std::size_t> prune(std::optional<ChangeSeq> peer_cursor) override {
    return from("prune",
                hot_store_.prune(std::min(projector_->cursor(), peer_cursor.value_or(end_of_log))));
  }

  bool peer_mark(RowId id, bool set) override {
    return set ? hot_store_.mark(id, DeadLetterBit::peer)
               : hot_store_.clear(id, DeadLetterBit::peer, end_of_log);
  }

  Reply<Inspection> inspect() override {
    const auto stored_cursor = from("cursor", feed_.cursor());
    if (!stored_cursor) return fail(stored_cursor.error());
    auto rows = from("read_changes", hot_store_.read_all());
    if (!rows) return fail(rows.error());
    auto items = from("items", feed_.items());
    if (!items) return fail(items.error());
    return Inspection{projector_->cursor(), *stored_cursor, std::move(*rows), std::move(*items),
                      feed_.take_attempts()};
  }

 private:
  decltype(ProjectorParts::projector) open_;
  FeedOptions options_;
  Faults faults_;
  FaultyHotStore hot_store_;
  FaultyFeed feed_;
  std::unique_ptr<Projector> projector_;
};

class ReferenceDriver final : public Driver {
 public:
  explicit ReferenceDriver(const FeedOptions& options)
      : model_(options.max_attempts, options.sweep_interval.count()) {}

  Reply<ChangeSeq> put(RowId id, Content content) override {
    return model_.put(id, std::move(content));
  }
  Reply<std::size_t> project(std::size_t limit, Timestamp now, Faults faults) override {
    const auto count = model_.project(limit, now.count(), faults);
    if (!count) return fail(Error{count.error(), "injected"});
    return *count;
  }
  Reply<ChangeSeq> restart() override {
    model_.restart();
    return model_.cursor();
  }
  Reply<std::size_t> prune(std::optional<ChangeSeq> peer_cursor) override {
    return model_.prune(peer_cursor);
  }
  bool peer_mark(RowId id, bool set) override {
    return model_.set_bit(id, DeadLetterBit::peer, set);
  }
  Reply<Inspection> inspect() override {
    return Inspection{model_.cursor(), model_.cursor(), model_.rows(), model_.feed(),
                      model_.take_attempts()};
  }

 private:
  ReferenceProjector model_;
};

}  // namespace

Reply<std::unique_ptr<Driver>> start_driver(const ProjectorParts& parts,
                                            const FeedOptions& options) {
  std::unique_ptr<Driver> started = std::make_unique<ComponentDriver>(parts, options);
  if (const auto cursor = started->restart(); !cursor) return fail(cursor.error());
  return started;
}

Reply<std::unique_ptr<Driver>> start_reference_driver(const FeedOptions& options) {
  return std::make_unique<ReferenceDriver>(options);
}

}  // namespace derail::laws::projector_wire

#pragma once

#include <derail/model/projector/row.hpp>
#include <derail/model/result.hpp>

#include <cstddef>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace derail::projector {

/// A store call failed. If it was a write, it took effect wholly or not at all.
struct StoreError {
  enum class Kind {
    passing,    ///< The same call may work later.
    too_large,  ///< It had no effect, and will fail every time.
    damage,     ///< The store has lost data, so stop using it.
  };

  std::string message;
  Kind kind = Kind::passing;

  bool operator==(const StoreError&) const = default;
};

template <class Value>
using Stored = Result<Value, StoreError>;

using Rows = std::vector<Row>;
using Items = std::map<std::string, Item>;

/// Says how far the writes of a hot store had got at one instant.
struct Commits {
  /// No row has had a higher number.
  ChangeSeq highest = end_of_log;
  /// The numbers below `highest` whose writes are still open, ascending.
  std::vector<ChangeSeq> holes;

  bool operator==(const Commits&) const = default;
};

/// Holds the latest version of each row, readable in the order of change. Only one thread may use
/// it at a time.
class HotStore {
 public:
  virtual ~HotStore() = default;

  /// Uses up the next number and, unless the write changes nothing, restamps the row with it. The
  /// mask is kept. Returns the row's `change_seq` afterwards.
  [[nodiscard]] virtual Stored<ChangeSeq> put(RowId id, Content content) = 0;

  /// Returns up to `limit` rows whose `change_seq` is above `after`, in ascending order.
  [[nodiscard]] virtual Stored<Rows> read_changes(ChangeSeq after, std::size_t limit) const = 0;

  /// Returns the same, but only of the rows that have `bit`.
  [[nodiscard]] virtual Stored<Rows> read_dead_letters(DeadLetterBit bit, ChangeSeq after,
                                                       std::size_t limit) const = 0;

  /// Sets one bit. Returns false if the write failed or the row is missing.
  [[nodiscard]] virtual bool mark(RowId id, DeadLetterBit bit) = 0;

  /// Clears one bit, and returns true even for a missing row. Returns false if the write failed, or
  /// if the row has changed since the version `applied`: a clear that lands late must not erase a
  /// newer version's mark.
  [[nodiscard]] virtual bool clear(RowId id, DeadLetterBit bit, ChangeSeq applied) = 0;

  /// Deletes the final rows with an empty mask at or below `watermark`, and counts them.
  [[nodiscard]] virtual Stored<std::size_t> prune(ChangeSeq watermark) = 0;

  /// Uses up the numbers through `last`, as for a store that takes over from an older one. Unless
  /// it is overridden, it does nothing.
  [[nodiscard]] virtual Stored<void> skip_through(ChangeSeq /*last*/) { return {}; }

  // In some stores, as in a SQL database with a sequence, a write takes its number first and
  // commits later, so rows become visible out of order. Such a store overrides these five.

  [[nodiscard]] virtual bool overlaps_writes() const { return false; }

  /// Opens a write, and returns its number.
  [[nodiscard]] virtual Stored<ChangeSeq> begin_write() { return serial(); }

  /// Closes an open write, with the effect and the answer of `put`. Returns nothing, and changes no
  /// row, if the write is not open or if the row has a higher number by now.
  [[nodiscard]] virtual Stored<std::optional<ChangeSeq>> commit_write(ChangeSeq /*number*/,
                                                                      RowId /*id*/,
                                                                      const Content& /*content*/) {
    return serial();
  }

  /// Closes the write if it is still open, so that it can never commit.
  [[nodiscard]] virtual Stored<void> abort_write(ChangeSeq /*number*/) { return {}; }

  [[nodiscard]] virtual Stored<Commits> commits() const { return Commits{}; }

  [[nodiscard]] Stored<Rows> read_all() const {
    return read_changes(ChangeSeq{0}, std::numeric_limits<std::size_t>::max());
  }

 private:
  static tl::unexpected<StoreError> serial() {
    return fail(StoreError{"this store takes one write at a time"});
  }
};

/// Holds the newest value of each key, and its projector's cursor. Only one thread may use it at a
/// time.
class Feed {
 public:
  virtual ~Feed() = default;

  /// Sets the item with the row's key, unless that came from a higher `change_seq`.
  [[nodiscard]] virtual Stored<void> apply(const Row& row) = 0;

  /// Returns the stored cursor, which is 0 in a new feed.
  [[nodiscard]] virtual Stored<ChangeSeq> cursor() const = 0;

  /// Stores the cursor. It never lowers it, so a write that lands late does no harm.
  [[nodiscard]] virtual Stored<void> set_cursor(ChangeSeq cursor) = 0;

  [[nodiscard]] virtual Stored<std::optional<Item>> find(const std::string& key) const = 0;
  [[nodiscard]] virtual Stored<Items> items() const = 0;
};

/// Passes every call to another hot store. Derive from it to change one.
class HotStoreWrapper : public HotStore {
 public:
  explicit HotStoreWrapper(std::shared_ptr<HotStore> inner) : inner_(std::move(inner)) {}

  [[nodiscard]] Stored<ChangeSeq> put(RowId id, Content content) override {
    return inner_->put(id, std::move(content));
  }
  [[nodiscard]] Stored<Rows> read_changes(ChangeSeq after, std::size_t limit) const override {
    return inner_->read_changes(after, limit);
  }
  [[nodiscard]] Stored<Rows> read_dead_letters(DeadLetterBit bit, ChangeSeq after,
                                               std::size_t limit) const override {
    return inner_->read_dead_letters(bit, after, limit);
  }
  [[nodiscard]] bool mark(RowId id, DeadLetterBit bit) override { return inner_->mark(id, bit); }
  [[nodiscard]] bool clear(RowId id, DeadLetterBit bit, ChangeSeq applied) override {
    return inner_->clear(id, bit, applied);
  }
  [[nodiscard]] Stored<std::size_t> prune(ChangeSeq watermark) override {
    return inner_->prune(watermark);
  }
  [[nodiscard]] Stored<void> skip_through(ChangeSeq last) override {
    return inner_->skip_through(last);
  }
  [[nodiscard]] bool overlaps_writes() const override { return inner_->overlaps_writes(); }
  [[nodiscard]] Stored<ChangeSeq> begin_write() override { return inner_->begin_write(); }
  [[nodiscard]] Stored<std::optional<ChangeSeq>> commit_write(ChangeSeq number, RowId id,
                                                              const Content& content) override {
    return inner_->commit_write(number, id, content);
  }
  [[nodiscard]] Stored<void> abort_write(ChangeSeq number) override {
    return inner_->abort_write(number);
  }
  [[nodiscard]] Stored<Commits> commits() const override { return inner_->commits(); }

 private:
  std::shared_ptr<HotStore> inner_;
};

/// Passes every call to another feed. Derive from it to change one.
class FeedWrapper : public Feed {
 public:
  explicit FeedWrapper(std::shared_ptr<Feed> inner) : inner_(std::move(inner)) {}

  [[nodiscard]] Stored<void> apply(const Row& row) override { return inner_->apply(row); }
  [[nodiscard]] Stored<ChangeSeq> cursor() const override { return inner_->cursor(); }
  [[nodiscard]] Stored<void> set_cursor(ChangeSeq cursor) override {
    return inner_->set_cursor(cursor);
  }
  [[nodiscard]] Stored<std::optional<Item>> find(const std::string& key) const override {
    return inner_->find(key);
  }
  [[nodiscard]] Stored<Items> items() const override { return inner_->items(); }

 private:
  std::shared_ptr<Feed> inner_;
};

}  // namespace derail::projector

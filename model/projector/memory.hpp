#pragma once

#include <derail/model/projector/stores.hpp>

#include <set>
#include <utility>

namespace derail::projector {

/// This hot store never fails and never persists. Each call takes O(log n) for each row that it
/// touches or returns.
class InMemoryHotStore final : public HotStore {
 public:
  [[nodiscard]] Stored<ChangeSeq> put(RowId id, Content content) override;
  [[nodiscard]] Stored<Rows> read_changes(ChangeSeq after, std::size_t limit) const override;
  [[nodiscard]] Stored<Rows> read_dead_letters(DeadLetterBit bit, ChangeSeq after,
                                               std::size_t limit) const override;
  [[nodiscard]] bool mark(RowId id, DeadLetterBit bit) override;
  [[nodiscard]] bool clear(RowId id, DeadLetterBit bit, ChangeSeq applied) override;
  [[nodiscard]] Stored<std::size_t> prune(ChangeSeq watermark) override;
  [[nodiscard]] Stored<void> skip_through(ChangeSeq last) override;

  [[nodiscard]] bool overlaps_writes() const override { return true; }
  [[nodiscard]] Stored<ChangeSeq> begin_write() override;
  [[nodiscard]] Stored<std::optional<ChangeSeq>> commit_write(ChangeSeq number, RowId id,
                                                              const Content& content) override;
  [[nodiscard]] Stored<void> abort_write(ChangeSeq number) override;
  [[nodiscard]] Stored<Commits> commits() const override;

 private:
  ChangeSeq write(ChangeSeq number, RowId id, Content content);
  Row* find(RowId id);
  void set_mask(Row& row, std::uint32_t mask);
  void index(const Row& row);
  void unindex(const Row& row);

  std::uint64_t writes_ = 0;
  ChangeSeq highest_{0};
  std::set<ChangeSeq> open_;
  std::map<ChangeSeq, Row> rows_;
  std::map<RowId, ChangeSeq> change_seqs_;
  std::set<std::pair<DeadLetterBit, ChangeSeq>> dead_letters_;
  std::set<ChangeSeq> prunable_;
};

/// This feed never fails and never persists.
class InMemoryFeed final : public Feed {
 public:
  [[nodiscard]] Stored<void> apply(const Row& row) override;
  [[nodiscard]] Stored<ChangeSeq> cursor() const override { return cursor_; }
  [[nodiscard]] Stored<void> set_cursor(ChangeSeq cursor) override;
  [[nodiscard]] Stored<std::optional<Item>> find(const std::string& key) const override;
  [[nodiscard]] Stored<Items> items() const override { return items_; }

 private:
  Items items_;
  ChangeSeq cursor_{0};
};

}  // namespace derail::projector

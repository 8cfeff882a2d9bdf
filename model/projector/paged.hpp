#pragma once

#include <derail/model/projector/stores.hpp>

#include <cstddef>
#include <limits>

namespace derail::projector {

/// Reads from a hot store that refuses to give many rows at once. It halves its pages until the
/// store takes them, and joins as many as the caller's limit needs. A row that changes between two
/// pages can come in both.
class PagedHotStore final : public HotStoreWrapper {
 public:
  using HotStoreWrapper::HotStoreWrapper;

  [[nodiscard]] Stored<Rows> read_changes(ChangeSeq after, std::size_t limit) const override;
  [[nodiscard]] Stored<Rows> read_dead_letters(DeadLetterBit bit, ChangeSeq after,
                                               std::size_t limit) const override;

 private:
  template <class ReadPage>
  Stored<Rows> join_pages(ChangeSeq after, std::size_t limit, ReadPage read_page) const;

  mutable std::size_t largest_page_ = std::numeric_limits<std::size_t>::max();
};

}  // namespace derail::projector

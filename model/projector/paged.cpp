#include <derail/model/projector/paged.hpp>

#include <algorithm>
#include <iterator>
#include <utility>

namespace derail::projector {

// A sweep takes a short answer for the end of the dead letters, so only the last page may be short.
template <class ReadPage>
Stored<Rows> PagedHotStore::join_pages(ChangeSeq after, std::size_t limit,
                                       ReadPage read_page) const {
  for (Rows rows;;) {
    const std::size_t asked = std::min(limit - rows.size(), largest_page_);
    Stored<Rows> page = read_page(rows.empty() ? after : rows.back().change_seq, asked);
    if (!page) {
      if (page.error().kind != StoreError::Kind::too_large || asked <= 1) return page;
      largest_page_ = asked / 2;
      continue;
    }
    const bool is_last = page->size() < asked || rows.size() + asked == limit;
    if (is_last && rows.empty()) return page;
    std::ranges::move(*page, std::back_inserter(rows));
    if (is_last) return rows;
  }
}

Stored<Rows> PagedHotStore::read_changes(ChangeSeq after, std::size_t limit) const {
  return join_pages(after, limit, [this](ChangeSeq from, std::size_t most) {
    return HotStoreWrapper::read_changes(from, most);
  });
}

Stored<Rows> PagedHotStore::read_dead_letters(DeadLetterBit bit, ChangeSeq after,
                                              std::size_t limit) const {
  return join_pages(after, limit, [this, bit](ChangeSeq from, std::size_t most) {
    return HotStoreWrapper::read_dead_letters(bit, from, most);
  });
}

}  // namespace derail::projector

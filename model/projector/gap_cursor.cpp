#include <derail/model/projector/gap_cursor.hpp>

#include <algorithm>
#include <iterator>
#include <utility>

namespace derail::projector {

bool GapCursor::has_passed(ChangeSeq number) const {
  return number <= highest && !std::ranges::binary_search(holes, number);
}

void GapCursor::pass(ChangeSeq number, const std::vector<ChangeSeq>& open) {
  if (number <= highest) {
    std::erase(holes, number);
    return;
  }
  std::ranges::copy_if(open, std::back_inserter(holes),
                       [&](ChangeSeq hole) { return highest < hole && hole < number; });
  highest = number;
}

void GapCursor::merge(const GapCursor& other) {
  std::erase_if(holes, [&](ChangeSeq hole) { return other.has_passed(hole); });
  if (other.highest > highest) pass(other.highest, other.holes);
}

// The holes are listed first. A number that is not among them was closed before any row is read,
// so finding no row there means that none will come.
Stored<Unread> read_unread(const HotStore& hot_store, const GapCursor& cursor, std::size_t limit) {
  Stored<Commits> commits = hot_store.commits();
  if (!commits) return fail(commits.error());
  Unread unread{.open = std::move(commits->holes)};

  for (const ChangeSeq hole : cursor.holes) {
    if (std::ranges::binary_search(unread.open, hole)) continue;
    Stored<Rows> next = hot_store.read_changes(just_before(hole), 1);
    if (!next) return fail(next.error());
    if (!next->empty() && next->front().change_seq == hole) {
      unread.rows.push_back(std::move(next->front()));
    } else {
      unread.empty_holes.push_back(hole);
    }
  }
  if (commits->highest <= cursor.highest) return unread;

  Stored<Rows> above = hot_store.read_changes(cursor.highest, limit);
  if (!above) return fail(above.error());
  for (Row& row : *above) {
    if (row.change_seq <= commits->highest) unread.rows.push_back(std::move(row));
  }
  return unread;
}

}  // namespace derail::projector

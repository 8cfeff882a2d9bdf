#include <derail/sim/world/disk/internal/inode.hpp>

#include <algorithm>
#include <ranges>
#include <span>
#include <utility>

namespace derail::detail {
namespace {

using State = DataChange::State;

// Past this, the older half is written back, as a kernel does. So the cost of a call, and the
// memory of a disk, do not grow with the run.
constexpr std::size_t most_bytes_of_changes = std::size_t{16} << 20;

std::size_t bytes_of(const DataChange& change) { return sizeof change + change.bytes.size(); }

void remember_in(Inode& file, DataChange change) {
  while (file.bytes_of_changes > most_bytes_of_changes)
    file.write_back((file.changes.size() + 1) / 2);
  file.bytes_of_changes += bytes_of(change);
  file.changes.push_back(std::move(change));
}

// Nothing before a synced change is unsynced.
void mark_unsynced_as(std::vector<DataChange>& changes, State state) {
  for (DataChange& change : std::views::reverse(changes)) {
    if (change.state == State::synced) return;
    // A truncation is not data, and no failure drops it.
    if (change.state == State::unsynced && (state == State::synced || change.length > 0))
      change.state = state;
  }
}

}  // namespace

std::string_view Inode::slice(std::uint64_t offset, std::size_t size) const {
  return std::string_view(data).substr(std::min<std::uint64_t>(offset, data.size()), size);
}

void Inode::overwrite(std::size_t offset, std::string_view bytes) {
  if (offset > data.size()) data.resize(offset);
  data.replace(offset, bytes.size(), bytes);
}

void Inode::write(std::size_t offset, std::string_view bytes) {
  if (bytes.empty()) return;
  remember_in(*this, {offset, bytes.size(), data.size(), std::string(slice(offset, bytes.size()))});
  overwrite(offset, bytes);
}

void Inode::truncate(std::size_t size) {
  if (size == data.size()) return;
  remember_in(*this, {size, 0, data.size(), std::string(slice(size, data.size()))});
  data.resize(size);
}

void Inode::sync() {
  write_back(std::ranges::find(changes, State::dropped, &DataChange::state) - changes.begin());
  mark_unsynced_as(changes, State::synced);
}

void Inode::drop_unsynced() { mark_unsynced_as(changes, State::dropped); }

void Inode::write_back(std::size_t count) {
  for (const DataChange& change : std::span(changes).first(count))
    bytes_of_changes -= bytes_of(change);
  changes.erase(changes.begin(), changes.begin() + static_cast<std::ptrdiff_t>(count));
}

std::vector<DataChange> Inode::roll_back() {
  std::vector<DataChange> undone = std::exchange(changes, {});
  bytes_of_changes = 0;
  for (DataChange& change : std::views::reverse(undone)) {
    std::string written(slice(change.offset, change.length));
    overwrite(change.offset, change.bytes);
    data.resize(change.old_size);
    change.bytes = std::move(written);
  }
  return undone;
}

void Inode::redo(const DataChange& change) {
  change.length == 0 ? data.resize(change.offset) : overwrite(change.offset, change.bytes);
}

}  // namespace derail::detail

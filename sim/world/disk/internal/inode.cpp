#include <derail/assert.hpp>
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

// The entry counts as a fixed size, so that runs do not depend on the layout of a struct.
std::size_t bytes_of(const DataChange& change) {
  constexpr std::size_t entry = 64;
  return entry + change.bytes.size() + (change.cut_off ? change.cut_off->stored() : 0);
}

void remember_in(Inode& file, DataChange change) {
  while (file.bytes_of_changes > most_bytes_of_changes)
    file.write_back((file.changes.size() + 1) / 2);
  file.bytes_of_changes += bytes_of(change);
  file.changes.push_back(std::move(change));
}

// A truncation is not data, and no failed sync loses it.
bool is_unsynced_write(const DataChange& change) {
  return change.state == State::unsynced && change.length > 0;
}

// Nothing before a synced change is unsynced, so these are all that a sync has to look at.
template <class Changes>
auto since_last_synced(Changes& changes) {
  const auto last =
      std::ranges::find(changes.rbegin(), changes.rend(), State::synced, &DataChange::state);
  return std::span(last.base(), changes.end());
}

void save_early(Inode& file, const std::function<bool(const DataChange&)>& is_chosen) {
  for (DataChange& change : since_last_synced(file.changes)) {
    if (change.state == State::unsynced && is_chosen(change)) change.state = State::early;
  }
  file.write_back(std::ranges::find_if_not(file.changes, &DataChange::is_durable) -
                  file.changes.begin());
}

void redo_in(SparseBytes& data, const DataChange& change) {
  DERAIL_ASSERT(change.bytes.size() == change.length);
  change.length == 0 ? data.resize(change.offset) : data.write(change.offset, change.bytes);
}

void track_dropped_sectors(std::map<std::size_t, std::size_t>& dropped, const DataChange& change,
                           std::size_t sector_size) {
  const std::size_t first = change.offset / sector_size;
  if (change.length == 0) {
    auto from = dropped.lower_bound(first);
    if (from != dropped.end() && from->second < change.offset) ++from;
    dropped.erase(from, dropped.end());
    return;
  }
  const std::size_t last = (change.offset + change.length - 1) / sector_size;
  if (change.state != State::dropped) {
    dropped.erase(dropped.lower_bound(first), dropped.upper_bound(last));
    return;
  }
  for (std::size_t sector = first; sector <= last; ++sector) {
    const std::size_t byte = std::max(change.offset, sector * sector_size);
    std::size_t& lowest = dropped.try_emplace(sector, byte).first->second;
    lowest = std::min(lowest, byte);
  }
}

}  // namespace

void Inode::write(std::size_t offset, std::string_view bytes, Time now) {
  if (bytes.empty()) return;
  remember_in(*this, {.offset = offset,
                      .length = bytes.size(),
                      .old_size = data.size(),
                      .bytes = std::string(data.slice(offset, bytes.size())),
                      .made = now});
  data.write(offset, bytes);
}

void Inode::truncate(std::size_t size, Time now) {
  if (size == data.size()) return;
  std::shared_ptr<SparseBytes> cut_off;
  if (size < data.size()) {
    cut_off = std::make_shared<SparseBytes>();
    cut_off->write_extents(data, size);
  }
  remember_in(
      *this, {.offset = size, .old_size = data.size(), .cut_off = std::move(cut_off), .made = now});
  resize(size);
}

void Inode::resize(std::size_t size) {
  data.resize(size);
  std::erase_if(unreadable, [&](ByteRange block) { return block.from >= size; });
}

std::uint64_t Inode::readable_bytes(std::uint64_t offset, std::uint64_t size) const {
  for (const auto [from, to] : unreadable) {
    if (offset < to) size = std::min(size, std::max(from, offset) - offset);
  }
  return size;
}

void Inode::sync(std::size_t sector_size) {
  write_back(std::ranges::find(changes, State::dropped, &DataChange::state) - changes.begin());
  if (changes.empty()) return;
  for (DataChange& change : since_last_synced(changes)) {
    track_dropped_sectors(dropped_sectors, change, sector_size);
    if (change.state != State::dropped) change.state = State::synced;
  }
  if (dropped_sectors.empty()) write_back(changes.size());
}

void Inode::sync_range(std::size_t from, std::size_t to) {
  save_early(*this, [&](const DataChange& change) {
    return change.length == 0 || (change.offset < to && from < change.offset + change.length);
  });
}

void Inode::sync_older_than(Time time) {
  save_early(*this, [&](const DataChange& change) { return change.made < time; });
}

bool Inode::has_unsynced_writes() const {
  return std::ranges::any_of(since_last_synced(changes), is_unsynced_write);
}

void Inode::drop_unsynced_writes() {
  for (DataChange& change : since_last_synced(changes)) {
    if (is_unsynced_write(change)) change.state = State::dropped;
  }
}

void Inode::revert_unsynced_writes() {
  std::map<std::size_t, std::size_t> dropped = std::move(dropped_sectors);
  for (const DataChange& change : roll_back()) {
    if (is_unsynced_write(change) || (change.length == 0 && change.offset == data.size())) continue;
    change.length == 0 ? truncate(change.offset, change.made)
                       : write(change.offset, change.bytes, change.made);
    changes.back().state = change.state;
  }
  dropped_sectors = std::move(dropped);
  DERAIL_SLOW_ASSERT(!has_unsynced_writes());
}

void Inode::write_back(std::size_t count) {
  DERAIL_ASSERT(count <= changes.size());
  for (const DataChange& change : std::span(changes).first(count))
    bytes_of_changes -= bytes_of(change);
  changes.erase(changes.begin(), changes.begin() + static_cast<std::ptrdiff_t>(count));
  DERAIL_ASSERT(changes.empty() == (bytes_of_changes == 0));
  if (changes.empty()) dropped_sectors.clear();
}

std::vector<DataChange> Inode::roll_back() {
  std::vector<DataChange> undone = std::exchange(changes, {});
  bytes_of_changes = 0;
  dropped_sectors.clear();
  for (DataChange& change : std::views::reverse(undone)) {
    std::string written(data.slice(change.offset, change.length));
    data.write(change.offset, change.bytes);
    if (change.cut_off) data.write_extents(*change.cut_off, change.offset);
    data.resize(change.old_size);
    change.bytes = std::move(written);
  }
  return undone;
}

std::string Inode::synced_data(std::size_t sector_size) const {
  Inode twin{.data = data, .changes = changes};
  Redo redo(twin, sector_size);
  for (const DataChange& change : twin.roll_back()) {
    change.is_durable() ? redo.keep(change) : redo.skip(change);
  }
  return std::string(twin.data.whole());
}

bool OpenFile::take_sync_error() {
  DERAIL_ASSERT(sync_errors_seen <= inode->sync_errors);
  inode->sync_errors_reported = inode->sync_errors;
  return std::exchange(sync_errors_seen, inode->sync_errors) != inode->sync_errors;
}

void Redo::keep(const DataChange& change) {
  if (cache_) redo_in(*cache_, change);
  if (!cache_ || change.length == 0) return redo_in(file_.data, change);
  land(change.offset, change.offset + change.length);
}

void Redo::skip(const DataChange& change) {
  if (!cache_) cache_ = file_.data;
  redo_in(*cache_, change);
}

void Redo::land(std::size_t from, std::size_t to, std::size_t limit) {
  DERAIL_ASSERT(cache_ && from < to && to <= cache_->size() && to <= limit);
  const std::size_t start = from / sector_size_ * sector_size_;
  const std::size_t end = std::min(limit, ((to - 1) / sector_size_ + 1) * sector_size_);
  file_.data.write(start, cache_->slice(start, end - start));
}

}  // namespace derail::detail

#include <derail/assert.hpp>
#include <derail/sim/world/disk/internal/sparse_bytes.hpp>

#include <algorithm>
#include <iterator>

namespace derail::detail {
namespace {

// A shorter gap is filled with zeros, so that scattered small writes make few extents.
constexpr std::size_t shortest_hole = 4096;

void write_into(std::string& extent, std::size_t offset, std::string_view bytes) {
  if (offset > extent.size()) extent.resize(offset);
  extent.replace(offset, bytes.size(), bytes);
}

}  // namespace

std::string_view SparseBytes::slice(std::size_t offset, std::size_t count) const {
  if (offset >= size_) return "";
  count = std::min(count, size_ - offset);
  if (offset + count <= head_.size()) return {head_.data() + offset, count};
  joined_.assign(count, '\0');
  each_extent(offset, offset + count, [&](std::size_t at, std::string_view bytes) {
    bytes.copy(joined_.data() + (at - offset), bytes.size());
  });
  return joined_;
}

std::string_view SparseBytes::whole() {
  if (head_.size() < size_) *this = SparseBytes(slice(0, size_));
  return head_;
}

void SparseBytes::each_extent(
    std::size_t from, std::size_t to,
    const std::function<void(std::size_t, std::string_view)>& visit) const {
  const auto offer = [&](std::size_t start, std::string_view bytes) {
    const std::size_t first = std::max(from, start);
    const std::size_t end = std::min(to, start + bytes.size());
    if (first < end) visit(first, bytes.substr(first - start, end - first));
  };
  offer(0, head_);
  auto extent = extents_.upper_bound(from);
  if (extent != extents_.begin()) --extent;
  for (; extent != extents_.end() && extent->first < to; ++extent) {
    offer(extent->first, extent->second);
  }
}

void SparseBytes::write(std::size_t offset, std::string_view bytes) {
  if (bytes.empty()) return;
  size_ = std::max(size_, offset + bytes.size());
  if (extents_.empty() && offset < head_.size() + shortest_hole) [[likely]] {
    return write_into(head_, offset, bytes);
  }
  while (!bytes.empty()) {
    const auto next = extents_.upper_bound(offset);
    const auto part = bytes.substr(0, next == extents_.end() ? bytes.size() : next->first - offset);
    std::size_t start = next == extents_.begin() ? 0 : std::prev(next)->first;
    std::string* extent = next == extents_.begin() ? &head_ : &std::prev(next)->second;
    if (offset >= start + extent->size() + shortest_hole) {
      start = offset;
      extent = &extents_.emplace_hint(next, offset, "")->second;
    }
    const std::size_t before = extent->size();
    write_into(*extent, offset - start, part);
    if (extent != &head_) stored_in_extents_ += extent->size() - before;
    offset += part.size();
    bytes.remove_prefix(part.size());
  }
  DERAIL_ASSERT(stored() <= size_);
}

void SparseBytes::write_extents(const SparseBytes& other, std::size_t from) {
  other.each_extent(from, other.size(),
                    [&](std::size_t offset, std::string_view bytes) { write(offset, bytes); });
}

void SparseBytes::resize(std::size_t size) {
  size_ = size;
  if (size < head_.size()) head_.resize(size);
  while (!extents_.empty()) {
    auto& [start, last] = *extents_.rbegin();
    const std::size_t kept = std::min(last.size(), size - std::min(size, start));
    stored_in_extents_ -= last.size() - kept;
    if (kept > 0) return last.resize(kept);
    extents_.erase(std::prev(extents_.end()));
  }
}

}  // namespace derail::detail

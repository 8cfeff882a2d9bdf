#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <string>
#include <string_view>

namespace derail::detail {

/// The contents of a file. Holes read as zeros, and cost neither time nor memory.
class SparseBytes {
 public:
  SparseBytes() = default;
  explicit SparseBytes(std::string_view bytes) : head_(bytes), size_(bytes.size()) {}

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }
  /// How many bytes are not in holes.
  [[nodiscard]] std::size_t stored() const { return head_.size() + stored_in_extents_; }

  /// Gives `count` bytes from `offset`, or fewer if the file ends first. The view is valid until
  /// the next call of this function or the next change.
  [[nodiscard]] std::string_view slice(std::size_t offset, std::size_t count) const;
  /// Fills every hole, and gives a view that is valid until the next change.
  [[nodiscard]] std::string_view whole();
  /// Visits, in order, the parts of the range from `from` to `to` that are not in holes.
  void each_extent(std::size_t from, std::size_t to,
                   const std::function<void(std::size_t offset, std::string_view)>& visit) const;

  /// Grows the file if it ends before the last of these bytes.
  void write(std::size_t offset, std::string_view bytes);
  /// Writes all that `other` holds from `from` on, to the same offsets, but for its holes.
  void write_extents(const SparseBytes& other, std::size_t from);
  /// Cuts the file, or grows it by a hole.
  void resize(std::size_t size);

 private:
  /// Most files have no holes, and are all in here.
  std::string head_;
  /// What follows the first hole, by offset. Extents may touch, but never overlap.
  std::map<std::size_t, std::string> extents_;
  std::size_t size_ = 0, stored_in_extents_ = 0;
  mutable std::string joined_;  ///< The latest slice that did not lie in the head.
};

}  // namespace derail::detail

#pragma once

#include <derail/assert.hpp>

#include <string>
#include <string_view>

namespace derail::detail {

/// Bytes that leave in the order in which they came. They lie side by side, and taking some from
/// the front costs constant time on average.
class ByteQueue {
 public:
  [[nodiscard]] std::size_t size() const { return bytes_.size() - taken_; }
  [[nodiscard]] bool empty() const { return size() == 0; }
  /// The view is valid until the queue next changes.
  [[nodiscard]] std::string_view view() const { return std::string_view(bytes_).substr(taken_); }

  void push(std::string_view bytes) { bytes_ += bytes; }
  void pop(std::size_t count) {
    DERAIL_ASSERT(count <= size());
    taken_ += count;
    if (taken_ < size()) return;
    bytes_.erase(0, taken_);
    taken_ = 0;
  }
  void clear() { *this = {}; }

 private:
  std::string bytes_;
  std::size_t taken_ = 0;
};

}  // namespace derail::detail

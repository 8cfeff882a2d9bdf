#pragma once

#include <boost/container/vector.hpp>

#include <cstddef>
#include <memory>

namespace derail::detail {

/// A T for each node under each kind of message that is in use. Those of one kind lie together, so
/// finding one waits for nothing of the node's own.
template <class T>
class ByMessageAndNode {
 public:
  /// Null if nothing has been made for that kind.
  [[nodiscard]] T* find(std::size_t kind, std::size_t node) const {
    return kind < rows_.size() && rows_[kind] != nullptr ? &rows_[kind][node] : nullptr;
  }

  T& make(std::size_t kind, std::size_t node, std::size_t nodes) {
    if (kind >= rows_.size()) rows_.resize(kind + 1);
    if (rows_[kind] == nullptr) rows_[kind] = std::make_unique<T[]>(nodes);
    return rows_[kind][node];
  }

  void each_of(std::size_t node, auto visit) {
    for (const auto& row : rows_) {
      if (row != nullptr) visit(row[node]);
    }
  }

 private:
  boost::container::vector<std::unique_ptr<T[]>> rows_;  // It stores its size, unlike std's.
};

}  // namespace derail::detail

#pragma once

#include <derail/sim/engine/time.hpp>

#include <cstdint>
#include <iterator>
#include <optional>

namespace derail {

class Node;

/// How many operations of one kind a node may be given. Each run draws its own share of them,
/// and its own rhythm: steady, in bursts, or with idle spells.
struct Load {
  /// A run has at most this many.
  Load(int count) : most(count) {}
  /// A run has at most one for each `gap` of its fault phase, so a longer run has more.
  template <class Rep, class Period>
  Load(std::chrono::duration<Rep, Period> gap) : one_per(gap) {}

  int most = 0;
  std::optional<Duration> one_per;
};

namespace detail {

class OperationQueue;

/// One node has no more operations of one kind than this in a run.
inline constexpr std::int64_t most_operations = 10'000'000;

}  // namespace detail

/// The operations that a task is given, from Node::operations. Iterating waits for each one's
/// time and gives its id. Ids rise, go on across restarts, and have gaps in a shrunk case.
class Operations {
 public:
  class Iterator {
   public:
    int operator*() const { return *id_; }
    Iterator& operator++() {
      id_ = operations_->next();
      return *this;
    }
    bool operator==(std::default_sentinel_t /*end*/) const { return !id_; }

   private:
    friend Operations;
    explicit Iterator(Operations& operations) : operations_(&operations), id_(operations.next()) {}

    Operations* operations_;
    std::optional<int> id_;
  };

  Operations(const Operations&) = delete;
  Operations& operator=(const Operations&) = delete;
  ~Operations();

  Iterator begin() { return Iterator(*this); }
  static std::default_sentinel_t end() { return {}; }

 private:
  friend Node;
  explicit Operations(detail::OperationQueue& queue);

  std::optional<int> next();

  detail::OperationQueue& queue_;
  bool under_way_ = false;
};

}  // namespace derail

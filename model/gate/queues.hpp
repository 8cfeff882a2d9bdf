#pragma once

#include <derail/model/gate/gate.hpp>
#include <derail/model/gate/stamp.hpp>

#include <compare>
#include <cstdint>
#include <map>
#include <vector>

// The parts of Ideal that do not depend on the gate. They know events only by their slots.
namespace derail::gate::detail {

/// This is a held event's place in the order of arrival.
using SlotIndex = std::uint32_t;

/// Holds deliverable events, by stamp and then arrival.
class ReadyQueue {
 public:
  void push(const Stamp& stamp, SlotIndex slot);
  /// Removes and returns the first slot. The queue must not be empty.
  SlotIndex pop();
  [[nodiscard]] std::vector<SlotIndex> in_order() const;
  [[nodiscard]] bool empty() const { return heap_.empty(); }
  void clear() { heap_.clear(); }

 private:
  struct Entry {
    Stamp stamp;
    SlotIndex slot = 0;

    auto operator<=>(const Entry&) const = default;
  };

  std::vector<Entry> heap_;
};

/// Finds events by the marks that they wait for.
class WaitIndex {
 public:
  struct Waiter {
    SlotIndex slot = 0;
    /// Tells this wait from the slot's earlier ones, whose other marks are not searched out.
    std::uint32_t ticket = 0;
  };

  void add(const Marks& awaited, Waiter waiter);

  /// Removes and returns all who wait at or below one of these marks. The result is valid until the
  /// next call.
  const std::vector<Waiter>& take(const Marks& reached);

  void clear();

 private:
  struct Entry {
    std::uint64_t level = 0;
    Waiter waiter;

    bool operator>(const Entry& other) const { return level > other.level; }
  };

  std::map<std::uint64_t, std::vector<Entry>> heaps_;  // by counter, lowest level on top
  std::vector<Waiter> taken_;
};

}  // namespace derail::gate::detail

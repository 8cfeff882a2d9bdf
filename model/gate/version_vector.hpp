#pragma once

#include <derail/model/gate/stamp.hpp>

#include <algorithm>
#include <array>
#include <bit>
#include <compare>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace derail::gate {

/// A count for each station; 0 for any not listed. Iterates over the counts above 0, by station.
class VersionVector {
 public:
  struct Entry {
    StationId station{};
    std::uint64_t count = 0;

    bool operator==(const Entry&) const = default;
  };

  class Iterator {
   public:
    using value_type = Entry;
    using difference_type = std::ptrdiff_t;

    Iterator() = default;
    Entry operator*() const;
    Iterator& operator++() { return *this = {vector_, place_ + 1}; }
    Iterator operator++(int) { return std::exchange(*this, {vector_, place_ + 1}); }
    bool operator==(const Iterator&) const = default;

   private:
    friend VersionVector;
    Iterator(const VersionVector* vector, std::size_t place);

    const VersionVector* vector_ = nullptr;
    std::size_t place_ = 0;  // In low_, then in high_.
  };

  /// Stations with an id below this have a place of their own, and need no search or allocation.
  static constexpr std::size_t low_stations = 10;

  /// The counts of stations 1, 2, 3 and so on.
  [[nodiscard]] static VersionVector of(std::initializer_list<std::uint64_t> counts);

  [[nodiscard]] std::uint64_t operator[](StationId station) const {
    const auto id = static_cast<std::size_t>(station);
    return id < low_stations ? low_[id] : high_count(station);
  }

  /// Sets the station's count to `count`, unless it is already higher.
  void raise(StationId station, std::uint64_t count);

  /// Takes the higher count for every station.
  void merge(const VersionVector& other);

  /// The first station, other than `except`, whose count is above that in `other`.
  [[nodiscard]] std::optional<Entry> first_lead(const VersionVector& other,
                                                StationId except) const {
    std::uint32_t leads = 0;
    for (std::size_t id = 0; id < low_stations; ++id) {
      leads |= std::uint32_t{low_[id] > other.low_[id] && StationId(id) != except} << id;
    }
    if (leads == 0) return high_.empty() ? std::nullopt : first_high_lead(other, except);
    const auto id = static_cast<std::uint32_t>(std::countr_zero(leads));
    return Entry{StationId{id}, low_[id]};
  }

  /// The number of stations with a count above 0.
  [[nodiscard]] std::size_t size() const {
    return low_stations - std::ranges::count(low_, 0U) + high_.size();
  }
  [[nodiscard]] bool empty() const { return size() == 0; }
  [[nodiscard]] Iterator begin() const { return {this, 0}; }
  [[nodiscard]] Iterator end() const { return {this, low_stations + high_.size()}; }

  bool operator==(const VersionVector& other) const = default;

  /// Pointwise, so two vectors that each lead somewhere are unordered.
  std::partial_ordering operator<=>(const VersionVector& other) const;

 private:
  /// Where in high_ the station's entry is, or would go.
  [[nodiscard]] std::size_t position(StationId station) const;
  [[nodiscard]] std::uint64_t high_count(StationId station) const;
  [[nodiscard]] std::optional<Entry> first_high_lead(const VersionVector& other,
                                                     std::optional<StationId> except) const;

  std::array<std::uint64_t, low_stations> low_{};
  std::vector<Entry> high_;  // By station, with no zeros.
};

/// "{1:4, 3:1}"
std::string to_string(const VersionVector& vector);

template <>
inline constexpr bool prints_by_to_string<VersionVector> = true;

}  // namespace derail::gate

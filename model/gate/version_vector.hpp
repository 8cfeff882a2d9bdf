#pragma once

#include <derail/model/gate/stamp.hpp>

#include <boost/container/small_vector.hpp>

#include <compare>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string>

namespace derail::gate {

/// A count for each station; 0 for any not listed. Iterates over the counts above 0, by station.
class VersionVector {
 public:
  struct Entry {
    StationId station{};
    std::uint64_t count = 0;

    bool operator==(const Entry&) const = default;
  };

  /// A vector of up to this many stations does not allocate, whatever their ids.
  static constexpr std::size_t inline_stations = 10;

  /// The counts of stations 1, 2, 3 and so on.
  [[nodiscard]] static VersionVector of(std::initializer_list<std::uint64_t> counts);

  [[nodiscard]] std::uint64_t operator[](StationId station) const {
    const std::size_t at = position(station);
    return at < size() && begin()[at].station == station ? begin()[at].count : 0;
  }

  /// Sets the station's count to `count`, unless it is already higher.
  void raise(StationId station, std::uint64_t count);

  /// Takes the higher count for every station.
  void merge(const VersionVector& other);

  /// The number of stations with a count above 0.
  [[nodiscard]] std::size_t size() const { return entries_.size(); }
  [[nodiscard]] bool empty() const { return entries_.empty(); }
  [[nodiscard]] const Entry* begin() const { return entries_.data(); }
  [[nodiscard]] const Entry* end() const { return begin() + size(); }

  bool operator==(const VersionVector& other) const;

  /// Pointwise, so two vectors that each lead somewhere are unordered.
  std::partial_ordering operator<=>(const VersionVector& other) const;

 private:
  /// Where the station's entry is, or would go.
  [[nodiscard]] std::size_t position(StationId station) const {
    // Most systems number their stations 1, 2, 3..., which spares the search.
    const std::size_t guess = static_cast<std::size_t>(station) - 1;
    return guess < size() && begin()[guess].station == station ? guess : search(station);
  }
  [[nodiscard]] std::size_t search(StationId station) const;

  boost::container::small_vector<Entry, inline_stations> entries_;
};

/// "{1:4, 3:1}"
std::string to_string(const VersionVector& vector);

template <>
inline constexpr bool prints_by_to_string<VersionVector> = true;

}  // namespace derail::gate

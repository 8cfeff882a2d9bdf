#pragma once

#include <derail/model/gate/stamp.hpp>

#include <algorithm>
#include <array>
#include <compare>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace derail::gate {

/// Holds a count for each station, which is 0 until it is raised. It iterates over the counts above
/// 0, by station.
///
/// Stations numbered below 12 need no allocation, and those below 1,024 no search.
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
    std::size_t place_ = 0;  // Among the lanes, then among the listed entries.
  };

  VersionVector() = default;
  VersionVector(const VersionVector& other) : first_(other.first_) {
    if (other.rest_) copy_rest(other);
  }
  VersionVector& operator=(const VersionVector& other) {
    if (this == &other) return *this;
    first_ = other.first_;
    if (rest_ || other.rest_) copy_rest(other);
    return *this;
  }
  VersionVector(VersionVector&&) noexcept = default;
  VersionVector& operator=(VersionVector&&) noexcept = default;
  ~VersionVector() = default;

  /// Returns the vector with these counts for stations 1, 2, 3 and so on.
  [[nodiscard]] static VersionVector of(std::initializer_list<std::uint64_t> counts);

  [[nodiscard]] std::uint64_t operator[](StationId station) const {
    const auto id = static_cast<std::size_t>(station);
    return id < first_.size() && first_[id] != full ? first_[id] : count_in_rest(station);
  }

  /// Sets the station's count to `count`, unless it is already higher.
  void raise(StationId station, std::uint64_t count) {
    const auto id = static_cast<std::size_t>(station);
    if (id >= first_.size() || count >= full) return raise_in_rest(station, count);
    first_[id] = std::max(first_[id], static_cast<Lane>(count));
  }

  /// Takes the higher count for every station.
  void merge(const VersionVector& other) {
    first_ = higher(first_, other.first_);
    if (other.rest_) merge_rest(other);
  }

  /// Returns the first station, other than `except`, whose count is above that in `other`, if there
  /// is one.
  [[nodiscard]] std::optional<Entry> first_lead(const VersionVector& other, StationId except) const;

  /// Returns whether `first_lead` would find a station.
  [[nodiscard]] bool leads(const VersionVector& other, StationId except) const {
    if (rest_) return first_lead(other, except).has_value();
    const auto id = static_cast<std::size_t>(except);
    const bool excused = id < first_.size() && first_[id] > other.first_[id];
    return lanes_above(first_, other.first_) > Lane{excused};
  }

  /// Returns the number of stations with a count above 0.
  [[nodiscard]] std::size_t size() const {
    return lanes_above(first_, {}) + (rest_ ? size_of_rest() : 0);
  }
  [[nodiscard]] bool empty() const { return size() == 0; }
  [[nodiscard]] Iterator begin() const { return {this, 0}; }
  [[nodiscard]] Iterator end() const;

  bool operator==(const VersionVector& other) const { return std::is_eq(*this <=> other); }

  /// Compares pointwise, so two vectors that each lead somewhere are unordered.
  std::partial_ordering operator<=>(const VersionVector& other) const {
    const bool above = lanes_above(first_, other.first_) > 0 || (rest_ && rest_leads(other));
    const bool below =
        lanes_above(other.first_, first_) > 0 || (other.rest_ && other.rest_leads(*this));
    if (above && below) return std::partial_ordering::unordered;
    return static_cast<int>(above) <=> static_cast<int>(below);
  }

 private:
  // A station's lane holds its count, in a type of which any processor compares several at once.
  // A count too high for that fills the lane, and is listed as those without a lane are.
  using Lane = std::int32_t;
  using Block = std::array<Lane, 12>;
  static constexpr Lane full = std::numeric_limits<Lane>::max();

  struct Rest {
    std::vector<Block> blocks;  ///< After the first.
    std::vector<Entry> listed;  ///< By station, with no zeros.
  };

  static Lane lanes_above(const Block& block, const Block& other) {
    Lane count = 0;
#pragma GCC unroll 3
    for (std::size_t i = 0; i < block.size(); ++i) count += block[i] > other[i] ? 1 : 0;
    return count;
  }
  static Block higher(Block block, const Block& other) {
#pragma GCC unroll 3
    for (std::size_t i = 0; i < block.size(); ++i)
      block[i] = block[i] > other[i] ? block[i] : other[i];
    return block;
  }

  [[nodiscard]] const Rest& rest() const;
  [[nodiscard]] const Block& block(std::size_t index) const;
  [[nodiscard]] std::size_t lanes() const;
  [[nodiscard]] Lane lane(std::size_t id) const;
  [[nodiscard]] std::uint64_t count_in_rest(StationId station) const;
  [[nodiscard]] std::size_t size_of_rest() const;
  [[nodiscard]] bool rest_leads(const VersionVector& other) const;
  void copy_rest(const VersionVector& other);
  void raise_in_rest(StationId station, std::uint64_t count);
  void merge_rest(const VersionVector& other);

  Block first_{};
  std::unique_ptr<Rest> rest_;  // Null until it is needed.
};

/// Returns text such as "{1:4, 3:1}".
std::string to_string(const VersionVector& vector);

template <>
inline constexpr bool prints_by_to_string<VersionVector> = true;

}  // namespace derail::gate

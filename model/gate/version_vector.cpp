#include <derail/model/gate/version_vector.hpp>

#include <fmt/core.h>

#include <algorithm>

namespace derail::gate {

VersionVector VersionVector::of(std::initializer_list<std::uint64_t> counts) {
  VersionVector vector;
  std::uint32_t station = 0;
  for (const std::uint64_t count : counts) vector.raise(StationId{++station}, count);
  return vector;
}

VersionVector::Iterator::Iterator(const VersionVector* vector, std::size_t place)
    : vector_(vector), place_(place) {
  while (place_ < low_stations && vector_->low_[place_] == 0) ++place_;
}

VersionVector::Entry VersionVector::Iterator::operator*() const {
  if (place_ >= low_stations) return vector_->high_[place_ - low_stations];
  return {static_cast<StationId>(place_), vector_->low_[place_]};
}

std::size_t VersionVector::position(StationId station) const {
  // Most systems number their stations 1, 2, 3..., which spares the search.
  const std::size_t guess = static_cast<std::size_t>(station) - low_stations;
  if (guess < high_.size() && high_[guess].station == station) return guess;
  return std::ranges::lower_bound(high_, station, {}, &Entry::station) - high_.begin();
}

std::uint64_t VersionVector::high_count(StationId station) const {
  const std::size_t at = position(station);
  return at < high_.size() && high_[at].station == station ? high_[at].count : 0;
}

void VersionVector::raise(StationId station, std::uint64_t count) {
  if (count <= (*this)[station]) return;
  if (const auto id = static_cast<std::size_t>(station); id < low_stations) {
    low_[id] = count;
  } else if (const std::size_t at = position(station);
             at < high_.size() && high_[at].station == station) {
    high_[at].count = count;
  } else {
    high_.insert(high_.begin() + static_cast<std::ptrdiff_t>(at), Entry{station, count});
  }
}

void VersionVector::merge(const VersionVector& other) {
  for (std::size_t id = 0; id < low_stations; ++id) low_[id] = std::max(low_[id], other.low_[id]);
  const std::size_t known = high_.size();
  std::size_t at = 0;
  for (const Entry& entry : other.high_) {
    while (at < known && high_[at].station < entry.station) ++at;
    if (at < known && high_[at].station == entry.station) {
      high_[at].count = std::max(high_[at].count, entry.count);
    } else {
      high_.push_back(entry);
    }
  }
  if (high_.size() == known) return;
  std::ranges::inplace_merge(high_, high_.begin() + static_cast<std::ptrdiff_t>(known), {},
                             &Entry::station);
}

std::optional<VersionVector::Entry> VersionVector::first_high_lead(
    const VersionVector& other, std::optional<StationId> except) const {
  auto theirs = other.high_.begin();
  for (const Entry& mine : high_) {
    while (theirs != other.high_.end() && theirs->station < mine.station) ++theirs;
    const bool matched = theirs != other.high_.end() && theirs->station == mine.station &&
                         theirs->count >= mine.count;
    if (!matched && mine.station != except) return mine;
  }
  return std::nullopt;
}

std::partial_ordering VersionVector::operator<=>(const VersionVector& other) const {
  bool leads = !high_.empty() && first_high_lead(other, std::nullopt);
  bool trails = !other.high_.empty() && other.first_high_lead(*this, std::nullopt);
  for (std::size_t id = 0; id < low_stations; ++id) {
    leads |= low_[id] > other.low_[id];
    trails |= low_[id] < other.low_[id];
  }
  if (leads && trails) return std::partial_ordering::unordered;
  return static_cast<int>(leads) <=> static_cast<int>(trails);
}

std::string to_string(const VersionVector& vector) {
  std::string counts;
  for (const auto& [station, count] : vector) {
    counts += fmt::format("{}{}:{}", counts.empty() ? "" : ", ", station, count);
  }
  return "{" + counts + "}";
}

}  // namespace derail::gate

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

std::size_t VersionVector::search(StationId station) const {
  const auto before = [station](const Entry& entry) { return entry.station < station; };
  return std::partition_point(begin(), end(), before) - begin();
}

void VersionVector::raise(StationId station, std::uint64_t count) {
  if (count == 0) return;
  const std::size_t at = position(station);
  if (at < size() && entries_[at].station == station) {
    entries_[at].count = std::max(entries_[at].count, count);
  } else {
    entries_.insert(entries_.begin() + static_cast<std::ptrdiff_t>(at), Entry{station, count});
  }
}

void VersionVector::merge(const VersionVector& other) {
  const std::size_t known = size();
  std::size_t at = 0;
  for (const Entry& entry : other) {
    while (at < known && entries_[at].station < entry.station) ++at;
    if (at < known && entries_[at].station == entry.station) {
      entries_[at].count = std::max(entries_[at].count, entry.count);
    } else {
      entries_.push_back(entry);
    }
  }
  if (size() == known) return;
  std::sort(entries_.data(), entries_.data() + size(),
            [](const Entry& a, const Entry& b) { return a.station < b.station; });
}

bool VersionVector::operator==(const VersionVector& other) const {
  return std::equal(begin(), end(), other.begin(), other.end());
}

std::partial_ordering VersionVector::operator<=>(const VersionVector& other) const {
  bool leads = false;
  bool trails = false;
  const Entry* mine = begin();
  const Entry* theirs = other.begin();
  while (mine != end() && theirs != other.end()) {
    if (mine->station < theirs->station) {
      leads = true;
      ++mine;
    } else if (theirs->station < mine->station) {
      trails = true;
      ++theirs;
    } else {
      leads |= mine->count > theirs->count;
      trails |= mine->count < theirs->count;
      ++mine;
      ++theirs;
    }
  }
  leads |= mine != end();
  trails |= theirs != other.end();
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

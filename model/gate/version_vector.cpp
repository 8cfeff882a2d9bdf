#include <derail/assert.hpp>
#include <derail/model/gate/version_vector.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <span>

namespace derail::gate {
namespace {

using Entry = VersionVector::Entry;

constexpr std::size_t stations_with_lanes = 1024;

// Where the station's entry is, or would go.
auto place_of(auto& listed, StationId station) {
  return std::ranges::lower_bound(listed, station, {}, &Entry::station);
}

// As `place_of`, for a station known to be no earlier than `from`. A few steps serve two vectors
// that list much the same stations, and a search serves a short one matched against a long one.
inline std::size_t seek(std::span<const Entry> listed, std::size_t from, StationId station) {
  for (int steps = 0; steps < 8; ++steps, ++from) {
    if (from == listed.size() || listed[from].station >= station) return from;
  }
  const std::span<const Entry> rest = listed.subspan(from);
  return from + (place_of(rest, station) - rest.begin());
}

// The first of `listed`, other than `except`, that is above its station's entry in `other`.
std::optional<Entry> first_listed_lead(const std::vector<Entry>& listed,
                                       const std::vector<Entry>& other,
                                       std::optional<StationId> except) {
  std::size_t at = 0;
  for (const Entry& mine : listed) {
    at = seek(other, at, mine.station);
    const bool matched =
        at < other.size() && other[at].station == mine.station && other[at].count >= mine.count;
    if (!matched && mine.station != except) return mine;
  }
  return std::nullopt;
}

void merge_listed(std::vector<Entry>& listed, const std::vector<Entry>& other) {
  const std::size_t known = listed.size();
  std::size_t at = 0;
  for (const Entry& entry : other) {
    at = seek({listed.data(), known}, at, entry.station);
    if (at < known && listed[at].station == entry.station) {
      listed[at].count = std::max(listed[at].count, entry.count);
    } else {
      listed.push_back(entry);
    }
  }
  if (listed.size() == known) return;
  std::ranges::inplace_merge(listed, listed.begin() + static_cast<std::ptrdiff_t>(known), {},
                             &Entry::station);
  DERAIL_SLOW_ASSERT(std::ranges::adjacent_find(listed, std::greater_equal{}, &Entry::station) ==
                     listed.end());
}

}  // namespace

VersionVector VersionVector::of(std::initializer_list<std::uint64_t> counts) {
  VersionVector vector;
  std::uint32_t station = 0;
  for (const std::uint64_t count : counts) vector.raise(StationId{++station}, count);
  return vector;
}

VersionVector::Iterator::Iterator(const VersionVector* vector, std::size_t place)
    : vector_(vector), place_(place) {
  const std::size_t lanes = vector->lanes();
  while (place_ < lanes && vector->lane(place_) == 0) ++place_;
  if (place_ != lanes) return;
  const std::vector<Entry>& listed = vector->rest().listed;
  place_ += place_of(listed, static_cast<StationId>(lanes)) - listed.begin();
}

Entry VersionVector::Iterator::operator*() const {
  if (place_ >= vector_->lanes()) return vector_->rest().listed[place_ - vector_->lanes()];
  const auto station = static_cast<StationId>(place_);
  return {station, (*vector_)[station]};
}

VersionVector::Iterator VersionVector::end() const {
  Iterator last;
  last.vector_ = this;
  last.place_ = lanes() + rest().listed.size();
  return last;
}

const VersionVector::Rest& VersionVector::rest() const {
  static const Rest none;
  return rest_ ? *rest_ : none;
}

const VersionVector::Block& VersionVector::block(std::size_t index) const {
  static constexpr Block zeros{};
  if (index == 0) return first_;
  return rest_ && index <= rest_->blocks.size() ? rest_->blocks[index - 1] : zeros;
}

std::size_t VersionVector::lanes() const {
  return std::min(stations_with_lanes, (1 + rest().blocks.size()) * first_.size());
}

VersionVector::Lane VersionVector::lane(std::size_t id) const {
  return block(id / first_.size())[id % first_.size()];
}

std::uint64_t VersionVector::count_in_rest(StationId station) const {
  const auto id = static_cast<std::size_t>(station);
  if (id < stations_with_lanes && lane(id) != full) return lane(id);
  const std::vector<Entry>& listed = rest().listed;
  const auto found = place_of(listed, station);
  const std::uint64_t count = found != listed.end() && found->station == station ? found->count : 0;
  // A full lane has its true count in the list, unless the vector has been moved from.
  DERAIL_SLOW_ASSERT(id >= stations_with_lanes || count >= static_cast<std::uint64_t>(full) ||
                     !rest_);
  return count;
}

std::size_t VersionVector::size_of_rest() const {
  std::size_t count = rest_->listed.end() - place_of(rest_->listed, StationId{stations_with_lanes});
  for (const Block& more : rest_->blocks) count += lanes_above(more, {});
  return count;
}

bool VersionVector::rest_leads(const VersionVector& other) const {
  for (std::size_t index = 1; index <= rest_->blocks.size(); ++index) {
    if (lanes_above(rest_->blocks[index - 1], other.block(index)) > 0) return true;
  }
  return first_listed_lead(rest_->listed, other.rest().listed, std::nullopt).has_value();
}

std::optional<Entry> VersionVector::first_lead(const VersionVector& other, StationId except) const {
  const auto listed = first_listed_lead(rest().listed, other.rest().listed, except);
  for (std::size_t index = 0, blocks = 1 + rest().blocks.size(); index < blocks; ++index) {
    const Block& mine = block(index);
    const Block& theirs = other.block(index);
    if (lanes_above(mine, theirs) == 0) continue;
    for (std::size_t at = 0; at < mine.size(); ++at) {
      const auto station = static_cast<StationId>(index * mine.size() + at);
      if (mine[at] <= theirs[at] || station == except) continue;
      return listed && listed->station < station ? listed : Entry{station, (*this)[station]};
    }
  }
  return listed;
}

void VersionVector::copy_rest(const VersionVector& other) {
  if (!rest_) rest_ = std::make_unique<Rest>();
  *rest_ = other.rest();
}

void VersionVector::raise_in_rest(StationId station, std::uint64_t count) {
  if (count <= (*this)[station]) return;
  if (!rest_) rest_ = std::make_unique<Rest>();
  if (const auto id = static_cast<std::size_t>(station); id < stations_with_lanes) {
    const std::size_t index = id / first_.size();
    if (index > rest_->blocks.size()) rest_->blocks.resize(index);
    Block& home = index == 0 ? first_ : rest_->blocks[index - 1];
    home[id % first_.size()] = static_cast<Lane>(std::min<std::uint64_t>(count, full));
    if (count < full) return;
  }
  const auto place = place_of(rest_->listed, station);
  if (place != rest_->listed.end() && place->station == station) {
    place->count = count;
  } else {
    rest_->listed.insert(place, {station, count});
  }
}

void VersionVector::merge_rest(const VersionVector& other) {
  if (!rest_) return copy_rest(other);
  const std::vector<Block>& theirs = other.rest_->blocks;
  std::vector<Block>& mine = rest_->blocks;
  if (mine.size() < theirs.size()) mine.resize(theirs.size());
  for (std::size_t i = 0; i < theirs.size(); ++i) mine[i] = higher(mine[i], theirs[i]);
  merge_listed(rest_->listed, other.rest_->listed);
}

std::string to_string(const VersionVector& vector) {
  std::string counts;
  for (const auto& [station, count] : vector) {
    counts += fmt::format("{}{}:{}", counts.empty() ? "" : ", ", station, count);
  }
  return "{" + counts + "}";
}

}  // namespace derail::gate

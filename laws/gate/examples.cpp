#include <derail/laws/gate/examples.hpp>

#include <algorithm>

namespace derail::laws {

std::uint64_t Draw::read(std::uint64_t limit) {
  const std::size_t place = limits_.size();
  limits_.push_back(limit);
  return place < tape_.size() ? tape_[place] : 0;
}

std::uint64_t Draw::number(std::uint64_t most) {
  const std::uint64_t limit = std::min(most, largest_);
  return std::min(read(limit), limit);
}

std::uint64_t Draw::choice(std::uint64_t count) { return read(count - 1) % count; }

gate::StationId Draw::station() {
  return gate::StationId{static_cast<std::uint32_t>(choice(stations_) + 1)};
}

bool Draw::next_tape() {
  tape_.resize(limits_.size());
  while (!tape_.empty() && tape_.back() >= limits_[tape_.size() - 1]) tape_.pop_back();
  limits_.clear();
  if (tape_.empty()) return false;
  ++tape_.back();
  return true;
}

gate::VersionVector Example<gate::VersionVector>::from(Draw& draw) {
  gate::VersionVector vector;
  for (std::uint32_t station = 1; station <= draw.stations(); ++station) {
    vector.raise(gate::StationId{station}, draw.number());
  }
  return vector;
}

gate::EpochAddress Example<gate::EpochAddress>::from(Draw& draw) {
  gate::EpochAddress address;
  address.generation += draw.number(Draw::unbounded - 1);
  address.station = draw.station();
  // Counters only tell rivals apart, and two keep equal addresses common.
  address.counter += draw.choice(2);
  return address;
}

void OutsideMove<gate::EpochProgress>::apply(gate::EpochProgress& progress, Draw& draw) {
  std::ignore = progress.adopt(draw.any<gate::EpochAddress>());
}

}  // namespace derail::laws

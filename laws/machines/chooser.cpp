#include <derail/laws/machines/internal/chooser.hpp>

#include <algorithm>
#include <numeric>

namespace derail::laws::machines {

std::uint64_t Chooser::edge() {
  return u64_max >> (64 - pick({8, 16, 31, 32, 32, 53, 63, 64, 64}));
}

std::uint64_t Chooser::plenty() {
  return pick<std::uint64_t>({65'536, 0x7fff'ffff, 0x1'0000'0000, i64_max});
}

Mix::Mix(Chooser& draw, std::initializer_list<int> usual_weights)
    : phase_length_(draw.pick({6, 15, 40})) {
  phases_.assign(draw.pick({1, 1, 2, 3}), usual_weights);
  for (std::vector<int>& weights : phases_) {
    for (int& weight : weights) weight *= draw.pick({0, 1, 1, 1, 1, 2, 4});
    if (std::ranges::max(weights) == 0) weights = usual_weights;
  }
}

std::size_t Mix::choose(Chooser& draw, std::size_t step) const {
  const std::vector<int>& weights = phases_[step / phase_length_ % phases_.size()];
  int left = draw.between(1, std::accumulate(weights.begin(), weights.end(), 0));
  std::size_t index = 0;
  while ((left -= weights[index]) > 0) ++index;
  return index;
}

}  // namespace derail::laws::machines

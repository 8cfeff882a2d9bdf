#include <derail/laws/gate/generators.hpp>

#include <algorithm>
#include <array>

namespace derail::laws {
namespace {

constexpr std::size_t tape_length = 32;

std::uint64_t tape_number(std::uint64_t bits, int size, bool extremes) {
  // 0 stands for 2^64.
  constexpr std::array<std::uint64_t, 6> edges{1U << 8, 1U << 16, 1ULL << 32, 1ULL << 63, 0, 0};
  const std::uint64_t kind = bits % 32;
  const std::uint64_t rest = bits / 32;
  if (kind == 0 && extremes) return edges[rest / 3 % edges.size()] - rest % 3;
  if (kind < 10) return rest % (static_cast<std::uint64_t>(size) + 1);
  return rest % 4;
}

rc::Seq<Tape> simpler_tapes(const Tape& tape) {
  // Most values read only the first few numbers, so try clearing the others all at once.
  std::vector<Tape> cleared;
  for (std::size_t kept = 0; kept < tape_length; kept = 2 * kept + 1) {
    Tape prefix = tape;
    std::fill(prefix.begin() + static_cast<std::ptrdiff_t>(kept), prefix.end(), 0);
    if (prefix != tape) cleared.push_back(std::move(prefix));
  }
  const auto lowered = [](std::uint64_t number) {
    return rc::shrink::towards<std::uint64_t>(number, 0);
  };
  return rc::seq::concat(rc::seq::fromContainer(std::move(cleared)),
                         rc::shrink::eachElement(tape, lowered));
}

}  // namespace

rc::Gen<Tape> tapes(bool extremes) {
  return [extremes](const rc::Random& seed, int size) {
    rc::Random random = seed;
    Tape tape(tape_length);
    for (std::uint64_t& number : tape) number = tape_number(random.next(), size, extremes);
    return rc::shrinkable::shrinkRecur(std::move(tape), &simpler_tapes);
  };
}

}  // namespace derail::laws

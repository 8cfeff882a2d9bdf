#include <derail/sim/engine/text.hpp>
#include <derail/sim/world/decisions/internal/kinds.hpp>

namespace derail::detail {

Kinds kinds_of(std::string_view stream) {
  const std::uint64_t family = combine(0, hash_name(trimmed(stream.substr(0, stream.find('/')))));
  const std::uint64_t aspect = hash_name(trimmed(stream.substr(stream.rfind('/') + 1)));
  Kinds kinds;
  for (const KindInfo& info : all_kinds) {
    if (info.family_key == family && (info.aspect.empty() || info.aspect_hash == aspect)) {
      kinds.set(place(info.kind));
    }
  }
  return kinds;
}

const KindInfo& kind_of_stream(std::string_view stream) {
  const std::uint64_t kinds = kinds_of(stream).to_ullong();
  return kinds == 0 ? info_of(Kind::chosen_number) : all_kinds[std::countr_zero(kinds)];
}

}  // namespace derail::detail

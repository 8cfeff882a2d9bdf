#include <derail/model/gate/epoch.hpp>

#include <fmt/format.h>

namespace derail::gate {

Result<void, EpochConflict> EpochProgress::adopt(EpochAddress address) {
  if (!std::is_lteq(*this <=> EpochProgress{address})) {
    return fail(EpochConflict{*adopted, address});
  }
  adopted = address;
  return {};
}

std::partial_ordering EpochProgress::operator<=>(const EpochProgress& other) const {
  if (!adopted || !other.adopted) return adopted.has_value() <=> other.adopted.has_value();
  if (adopted->generation == other.adopted->generation && *adopted != *other.adopted) {
    return std::partial_ordering::unordered;
  }
  return adopted->generation <=> other.adopted->generation;
}

std::string to_string(const EpochAddress& address) {
  return fmt::format("generation {} of {}#{}", address.generation, address.station,
                     address.counter);
}

std::string to_string(const EpochProgress& progress) {
  return progress.adopted ? to_string(*progress.adopted) : "no epoch";
}

}  // namespace derail::gate

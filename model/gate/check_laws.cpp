#include <derail/model/gate/check_laws.hpp>

#include <array>
#include <cstddef>

namespace derail::gate {

std::string to_string(Status status) {
  constexpr std::array names{"waiting", "deliverable", "stale"};
  return names.at(static_cast<std::size_t>(status));
}

std::string to_string(LawError error) {
  constexpr std::array names{"ProgressDescends",    "ProgressIncomparable", "AdvanceNotMonotone",
                             "DeliverableAndStale", "StaleNotTerminal",     "StableNotUpClosed"};
  return names.at(static_cast<std::size_t>(error));
}

std::string to_string(Endpoint endpoint) { return endpoint == Endpoint::Lower ? "Lower" : "Upper"; }

std::string to_string(const LawBreak& broken) {
  return to_string(broken.error) + (broken.at ? " at " + to_string(*broken.at) : "");
}

}  // namespace derail::gate

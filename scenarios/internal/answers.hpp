#pragma once

#include <derail/sim/world/stores/store.hpp>

#include <optional>
#include <utility>

namespace derail::scenarios {

/// Nothing if the call failed.
template <class Value>
std::optional<Value> answer_of(StoreResult<Value>&& result) {
  if (!result) return std::nullopt;
  return std::move(*result);
}

}  // namespace derail::scenarios

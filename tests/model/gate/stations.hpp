#pragma once

#include <derail/model/gate/stamp.hpp>

namespace derail::gate {

inline constexpr StationId one{1};
inline constexpr StationId two{2};

}  // namespace derail::gate

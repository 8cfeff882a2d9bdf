#pragma once

#include <derail/sim/engine/decision.hpp>

#include <string_view>

namespace derail::detail {

/// Reads what to_string(Decision) writes. Throws InputError, naming what is allowed, for a kind
/// of stream that no world has and for an outcome that no such stream takes.
Decision parse_decision(std::string_view text);

}  // namespace derail::detail

#pragma once

#include <fmt/format.h>
#include <nlohmann/json.hpp>

namespace derail::cli {

using Json = nlohmann::ordered_json;

/// Prints the one object of `--json`. Users' text need not be valid UTF-8.
inline void print_json(const Json& object) {
  fmt::print("{}\n", object.dump(2, ' ', false, Json::error_handler_t::replace));
}

}  // namespace derail::cli

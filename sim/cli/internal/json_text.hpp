#pragma once

#include <derail/sim/cli/internal/output_file.hpp>

#include <nlohmann/json.hpp>

namespace derail::cli {

using Json = nlohmann::ordered_json;

/// Prints the one object of `--json`. Users' text need not be valid UTF-8.
inline void print_json(const Json& object) {
  detail::write_output_file("-", object.dump(2, ' ', false, Json::error_handler_t::replace) + "\n");
}

}  // namespace derail::cli

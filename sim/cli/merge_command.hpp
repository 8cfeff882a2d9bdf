#pragma once

#include <derail/sim/cli/command.hpp>

namespace derail::cli {

/// `merge`: one campaign from its shards.
Command merge_command();

}  // namespace derail::cli

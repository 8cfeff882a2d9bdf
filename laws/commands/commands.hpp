#pragma once

#include <derail/sim/cli/command.hpp>

#include <vector>

namespace derail::laws {

/// Returns the commands `check` and `serve`, for a program's command line.
std::vector<cli::Command> commands();

}  // namespace derail::laws

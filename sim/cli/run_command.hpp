#pragma once

#include <derail/sim/cli/command.hpp>
#include <derail/sim/cli/program.hpp>

namespace derail::cli {

/// `run`: a campaign, in worker processes, with its results kept in a folder.
Command run_command(const Program& program);

}  // namespace derail::cli

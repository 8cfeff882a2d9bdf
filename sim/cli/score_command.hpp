#pragma once

#include <derail/sim/cli/command.hpp>
#include <derail/sim/cli/program.hpp>

namespace derail::cli {

/// `score`: how fast each planted bug is found, and how small it shrinks.
Command score_command(const Program& program);

}  // namespace derail::cli

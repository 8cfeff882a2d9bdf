#pragma once

#include <derail/sim/cli/command.hpp>
#include <derail/sim/cli/program.hpp>

namespace derail::cli {

/// `list`: the scenarios, with their parameters, laws, probes and planted bugs.
Command list_command(const Program& program);

}  // namespace derail::cli

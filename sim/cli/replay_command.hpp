#pragma once

#include <derail/sim/cli/command.hpp>
#include <derail/sim/cli/program.hpp>

namespace derail::cli {

/// `replay`: one run of a case or a seed, explained.
Command replay_command(const Program& program);

}  // namespace derail::cli

#pragma once

#include <derail/sim/cli/command.hpp>
#include <derail/sim/cli/program.hpp>

namespace derail::cli {

/// `shrink`: goes on shrinking a case file.
Command shrink_command(const Program& program);

}  // namespace derail::cli

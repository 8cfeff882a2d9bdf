#pragma once

#include <derail/sim/cli/command.hpp>

namespace derail::cli {

/// `report`: the dashboard.
Command report_command();

}  // namespace derail::cli

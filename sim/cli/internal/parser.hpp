#pragma once

#include <derail/sim/cli/command.hpp>

#include <span>
#include <string>

namespace derail::cli {

/// Fills in the options of the command that the arguments name, and returns it. Returns null
/// once it has printed help or the version. Throws InputError for bad usage.
const Command* parse_arguments(int argc, const char* const* argv, const std::string& program,
                               std::span<const Command> commands);

}  // namespace derail::cli

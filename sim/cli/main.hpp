#pragma once

#include <derail/sim/cli/command.hpp>
#include <derail/sim/world/scenario.hpp>

#include <string_view>
#include <vector>

namespace derail::cli {

/// Runs the command line for the scenarios of `catalog`, and returns the exit status. `commit`
/// names the code under test in the results of campaigns. A program that adds nothing can link
/// `derail::main` and write no main function.
int main(int argc, const char* const* argv, const Catalog& catalog = registered_scenarios(),
         std::vector<Command> extra_commands = {}, std::string_view commit = "");

}  // namespace derail::cli

#pragma once

#include <derail/sim/cli/command.hpp>
#include <derail/sim/world/scenario.hpp>

#include <string>

namespace derail::cli {

/// What commands know of the program that they run in. It outlives them.
struct Program {
  const Catalog& catalog;
  std::string name;    ///< As it was typed, for printing commands that can be pasted.
  std::string commit;  ///< Of the code under test; empty if unknown.
};

/// `list`: the scenarios, with their parameters, laws, probes and planted bugs.
Command list_command(const Program& program);

/// `run`: a campaign, in worker processes, with its results kept in a folder.
Command run_command(const Program& program);

/// `replay`: one run of a case or a seed, explained.
Command replay_command(const Program& program);

/// `shrink`: goes on shrinking a case file.
Command shrink_command(const Program& program);

/// `score`: how fast each planted bug is found, and how small it shrinks.
Command score_command(const Program& program);

/// `merge`: one campaign from its shards.
Command merge_command();

/// `report`: the dashboard.
Command report_command();

}  // namespace derail::cli

#pragma once

#include <derail/sim/world/scenario.hpp>

#include <string>

namespace derail::cli {

/// What commands know of the program that they run in. It outlives them.
struct Program {
  const Catalog& catalog;
  std::string name;    ///< As it was typed, for printing commands that can be pasted.
  std::string commit;  ///< Of the code under test; empty if unknown.
};

}  // namespace derail::cli

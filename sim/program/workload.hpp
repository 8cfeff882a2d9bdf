#pragma once

#include <derail/sim/program/console.hpp>
#include <derail/sim/world/nodes/address.hpp>

#include <functional>
#include <string>
#include <string_view>
#include <vector>

// The workloads that a program can name. They are defined outside `sim`, and register themselves.
namespace derail {

class World;

/// Makes a node a client of a workload, and gives what drives its program. `without` holds some of
/// the workload's ops.
using AddClient = std::function<Driver(Address client, const std::vector<std::string>& without)>;

struct ProgramWorkload {
  std::string name;
  std::vector<std::string> ops;
  /// This is called once for each world in which a program names the workload, while that world
  /// is being built. It declares the workload's laws and parameters.
  std::function<AddClient(World&)> begin;
};

/// Makes a workload known to every world that is built afterwards. Throws std::logic_error if its
/// name is taken.
void register_workload(ProgramWorkload workload);

/// Takes any letter case. Throws InputError, naming the workloads there are.
const ProgramWorkload& find_workload(std::string_view name);

}  // namespace derail

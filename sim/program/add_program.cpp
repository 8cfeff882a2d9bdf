#include <derail/sim/engine/text.hpp>
#include <derail/sim/program/files/internal/data_folder.hpp>
#include <derail/sim/program/internal/programs.hpp>
#include <derail/sim/program/kernel/internal/kernel.hpp>
#include <derail/sim/world/internal/simulation.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

namespace derail {
namespace {

using detail::BadProgramOption;
using detail::Simulation;

constexpr int most_copies = 100;

// Puts the key of an option on an error that does not know it.
decltype(auto) blame_option(std::string_view key, auto use) {
  try {
    return use();
  } catch (const InputError& error) {
    throw BadProgramOption(key, error.what());
  }
}

void check_options(const ProgramOptions& options) {
  if (options.count && (*options.count < 1 || *options.count > most_copies)) {
    throw BadProgramOption("count", fmt::format("`count` must be from 1 to {}", most_copies));
  }
  if (options.workload.empty() && !options.without.empty()) {
    throw BadProgramOption("without", "`without` lists ops of a `workload`, and there is none");
  }
  if (options.workload.empty()) return;
  if (options.start == ProgramStart::healed || options.driver) {
    throw BadProgramOption("workload", options.driver
                                           ? "a program takes a workload or a driver, not both"
                                           : "a check runs once, so it cannot serve a workload");
  }
}

std::vector<std::string> ops_left_out(const ProgramWorkload& workload,
                                      const std::vector<std::string>& typed) {
  std::vector<std::string> ops;
  for (const std::string& op : typed) {
    if (std::ranges::count(workload.ops, ops.emplace_back(normalized(op))) > 0) continue;
    throw BadProgramOption("without", fmt::format("the workload {} has no op `{:.80}`. It has: {}",
                                                  workload.name, op, joined(workload.ops)));
  }
  return ops;
}

Driver driver_of(detail::Programs& programs, Address node, const ProgramOptions& options) {
  if (options.workload.empty()) return options.driver;
  const ProgramWorkload& workload =
      *blame_option("workload", [&] { return &find_workload(options.workload); });
  const std::vector<std::string> without = ops_left_out(workload, options.without);
  return blame_option("without", [&] { return programs.clients_of(workload)(node, without); });
}

}  // namespace

std::vector<Address> World::add_program(std::string_view name, const ProgramOptions& options) {
  check_options(options);
  Simulation& sim = Simulation::of(*this);
  detail::Programs& programs = detail::Programs::of(sim);
  const std::string here = std::filesystem::weakly_canonical(
      std::filesystem::absolute(options.here.empty() ? "." : options.here));

  std::vector<Address> added;
  for (int index = 1; index <= options.count.value_or(1); ++index) {
    const std::string node_name =
        fmt::format("{}{}", name, options.count ? std::to_string(index) : "");
    const Address node = added.emplace_back(add_object_node(node_name, {}));
    const detail::Placeholders values{node_name, index, kernel::ip_of(node), here};
    detail::ProgramNode& program =
        programs.add({.kind = std::string(name),
                      .node = sim.nodes[node],
                      .launch = launch_of(options, values),
                      .driver = driver_of(programs, node, options),
                      .is_check = options.start == ProgramStart::healed});
    if (options.spare || program.is_check) spare(node);

    if (sim.outliner == nullptr) {
      blame_option("data", [&] { kernel::prepare_disk(program.node, program.launch.data_folder); });
    } else {
      for (const std::string& file : files_of(program.launch, options, values)) {
        sim.outliner->list(&Outline::program_files, file);
      }
    }
  }
  return added;
}

}  // namespace derail

#include <derail/sim/engine/input_error.hpp>
#include <derail/sim/engine/text.hpp>
#include <derail/sim/program/workload.hpp>

#include <fmt/format.h>

#include <map>
#include <ranges>
#include <stdexcept>

namespace derail {
namespace {

// They are kept by name, because the order of registration is the linker's.
std::map<std::string, ProgramWorkload>& registered_workloads() {
  static std::map<std::string, ProgramWorkload> all;
  return all;
}

}  // namespace

void register_workload(ProgramWorkload workload) {
  const std::string name = normalized(workload.name);
  if (!registered_workloads().emplace(name, std::move(workload)).second) {
    throw std::logic_error("two workloads are named " + name);
  }
}

const ProgramWorkload& find_workload(std::string_view name) {
  const auto& all = registered_workloads();
  if (const auto found = all.find(normalized(name)); found != all.end()) return found->second;
  throw InputError(fmt::format("there is no workload `{:.80}`. {}", name,
                               all.empty() ? "This program has none: link derail::laws"
                                           : "There are: " + joined(all | std::views::keys)));
}

}  // namespace derail

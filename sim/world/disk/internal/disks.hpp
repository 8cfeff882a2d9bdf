#pragma once

#include <derail/sim/engine/time.hpp>

#include <memory>
#include <optional>
#include <string_view>
#include <vector>

namespace derail::detail {

class Drive;
struct Process;
struct Simulation;

/// The disks of one run.
class Disks {
 public:
  explicit Disks(Simulation& simulation);
  ~Disks();

  /// By name, in any letter case. Null if there is none.
  [[nodiscard]] Drive* find(std::string_view name) const;
  /// The same, but it is made if there is none.
  Drive& named(std::string_view name);
  /// The one that is mounted on the node, or else the one with its name.
  Drive& of(Process& process);
  void mount(Drive& drive, Process& process);

  /// Once a node's code has ended. `length` is that of its outage.
  void after_crash(Process& process, std::optional<Duration> length, bool by_fault);

 private:
  Simulation& sim_;
  std::vector<std::unique_ptr<Drive>> drives_;
  std::vector<Drive*> mounted_;  // By node.
};

}  // namespace derail::detail

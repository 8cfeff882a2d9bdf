#pragma once

#include <derail/sim/world/stores/internal/device.hpp>

#include <memory>
#include <optional>
#include <string_view>
#include <vector>

namespace derail::detail {

class Drive;
class SqliteVfs;

/// The disks of one run.
class Disks {
 public:
  Disks(const CallServices& services, const Roster& nodes, SqliteVfs& sqlite);
  ~Disks();

  /// By name, in any letter case. Null if there is none.
  [[nodiscard]] Drive* find(std::string_view name) const;
  /// The same, but it is made if there is none.
  Drive& named(std::string_view name);
  /// The one that is mounted on the node, or else the one with its name.
  Drive& of(Process& process);
  void mount(Drive& drive, Address node);

  /// Once a node's code has ended. `length` is that of its outage.
  void after_crash(Process& process, std::optional<Duration> length, bool by_fault);

  [[nodiscard]] int count_damaged() const;
  /// Tells whether a report of damage stands, in a system that need not survive any.
  [[nodiscard]] bool has_excuse_for_goals() const;

 private:
  const CallServices& services_;
  const Roster& nodes_;
  SqliteVfs& sqlite_;
  std::vector<std::unique_ptr<Drive>> drives_;
  std::vector<Drive*> mounted_;  // By node.
};

}  // namespace derail::detail

#include <derail/sim/world/disk/internal/disks.hpp>
#include <derail/sim/world/disk/internal/drive.hpp>
#include <derail/sim/world/disk/internal/sqlite_vfs.hpp>

#include <algorithm>

namespace derail::detail {

Disks::Disks(const CallServices& services, const Roster& nodes, SqliteVfs& sqlite)
    : services_(services), nodes_(nodes), sqlite_(sqlite) {}
Disks::~Disks() { sqlite_.end(); }

Drive* Disks::find(std::string_view name) const {
  const std::uint64_t hash = hash_name(name);
  for (const auto& original : drives_) {
    for (Drive* drive = original.get(); drive != nullptr; drive = drive->last_copy()) {
      if (drive->device.name.hash() == hash) return drive;
    }
  }
  return nullptr;
}

Drive& Disks::named(std::string_view name) {
  const Label label = services_.run.label(name);
  if (Drive* known = find(label.text())) return *known;
  return *drives_.emplace_back(std::make_unique<Drive>(*this, services_, label));
}

Drive& Disks::of(Process& process) {
  if (process.index >= mounted_.size() || mounted_[process.index] == nullptr) {
    mount(named(process.label.text()), process.address());
  }
  return *mounted_[process.index];
}

void Disks::mount(Drive& drive, Address node) {
  Process& process = *nodes_.all.at(node.index());
  if (process.index >= mounted_.size()) mounted_.resize(process.index + 1);
  mounted_[process.index] = &drive;
  drive.add_user(process);
}

void Disks::after_crash(Process& process, std::optional<Duration> length, bool by_fault) {
  sqlite_.cut_off(process);
  // By index: the destructors of a node that goes down with this one may ask for a new disk.
  for (std::size_t i = 0; by_fault && i < drives_.size(); ++i) {
    if (drives_[i]->loses_power(process, length)) sqlite_.cut_off(*drives_[i]);
  }
  for (const auto& drive : drives_) drive->finish_durable_writes(process);
  for (const auto& drive : drives_) drive->risk_damage_at_exit(process);
}

int Disks::count_damaged() const {
  return static_cast<int>(std::ranges::count_if(
      drives_, [](const auto& drive) { return drive->damager.is_damaged(); }));
}

bool Disks::has_excuse_for_goals() const {
  return services_.rules.damage.survived_disks == 0 &&
         std::ranges::any_of(
             drives_, [](const auto& drive) { return drive->damager.has_standing_report(); });
}

}  // namespace derail::detail

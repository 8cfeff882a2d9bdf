// How a scenario asks for damage, and how its nodes report it.

#include <derail/sim/world/disk/internal/drive.hpp>
#include <derail/sim/world/internal/simulation.hpp>

#include <fmt/format.h>

#include <stdexcept>

namespace derail {
namespace {

// Gives null if the caller's node has crashed.
detail::Process* reporter_to(const detail::Drive& drive) {
  detail::Scheduler& scheduler = drive.device.scheduler;
  if (!scheduler.alive()) return nullptr;
  if (scheduler.current() == nullptr || drive.is_scratch()) {
    throw std::logic_error("only a node can report on a disk, and not on a copy of one");
  }
  return scheduler.current();
}

}  // namespace

void World::allow_damage(const DamageOptions& options) {
  always(real_damage_law);
  detail::Simulation::of(*this).rules.damage.allowed.push_back(options);
}

void World::survive_damage(int most_disks) {
  if (most_disks < 1) throw std::invalid_argument("survive_damage needs at least one disk");
  detail::Simulation::of(*this).rules.damage.survived_disks = most_disks;
}

void Disk::report_damage(std::string_view why) const {
  detail::Process* const node = reporter_to(*drive_);
  if (node == nullptr) return;
  if (drive_->damager.is_damaged()) {
    return drive_->damager.accept_report(*node,
                                         fmt::format("reports damage to disk {}: {}", name(), why));
  }
  node->sim.judge.report(
      real_damage_law,
      broken("sound disk reported as damaged",
             fmt::format("that {} goes on, as nothing that was synced to disk {} has been harmed",
                         node->name(), name()),
             fmt::format("it reports damage: {}", why)));
}

void Disk::stop_loudly(std::string_view why) const {
  report_damage(why);
  detail::Device& device = drive_->device;
  if (device.scheduler.alive()) {
    device.outages.exit_running(*device.scheduler.current(), std::nullopt, "stops loudly");
  }
  device.scheduler.unwind();
}

void Disk::report_error(std::string_view why) const {
  detail::Process* const node = reporter_to(*drive_);
  detail::Damager& damager = drive_->damager;
  // Until the world heals, the error may be that of a passing fault.
  if (node != nullptr && damager.is_damaged() &&
      (damager.has_failed_read() || drive_->device.run.healed)) {
    damager.accept_report(*node, fmt::format("reports an error of disk {}: {}", name(), why));
  }
}

std::span<const DamageDone> DiskView::damage() const { return drive_->damager.done(); }
bool DiskView::is_damage_reported() const { return drive_->damager.has_standing_report(); }

}  // namespace derail

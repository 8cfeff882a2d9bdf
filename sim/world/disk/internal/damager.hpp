#pragma once

#include <derail/sim/world/disk/damage.hpp>
#include <derail/sim/world/disk/internal/inode.hpp>
#include <derail/sim/world/stores/internal/device.hpp>

#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace derail::detail {

class Drive;

/// Damages the synced data of one drive, and remembers what it did and who has noticed.
///
/// Nobody can tell when a byte went bad, only when it was read. So damage is decided at the moments
/// that make a difference: as a node goes down, before a read, and after a sync.
class Damager {
 public:
  explicit Damager(Drive& drive) : drive_(drive) {}

  /// Notes where a write began, since a record is likely to begin there.
  void after_write(Inode& file, std::uint64_t offset);
  /// These two strike only the file that the running node is using.
  void before_read(Inode& file, std::string_view path, std::uint64_t offset, std::uint64_t size);
  void after_sync(Inode& file, std::string_view path);
  /// `is_unused` says that no other node is up that uses the drive.
  void after_exit(Process& process, bool is_unused);

  /// Notes that a read has failed at an unreadable block.
  void fail_read() { has_failed_read_ = true; }
  [[nodiscard]] bool has_failed_read() const { return has_failed_read_; }
  [[nodiscard]] std::span<const DamageDone> done() const { return done_; }
  [[nodiscard]] bool is_damaged() const { return !done_.empty(); }

  /// Notes that a node has said loudly that the drive is damaged, which it must be. `how` is the
  /// step's text.
  void accept_report(Process& process, std::string how);
  /// A report stands until the node that made it starts again.
  [[nodiscard]] bool has_standing_report() const;

 private:
  struct Target {
    Process& process;
    Inode& file;
    std::string_view path;
    ByteRange range;  ///< The bytes to aim at. It is not empty.
  };
  struct Report {
    const Process* process;
    int starts;
  };

  /// Gives the outcomes of `damages` that can happen now, which is mostly none.
  [[nodiscard]] OutcomeSet open_damages();
  [[nodiscard]] const Label& label_of(std::string_view path);
  /// `rivals` counts this draw and those that follow it at this moment, which share its chance.
  std::optional<Damage> decide(const Site& site, OutcomeSet open, std::size_t rivals);
  void risk(const Target& target, DamageMoment moment, OutcomeSet open, std::size_t rivals);
  [[nodiscard]] std::uint64_t decide_byte(const Target& target);
  void strike(const Target& target, Damage damage);
  void wipe(Process& process);
  void record(Process& process, DamageDone damage, std::string text);

  Drive& drive_;
  std::optional<OutcomeSet> allowed_;  ///< It is known once the run has begun.
  std::map<std::string, Label, std::less<>> labels_;
  std::vector<DamageDone> done_;
  std::vector<Report> reports_;
  StepNumber last_step_ = no_step;
  bool has_failed_read_ = false;
};

}  // namespace derail::detail

#pragma once

#include <derail/sim/engine/time.hpp>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

// Harm to data that was synced. No disk comes to any unless a scenario or a setting allows it.
namespace derail {

enum class Damage : std::uint8_t {
  flipped_bit,
  cut_file,  ///< The file loses its end.
  lost_file,
  unreadable_block,  ///< Each read of one sector fails, for as long as its file holds that sector.
  wiped_disk,
};

/// Gives words such as "flipped bit", as cases and settings have them.
std::string_view name_of(Damage damage);

struct DamageOptions {
  std::vector<Damage> kinds;       ///< If this is empty, all are allowed.
  std::vector<std::string> disks;  ///< These are names. If there are none, every disk is meant.
};

/// One piece of damage that a disk has come to.
struct DamageDone {
  Damage kind = Damage::flipped_bit;
  std::string path;          ///< It is empty for a wiped disk.
  std::uint64_t offset = 0;  ///< The first byte that was hit.
  Time time{};
};

/// Every world has this law. Disk::report_damage and Disk::stop_loudly check it.
inline constexpr std::string_view real_damage_law = "damage is reported only where there is some";

}  // namespace derail

#pragma once

#include <derail/sim/world/disk/damage.hpp>

#include <string>
#include <string_view>
#include <vector>

namespace derail::detail {

/// The damage that a scenario and its settings allow.
struct DamageRules {
  static constexpr std::string_view kind_forms =
      "off, all, or a list of: flipped bit, cut file, lost file, unreadable block, wiped disk";
  static constexpr std::string_view disk_forms = "all, or a list of the names of disks";

  std::vector<DamageOptions> allowed;
  bool is_off = false;  ///< A setting has said so, whatever else allows some.
  /// If this is above zero, no more disks are damaged, and no report of damage excuses a goal.
  int survived_disks = 0;

  [[nodiscard]] bool allows_any() const { return !is_off && !allowed.empty(); }
  [[nodiscard]] std::vector<Damage> allowed_on(std::string_view disk) const;

  // These read and write the values of settings. Each keeps what the other has chosen.

  /// Throws InputError.
  void set_kinds(std::string_view key, std::string_view text);
  void set_disks(std::string_view key, std::string_view text);
  [[nodiscard]] std::string kinds_text() const;
  [[nodiscard]] std::string disks_text() const;
};

}  // namespace derail::detail

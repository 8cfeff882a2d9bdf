#include <derail/sim/engine/text.hpp>
#include <derail/sim/world/settings/internal/damage_rules.hpp>
#include <derail/sim/world/settings/internal/rules.hpp>

#include <algorithm>
#include <array>
#include <ranges>
#include <set>

namespace derail::detail {
namespace {

constexpr std::array every_damage{Damage::flipped_bit, Damage::cut_file, Damage::lost_file,
                                  Damage::unreadable_block, Damage::wiped_disk};

std::string_view damage_name(Damage damage) { return name_of(damage); }

template <class Condition>
std::vector<Damage> damage_allowed_by(const std::vector<DamageOptions>& all, Condition applies) {
  std::vector<Damage> kinds(every_damage.begin(), every_damage.end());
  std::erase_if(kinds, [&](Damage kind) {
    return std::ranges::none_of(all, [&](const DamageOptions& options) {
      return applies(options) &&
             (options.kinds.empty() || std::ranges::count(options.kinds, kind) > 0);
    });
  });
  return kinds;
}

std::vector<Damage> damage_allowed_anywhere(const std::vector<DamageOptions>& all) {
  return damage_allowed_by(all, [](const DamageOptions&) { return true; });
}

}  // namespace

std::vector<Damage> DamageRules::allowed_on(std::string_view disk) const {
  if (!allows_any()) return {};
  return damage_allowed_by(allowed, [&](const DamageOptions& options) {
    return options.disks.empty() ||
           std::ranges::count(options.disks, normalized(disk), normalized) > 0;
  });
}

void DamageRules::set_kinds(std::string_view key, std::string_view text) {
  std::string words = normalized(text);
  std::ranges::replace(words, '_', ' ');
  is_off = words == "off" || words == "none" || words == "false";
  if (is_off) return;
  std::vector<Damage> kinds;
  if (words != "all" && words != "on" && words != "true") {
    for (const std::string_view item : split(words, ",;")) {
      const auto* const kind = std::ranges::find(every_damage, item, damage_name);
      if (kind == every_damage.end()) refuse_setting(key, kind_forms, text);
      kinds.push_back(*kind);
    }
    if (kinds.empty()) refuse_setting(key, kind_forms, text);
  }
  if (allowed.empty()) allowed.emplace_back();
  for (DamageOptions& options : allowed) options.kinds = kinds;
}

void DamageRules::set_disks(std::string_view key, std::string_view text) {
  const std::vector<std::string_view> names = split(text, ",; \t\n");
  if (names.empty()) refuse_setting(key, disk_forms, text);
  DamageOptions options{.kinds = damage_allowed_anywhere(allowed)};
  if (normalized(text) != "all") options.disks.assign(names.begin(), names.end());
  allowed = {options};
}

std::string DamageRules::kinds_text() const {
  const std::vector<Damage> kinds = damage_allowed_anywhere(allowed);
  if (kinds.size() == every_damage.size()) return "all";
  return kinds.empty() ? "off" : joined(kinds | std::views::transform(damage_name));
}

std::string DamageRules::disks_text() const {
  std::set<std::string> names;
  for (const DamageOptions& options : allowed) {
    if (options.disks.empty()) return "all";
    names.insert(options.disks.begin(), options.disks.end());
  }
  return names.empty() ? "all" : joined(names);
}

}  // namespace derail::detail

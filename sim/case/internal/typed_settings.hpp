#pragma once

#include <derail/sim/case/internal/toml_file.hpp>
#include <derail/sim/case/target.hpp>

#include <span>
#include <string>
#include <vector>

namespace derail::detail {

/// A setting as the user typed it, not yet checked.
struct TypedSetting {
  struct Part {
    std::string text;
    Place place;
  };

  std::string key;
  Place place;
  std::vector<Part> parts;  ///< The items of a list, or the one value.

  /// The parts as the one text that Settings holds.
  [[nodiscard]] std::string value() const;
};

TypedSetting typed_setting(const TomlFile& file, const TomlFile::Entry& entry, std::string key);

/// From the `KEY=VALUE` of each `--set`.
std::vector<TypedSetting> typed_settings(std::span<const std::string> sets);

/// Gives each setting to those of `targets` that have its key, over any that they had.
/// Refuses a bad value, and a key that none has.
void apply_settings(std::span<Target> targets, std::span<const TypedSetting> settings);

/// As the catalog spells it; empty for none. Throws InputError, naming the bugs there are.
std::string bug_name(const Scenario& scenario, std::string_view typed);

/// Whether a word on the command line is a file's name rather than a scenario's.
bool names_a_file(std::string_view word);

/// Whether `file` is a case rather than a scenario file.
bool is_case(const TomlFile& file);

}  // namespace derail::detail

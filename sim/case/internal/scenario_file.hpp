#pragma once

#include <derail/sim/case/internal/toml_file.hpp>
#include <derail/sim/case/target.hpp>

#include <string_view>
#include <vector>

namespace derail::detail {

/// Refuses a case, and a file from a newer derail.
void check_is_scenario_file(const TomlFile& file);

/// The targets that a scenario file names, checked. docs/scenario-files.md has its format.
std::vector<Target> scenario_file_targets(const Catalog& catalog, const TomlFile& file);

/// The scenario of that name, or every one for "all", with no settings.
std::vector<Target> named_targets(const Catalog& catalog, std::string_view name);

/// Plants `bug`, and keeps only the targets that have it. Throws InputError if none does.
void plant_bug(std::vector<Target>& targets, std::string_view bug);

}  // namespace derail::detail

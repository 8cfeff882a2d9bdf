#pragma once

#include <derail/sim/case/internal/toml_file.hpp>
#include <derail/sim/case/target.hpp>

namespace derail::detail {

/// Tells whether an entry of a scenario file stands under `programs`.
bool is_about_programs(const TomlFile::Entry& entry);

/// Tells whether a scenario file has programs, and so defines a scenario of its own.
bool has_programs(const TomlFile& file);

/// Gives the world of a file's `[programs.NAME]` tables, with none of the file's settings. Throws
/// InputError, naming the line. docs/programs.md has the keys.
Target target_of_programs(const TomlFile& file);

}  // namespace derail::detail

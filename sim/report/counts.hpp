#pragma once

#include <cstddef>
#include <string>
#include <string_view>

// Counts, as every command prints them.
namespace derail {

/// Writes a count with its thousands set apart, as in "12,000".
std::string with_commas(std::size_t count);

/// Writes a count before a noun that agrees with it, as in "1 step" or "12,000 steps".
std::string counted(std::size_t count, std::string_view noun);

}  // namespace derail

#pragma once

#include <cstddef>
#include <string>
#include <string_view>

// Counts, as every command prints them.
namespace derail {

std::string with_commas(std::size_t count);

/// "1 step", "12,000 steps".
std::string counted(std::size_t count, std::string_view noun);

}  // namespace derail

#pragma once

#include <string>
#include <string_view>

namespace derail::detail {

/// Reduces a demangled symbol, or a __PRETTY_FUNCTION__, to what g++ and clang agree on: a
/// qualified name with no types. A lambda gets the name of the function in which it is written, and
/// so does a wrapper such as std::function's, into which it may have been inlined.
std::string short_function_name(std::string_view signature);

/// Whether a short name is derail's, GoogleTest's or the standard library's.
bool is_framework_function(std::string_view name);

}  // namespace derail::detail

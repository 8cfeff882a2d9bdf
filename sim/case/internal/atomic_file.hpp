#pragma once

#include <string>
#include <string_view>

namespace derail::detail {

/// Makes the file's folder, and replaces the file in one synced step. Throws std::system_error,
/// and then leaves what was there.
void replace_file(const std::string& path, std::string_view contents);

}  // namespace derail::detail

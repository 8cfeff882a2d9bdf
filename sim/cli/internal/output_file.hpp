#pragma once

#include <cstdio>
#include <memory>
#include <string>
#include <string_view>

// Files that a user names for a page or a trace.
namespace derail::detail {

/// Before any work. Throws InputError for a folder, and for an existing file of a kind that derail
/// reads, such as a case that was typed in the wrong place.
void check_output_file(std::string_view option, const std::string& path);

/// These make the file's folder, and throw std::system_error.
std::shared_ptr<std::FILE> open_output_file(const std::string& path);
void write_output_file(const std::string& path, std::string_view contents);

}  // namespace derail::detail

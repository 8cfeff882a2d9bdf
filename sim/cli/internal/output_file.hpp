#pragma once

#include <cstdio>
#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>

// Files that a user names for a page or a trace. The name "-" means standard output.
namespace derail::detail {

/// Keeps standard output for one document, such as JSON. While it does, all else that is printed
/// there goes to standard error, whether derail or the code under test prints it.
class ReservedOutput {
 public:
  /// Each of `claims` says whether one option asks for standard output. With none it does nothing,
  /// and with several it throws InputError.
  ReservedOutput(std::initializer_list<bool> claims);
  ReservedOutput(const ReservedOutput&) = delete;
  ReservedOutput& operator=(const ReservedOutput&) = delete;
  ~ReservedOutput();
};

/// Tells whether `path` is written as a new file that takes its name. A link, a pipe or a device
/// such as /dev/stdout is written through instead.
bool is_replaced(const std::string& path);

/// Throws InputError if no file can be made at `path`. It makes the file's folder.
void check_writable(std::string_view option, const std::string& path);

/// Call this before any work. It throws as check_writable does, and also for an existing file of a
/// kind that derail reads, such as a case that was typed in the wrong place.
void check_output_file(std::string_view option, const std::string& path);

/// These take a path that check_output_file has passed, and throw std::system_error.
std::shared_ptr<std::FILE> open_output_file(const std::string& path);
void write_output_file(const std::string& path, std::string_view contents);

}  // namespace derail::detail

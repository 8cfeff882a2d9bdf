#pragma once

#include <derail/sim/isolation/internal/system.hpp>

#include <cstdint>
#include <string>
#include <string_view>

// The files of a campaign's folder, other than its store.
namespace derail::campaign {

std::string path_in(const std::string& folder, std::string_view relative);

/// Whether there is a regular file.
bool is_file(const std::string& path);

/// Makes the folder of `to`. Throws as read_file and replace_file do.
void copy_file(const std::string& from, const std::string& to);

/// The folder of one campaign's cases, relative to the folder of all.
std::string cases_folder(std::int64_t campaign);

/// Keeps other campaigns out of a folder, which it makes. The lock ends with the process,
/// however that ends, and no child holds it.
class FolderLock {
 public:
  /// Throws InputError if the folder is in use or cannot be made.
  explicit FolderLock(const std::string& folder);

 private:
  detail::Descriptor descriptor_;
};

}  // namespace derail::campaign

#pragma once

#include <derail/sim/program/files/internal/vnode.hpp>

#include <array>
#include <string>
#include <string_view>
#include <vector>

namespace derail::kernel {

/// What a name on the host held when it was looked up.
struct SeenFile {
  /// `status` is all zeros for a name that is missing.
  SeenFile(std::string its_path, const struct stat& status, bool was_listed = false);

  [[nodiscard]] bool is_unchanged() const;

  std::string path;
  bool is_listed;  ///< The changes of a directory matter only if its names were listed.
  std::uint64_t version;
};

/// The host's files, as all the guests of one run see them. derail only ever reads them, and each
/// name is looked up once. Only directories, regular files and symbolic links show, and nothing of
/// their status that differs between two copies of a file.
class HostFiles {
 public:
  HostFiles();
  HostFiles(const HostFiles&) = delete;
  HostFiles& operator=(const HostFiles&) = delete;

  /// Gives what is at an absolute path that has no links, or null.
  [[nodiscard]] VnodePtr at(std::string_view path) const;
  /// Keeps a file open until some more have been opened.
  void keep_open(RealFile file) { recent_[opened_++ % recent_.size()] = std::move(file); }

  std::vector<SeenFile> seen;  ///< All the names that it remembers.

 private:
  VnodePtr root_;
  std::array<RealFile, 128> recent_;
  std::size_t opened_ = 0;
};

}  // namespace derail::kernel

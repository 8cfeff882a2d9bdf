#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace derail::detail {

/// The files that a page links to. The page's folder is to work wherever it is published, so a file
/// from outside it is copied in: for site/index.html, into site/index.files.
class Attachments {
 public:
  /// A page that goes to a pipe or a device has no folder of its own, and so must not `copy`.
  explicit Attachments(const std::string& page, bool copy = false);

  /// Gives the path from the page to `file` or its copy, or nothing if there is no such file. The
  /// copies of one `topic` share a folder, where those of a later page replace them.
  std::optional<std::string> link(const std::string& file, std::string_view topic);

  [[nodiscard]] std::size_t copies() const { return copies_; }
  [[nodiscard]] const std::filesystem::path& folder_of_copies() const { return folder_of_copies_; }

 private:
  std::filesystem::path folder_, folder_of_copies_;
  bool copy_;
  std::size_t copies_ = 0;
};

}  // namespace derail::detail

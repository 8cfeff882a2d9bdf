#include <derail/sim/campaign/internal/folder.hpp>
#include <derail/sim/engine/hash.hpp>
#include <derail/sim/report/internal/attachments.hpp>

#include <fmt/format.h>

namespace derail::detail {

namespace fs = std::filesystem;

Attachments::Attachments(const std::string& page, bool copy)
    : folder_(fs::absolute(page).parent_path()),
      folder_of_copies_(fs::path(page).replace_extension() += ".files"),
      copy_(copy) {}

std::optional<std::string> Attachments::link(const std::string& file, std::string_view topic) {
  if (!campaign::is_file(file)) return std::nullopt;
  // This resolves symbolic links, so what one brings into the folder counts as outside it.
  const fs::path direct = fs::proximate(file, folder_);
  if (!copy_ || *direct.begin() != "..") return direct.generic_string();
  const fs::path copy = fmt::format("{:016x}", hash_name(topic)) / direct.filename();
  campaign::copy_file(file, folder_of_copies_ / copy);
  ++copies_;
  return (folder_of_copies_.filename() / copy).generic_string();
}

}  // namespace derail::detail

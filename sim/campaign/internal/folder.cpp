#include <derail/sim/campaign/internal/folder.hpp>
#include <derail/sim/case/internal/atomic_file.hpp>
#include <derail/sim/case/internal/read_file.hpp>
#include <derail/sim/engine/input_error.hpp>

#include <fcntl.h>
#include <fmt/format.h>

#include <filesystem>
#include <limits>

namespace derail::campaign {
namespace {

[[noreturn]] void refuse(const std::string& folder, std::error_code error) {
  const std::string what = fmt::format("cannot keep results in `{}`", folder);
  if (error == std::errc::no_space_on_device) throw std::system_error(error, what);
  throw InputError(fmt::format("{}: {}", what, error.message()));
}

int open_lock_file(const std::string& folder) {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error) refuse(folder, error);
  const int descriptor = open(path_in(folder, "lock").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
  if (descriptor < 0) refuse(folder, {errno, std::generic_category()});
  return descriptor;
}

}  // namespace

std::string path_in(const std::string& folder, std::string_view relative) {
  return std::filesystem::path(folder) / relative;
}

bool is_file(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::is_regular_file(path, ignored);
}

void copy_file(const std::string& from, const std::string& to) {
  detail::replace_file(to, detail::read_file(from, std::numeric_limits<std::size_t>::max()));
}

std::string cases_folder(std::int64_t campaign) { return fmt::format("cases/{}", campaign); }

FolderLock::FolderLock(const std::string& folder) : descriptor_(open_lock_file(folder)) {
  struct flock whole{.l_type = F_WRLCK, .l_whence = SEEK_SET};
  if (fcntl(descriptor_.get(), F_SETLK, &whole) == 0) return;
  const std::error_code error(errno, std::generic_category());
  const bool held = error.value() == EAGAIN || error.value() == EACCES;
  if (held) fcntl(descriptor_.get(), F_GETLK, &whole);
  if (!held) refuse(folder, error);
  throw InputError(fmt::format(
      "{} is in use by another campaign (process {}). Wait for it, or give another --out", folder,
      whole.l_pid));
}

}  // namespace derail::campaign

#include <derail/sim/engine/hash.hpp>
#include <derail/sim/program/files/internal/open_vnode.hpp>

#include <algorithm>

namespace derail::kernel {

FileId Vnode::id() const {
  const struct stat about = status();
  return {about.st_dev, about.st_ino};
}

Result Vnode::permits(int rights) const {
  if ((rights & W_OK) != 0 && !S_ISCHR(type)) return -EROFS;
  return (rights & X_OK) != 0 && !S_ISDIR(type) && (status().st_mode & S_IXUSR) == 0 ? -EACCES : 0;
}

Result Vnode::open(Thread& thread, int flags) {
  return S_ISDIR(type) ? open_as<OpenDirectory>(thread, *this, flags) : -ENXIO;
}

struct stat fixed_status(Mount mount, std::string_view path, mode_t mode, std::uint64_t size) {
  std::uint64_t hash = 0;
  for (const char c : path) hash = combine(hash, static_cast<unsigned char>(c));
  struct stat status = {};
  status.st_dev = static_cast<dev_t>(mount);
  status.st_ino = hash >> 12;  // JavaScript keeps it in a double.
  status.st_mode = mode;
  status.st_nlink = 1;
  status.st_size = static_cast<off_t>(S_ISDIR(mode) ? page_size : size);
  status.st_blksize = page_size;
  status.st_blocks = (status.st_size + S_BLKSIZE - 1) / S_BLKSIZE;
  status.st_atim = status.st_mtim = status.st_ctim = time_of_old_files;
  return status;
}

std::string path_in(std::string_view directory, std::string_view name) {
  std::string path(directory);
  if (!path.empty() && path != "/") path += '/';
  return path += name;
}

std::string_view parent_of(std::string_view path) {
  return path.substr(0, std::max<std::size_t>(path.rfind('/'), 1));
}

std::string_view last_name_of(std::string_view path) { return path.substr(path.rfind('/') + 1); }

}  // namespace derail::kernel

#include <derail/sim/program/files/internal/creation.hpp>

namespace derail::kernel {

tl::expected<StoredPtr, int> changeable(const VnodePtr& directory) {
  StoredPtr stored = std::dynamic_pointer_cast<StoredVnode>(directory);
  if (stored == nullptr) return tl::unexpected(EROFS);
  if (stored->is_removed()) return tl::unexpected(ENOENT);
  if (stored->permits(W_OK | X_OK) != 0) return tl::unexpected(EACCES);
  return stored;
}

tl::expected<StoredPtr, int> create_at(Thread& thread, const Location& location,
                                       const NewFile& file) {
  if (location.node != nullptr) return tl::unexpected(EEXIST);
  if (location.ends_with_slash && file.type != detail::InodeType::directory) {
    return tl::unexpected(ENOENT);
  }
  auto directory = changeable(location.directory);
  if (!directory) return directory;
  Volume& volume = (*directory)->volume;
  const bool is_link = file.type == detail::InodeType::symbolic_link;
  const detail::InodePtr inode =
      volume.make(file.type, is_link ? ACCESSPERMS : file.mode & ~thread.process.umask);
  inode->data = detail::SparseBytes(file.target);
  if (const Result error = (*directory)->add_name(thread, location.name, inode)) {
    return tl::unexpected(static_cast<int>(-error));
  }
  return volume.vnode(inode);
}

tl::expected<StoredPtr, int> create_at(Thread& thread, int directory, std::string_view path,
                                       const NewFile& file) {
  return thread.kernel.files->locate(&thread, directory, path, LastLink::kept)
      .and_then([&](const Location& location) { return create_at(thread, location, file); });
}

}  // namespace derail::kernel

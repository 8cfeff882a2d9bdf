// The calls that make, move and remove names, and those about the working directory.

#include <derail/sim/program/files/internal/calls.hpp>
#include <derail/sim/program/files/internal/creation.hpp>
#include <derail/sim/program/files/internal/open_vnode.hpp>

#include <cstdio>
#include <utility>

namespace derail::kernel {
namespace {

tl::expected<Location, int> locate_name(Thread& thread, int directory, Pointer path) {
  return thread.kernel.files->locate(&thread, directory, thread.memory().read_text(path),
                                     LastLink::kept);
}

Result create_name(Thread& thread, int directory, Pointer path, const NewFile& file) {
  const auto made = create_at(thread, directory, thread.memory().read_text(path), file);
  return made ? 0 : -made.error();
}

bool is_plain_name(const Location& location) {
  return location.directory != nullptr && location.name != "." && location.name != "..";
}

/// Tells whether a name in a volume stands for a folder of the host.
bool is_mounted(const Location& location) {
  return location.node != nullptr && dynamic_cast<StoredVnode*>(location.node.get()) == nullptr;
}

bool are_on_one_mount(const Vnode& one, const Vnode& other) {
  return one.status().st_dev == other.status().st_dev;
}

Result enter(Thread& thread, const VnodePtr& directory) {
  if (!S_ISDIR(directory->type)) return -ENOTDIR;
  if (const Result error = directory->permits(X_OK)) return error;
  thread.process.directory = std::make_shared<OpenVnode>(thread.kernel, directory, O_PATH);
  return 0;
}

}  // namespace

Result sys_mkdirat(Thread& thread, int directory, Pointer path, mode_t mode) {
  return create_name(thread, directory, path,
                     {detail::InodeType::directory, mode & (S_ISVTX | ACCESSPERMS)});
}

Result sys_mknodat(Thread& thread, int directory, Pointer path, mode_t mode) {
  switch (mode & S_IFMT) {
    case 0:
    case S_IFREG: return create_name(thread, directory, path, {detail::InodeType::file, mode});
    case S_IFIFO: return create_name(thread, directory, path, {detail::InodeType::fifo, mode});
    case S_IFSOCK: return create_name(thread, directory, path, {detail::InodeType::socket, mode});
    case S_IFCHR:
    case S_IFBLK:
    case S_IFDIR: return -EPERM;
    default: return -EINVAL;
  }
}

Result sys_symlinkat(Thread& thread, Pointer target, int directory, Pointer path) {
  const std::string text = thread.memory().read_text(target);
  if (text.empty()) return -ENOENT;
  return create_name(thread, directory, path, {detail::InodeType::symbolic_link, 0, text});
}

Result sys_linkat(Thread& thread, int old_directory, Pointer old_path, int directory, Pointer path,
                  int flags) {
  if ((flags & ~(AT_SYMLINK_FOLLOW | AT_EMPTY_PATH)) != 0) return -EINVAL;
  const auto file = thread.kernel.files->find(
      &thread, old_directory, thread.memory().read_text(old_path),
      (flags & AT_EMPTY_PATH) | ((flags & AT_SYMLINK_FOLLOW) != 0 ? 0 : AT_SYMLINK_NOFOLLOW));
  if (!file) return -file.error();
  const auto location = locate_name(thread, directory, path);
  if (!location) return -location.error();
  if (location->node != nullptr) return -EEXIST;
  if (location->ends_with_slash) return -ENOENT;
  const auto parent = changeable(location->directory);
  if (!parent) return -parent.error();
  const auto* const stored = dynamic_cast<const StoredVnode*>(file->get());
  if (stored == nullptr || !are_on_one_mount(*stored, **parent)) return -EXDEV;
  if (S_ISDIR(stored->type)) return -EPERM;
  std::set<std::uint64_t>& linkable = stored->volume.linkable;
  const std::uint64_t number = stored->inode->attributes.number;
  if (stored->is_removed() && !linkable.contains(number)) return -ENOENT;
  const Result result = (*parent)->add_name(thread, location->name, stored->inode);
  if (result == 0) linkable.erase(number);
  return result;
}

Result sys_unlinkat(Thread& thread, int directory, Pointer path, int flags) {
  if ((flags & ~AT_REMOVEDIR) != 0) return -EINVAL;
  const bool of_directory = flags != 0;
  const auto location = locate_name(thread, directory, path);
  if (!location) return -location.error();
  if (!is_plain_name(*location)) {
    if (!of_directory) return -EISDIR;
    return location->name == "." ? -EINVAL : location->name == ".." ? -ENOTEMPTY : -EBUSY;
  }
  if (location->node == nullptr) return -ENOENT;
  if (location->ends_with_slash && !S_ISDIR(location->node->type)) return -ENOTDIR;
  const auto parent = changeable(location->directory);
  if (!parent) return -parent.error();
  if (is_mounted(*location)) return -EBUSY;
  return (*parent)->remove_name(thread, location->name, of_directory);
}

Result sys_renameat2(Thread& thread, int old_directory, Pointer old_path, int directory,
                     Pointer path, unsigned flags) {
  if (flags != 0 && flags != RENAME_NOREPLACE && flags != RENAME_EXCHANGE) return -EINVAL;
  const auto from = locate_name(thread, old_directory, old_path);
  if (!from) return -from.error();
  const auto to = locate_name(thread, directory, path);
  if (!to) return -to.error();
  if (!is_plain_name(*from) || !is_plain_name(*to)) return -EBUSY;
  if (!are_on_one_mount(*from->directory, *to->directory)) return -EXDEV;
  if (from->node == nullptr) return -ENOENT;
  if (flags == RENAME_NOREPLACE && to->node != nullptr) return -EEXIST;
  if (!S_ISDIR(from->node->type) && (from->ends_with_slash || to->ends_with_slash)) return -ENOTDIR;
  const auto source = changeable(from->directory);
  const auto target = changeable(to->directory);
  if (!source || !target) return -(source ? target.error() : source.error());
  if (is_mounted(*from) || is_mounted(*to)) return -EBUSY;
  return (*source)->move_name(thread, from->name, **target, to->name, flags);
}

Result sys_chdir(Thread& thread, Pointer path) {
  const auto node =
      thread.kernel.files->find(&thread, AT_FDCWD, thread.memory().read_text(path), 0);
  return node ? enter(thread, *node) : -node.error();
}

Result sys_fchdir(Thread& thread, int descriptor) {
  return enter(thread, vnode_of(thread.file(descriptor)));
}

Result sys_getcwd(Thread& thread, Pointer into, std::uint64_t room) {
  const VnodePtr directory = vnode_of(thread.process.directory);
  if (directory->status().st_nlink == 0) return -ENOENT;
  const std::string path = directory->path() + '\0';
  if (path.size() > room) return -ERANGE;
  thread.memory().write_bytes(into, path);
  return std::ssize(path);
}

Result sys_umask(Thread& thread, mode_t mask) {
  return std::exchange(thread.process.umask, mask & ACCESSPERMS);
}

}  // namespace derail::kernel

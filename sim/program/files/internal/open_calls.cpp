// The calls that open a file, and those that list, lock, size or sync one.

#include <derail/sim/program/files/internal/calls.hpp>
#include <derail/sim/program/files/internal/creation.hpp>
#include <derail/sim/program/files/internal/open_vnode.hpp>

#include <fmt/format.h>
#include <sys/mman.h>

namespace derail::kernel {
namespace {

/// Throws EBADF for a descriptor of O_PATH too.
OpenFilePtr usable_file(const Thread& thread, int descriptor) {
  OpenFilePtr file = thread.file(descriptor);
  if ((file->flags & O_PATH) != 0) throw CallError{EBADF};
  return file;
}

// O_TRUNC writes, even beside O_RDONLY.
int rights_for(int flags) {
  const int access = flags & O_ACCMODE;
  return (access != O_WRONLY ? R_OK : 0) |
         (access != O_RDONLY || (flags & O_TRUNC) != 0 ? W_OK : 0);
}

Result open_existing(Thread& thread, const Location& location, int flags) {
  Vnode& node = *location.node;
  if ((flags & O_CREAT) != 0 && (flags & O_EXCL) != 0) return -EEXIST;
  if (!S_ISDIR(node.type) && (location.ends_with_slash || (flags & O_DIRECTORY) != 0)) {
    return -ENOTDIR;
  }
  if ((flags & O_PATH) != 0) return open_as<OpenVnode>(thread, node, flags);
  if (S_ISLNK(node.type)) return -ELOOP;
  const int rights = rights_for(flags);
  if (S_ISDIR(node.type) && ((rights & W_OK) != 0 || (flags & O_CREAT) != 0)) return -EISDIR;
  if (const Result error = node.permits(rights)) return error;
  return node.open(thread, flags);
}

/// Gives a new file that is in no directory, or null if the volume is full.
StoredPtr nameless_file(Volume& volume, mode_t mode) {
  if (!volume.drive.claim_inode()) return nullptr;
  return volume.vnode(volume.make(detail::InodeType::file, mode));
}

Result open_temporary(Thread& thread, int directory, std::string_view path, int flags,
                      mode_t mode) {
  if ((flags & O_CREAT) != 0 || (flags & O_ACCMODE) == O_RDONLY) return -EINVAL;
  const auto found = thread.kernel.files->find(&thread, directory, path, 0);
  if (found && !S_ISDIR((*found)->type)) return -ENOTDIR;
  const auto parent = found.and_then(changeable);
  if (!parent) return -parent.error();
  Volume& volume = (*parent)->volume;
  const StoredPtr file = nameless_file(volume, mode & ~thread.process.umask);
  if (file == nullptr) return -ENOSPC;
  const std::uint64_t number = file->inode->attributes.number;
  file->inode->path = path_in(volume.path_of(*(*parent)->inode), fmt::format("#{:02}", number));
  if ((flags & O_EXCL) == 0) volume.linkable.insert(number);
  return file->open(thread, flags);
}

Result list_directory(Thread& thread, int descriptor, Pointer into, unsigned room,
                      bool is_old_form) {
  const auto directory = std::dynamic_pointer_cast<OpenDirectory>(usable_file(thread, descriptor));
  return directory != nullptr ? directory->read_entries(thread, into, room, is_old_form) : -ENOTDIR;
}

// A regular file that is writable but not stored is one of the owner's devices, which has no size.
Result set_size(Thread& thread, const VnodePtr& node, std::int64_t size) {
  if (size < 0 || !S_ISREG(node->type)) return -EINVAL;
  auto* const stored = dynamic_cast<StoredVnode*>(node.get());
  return stored != nullptr ? stored->truncate(thread, size) : 0;
}

}  // namespace

Result sys_openat(Thread& thread, int directory, Pointer path, int flags, mode_t mode) {
  const std::string text = thread.memory().read_text(path);
  // This throws EMFILE before any file is made.
  static_cast<void>(thread.process.descriptors.lowest_free());
  if ((flags & O_PATH) != 0) flags &= O_PATH | O_CLOEXEC | O_DIRECTORY | O_NOFOLLOW;
  if ((flags & O_TMPFILE) == O_TMPFILE) return open_temporary(thread, directory, text, flags, mode);
  const bool creates = (flags & O_CREAT) != 0, insists = creates && (flags & O_EXCL) != 0;
  const LastLink last = insists                     ? LastLink::kept
                        : (flags & O_NOFOLLOW) != 0 ? LastLink::followed_before_slash
                                                    : LastLink::followed;
  // Another thread may make the file while this one waits for the disk.
  while (true) {
    const auto location = thread.kernel.files->locate(&thread, directory, text, last);
    if (!location) return -location.error();
    if (creates && location->ends_with_slash) return -EISDIR;
    if (location->node != nullptr) return open_existing(thread, *location, flags);
    if (!creates) return -ENOENT;
    const auto made = create_at(thread, *location, {detail::InodeType::file, mode});
    if (made) return (*made)->open(thread, flags & ~O_TRUNC);
    if (made.error() != EEXIST || insists) return -made.error();
  }
}

Result sys_memfd_create(Thread& thread, Pointer name, unsigned flags) {
  constexpr std::size_t longest_name = 249;
  const std::string text = thread.memory().read_text(name);
  if ((flags & ~(MFD_CLOEXEC | MFD_ALLOW_SEALING)) != 0 || text.size() > longest_name) {
    return -EINVAL;
  }
  const StoredPtr file = nameless_file(thread.kernel.files->shared_memory(), ACCESSPERMS);
  if (file == nullptr) return -ENOMEM;
  file->inode->path = "/memfd:" + text;
  return file->open(thread, O_RDWR | ((flags & MFD_CLOEXEC) != 0 ? O_CLOEXEC : 0));
}

Result sys_getdents(Thread& thread, int descriptor, Pointer into, unsigned room) {
  return list_directory(thread, descriptor, into, room, true);
}

Result sys_getdents64(Thread& thread, int descriptor, Pointer into, unsigned room) {
  return list_directory(thread, descriptor, into, room, false);
}

Result sys_flock(Thread& thread, int descriptor, int operation) {
  const auto file = std::dynamic_pointer_cast<OpenVnode>(usable_file(thread, descriptor));
  return file != nullptr ? file->flock(thread, operation) : 0;
}

Result sys_truncate(Thread& thread, Pointer path, std::int64_t size) {
  const auto node =
      thread.kernel.files->find(&thread, AT_FDCWD, thread.memory().read_text(path), 0);
  if (!node) return -node.error();
  if (S_ISDIR((*node)->type)) return -EISDIR;
  if (const Result error = (*node)->permits(W_OK)) return error;
  return set_size(thread, *node, size);
}

Result sys_ftruncate(Thread& thread, int descriptor, std::int64_t size) {
  const OpenFilePtr file = usable_file(thread, descriptor);
  return file->is_writable() ? set_size(thread, vnode_of(file), size) : -EINVAL;
}

Result sys_fallocate(Thread& thread, int descriptor, int mode, std::int64_t offset,
                     std::int64_t length) {
  const OpenFilePtr file = usable_file(thread, descriptor);
  if (offset < 0 || length <= 0) return -EINVAL;
  const int action = mode & ~FALLOC_FL_KEEP_SIZE;
  const bool grows = action == mode;
  if (action != 0 && action != FALLOC_FL_ZERO_RANGE && (action != FALLOC_FL_PUNCH_HOLE || grows)) {
    return -EOPNOTSUPP;
  }
  if (!file->is_writable()) return -EBADF;
  const auto stored = std::dynamic_pointer_cast<StoredVnode>(vnode_of(file));
  if (stored == nullptr) return S_ISFIFO(file->status().st_mode) ? -ESPIPE : -ENODEV;
  const auto start = static_cast<std::uint64_t>(offset);
  return stored->allocate(thread, {start, start + length}, grows, action != 0);
}

Result sys_fsync(Thread& thread, int descriptor) {
  return sync_opening(usable_file(thread, descriptor));
}

Result sys_sync(Thread& thread) {
  thread.kernel.files->data().sync_everything(thread);
  return 0;
}

Result sys_syncfs(Thread& thread, int descriptor) {
  const dev_t device = usable_file(thread, descriptor)->status().st_dev;
  return static_cast<Mount>(device) == Mount::data ? sys_sync(thread) : 0;
}

// sync_file_range saves neither a file's size nor the disk's own cache, so it makes nothing
// durable.
Result sys_advise_file(Thread& thread, int descriptor) {
  return usable_file(thread, descriptor)->is_seekable() ? 0 : -ESPIPE;
}

}  // namespace derail::kernel

// What a volume's files show of themselves, and the calls that change its directories.

#include <derail/sim/program/files/internal/file_system.hpp>
#include <derail/sim/program/files/internal/inotify.hpp>
#include <derail/sim/program/files/internal/open_vnode.hpp>
#include <derail/sim/program/files/internal/volume.hpp>

#include <fmt/format.h>

#include <array>
#include <climits>
#include <cstdio>

namespace derail::kernel {
namespace {

mode_t type_of(const detail::Inode& inode) {
  constexpr std::array<mode_t, 5> types{S_IFREG, S_IFDIR, S_IFLNK, S_IFIFO, S_IFSOCK};
  return types.at(static_cast<std::size_t>(inode.type));
}

// A guest can set a time before 1970, whose nanoseconds still count forwards.
timespec file_time(ClockReading time) {
  const auto seconds = std::chrono::floor<std::chrono::seconds>(time.time_since_epoch());
  return {seconds.count(), (time.time_since_epoch() - seconds).count()};
}

void mark_unlinked(const Volume& volume, detail::Inode& file) {
  file.attributes.changed = volume.now();
  if (!file.is_directory()) volume.announce_self(file, IN_ATTRIB);
  if (file.links() == 0) volume.announce_self(file, IN_DELETE_SELF);
}

void mark_moved(const Volume& volume, detail::Inode& file, const detail::NameSlot& from,
                const detail::NameSlot& to) {
  const std::uint32_t cookie = ++volume.kernel.files->watchers->last_cookie;
  file.attributes.changed = volume.now();
  volume.announce_name(from, file, IN_MOVED_FROM, cookie);
  volume.announce_name(to, file, IN_MOVED_TO, cookie);
  volume.announce_self(file, IN_MOVE_SELF);
}

}  // namespace

StoredVnode::StoredVnode(Volume& its_volume, detail::InodePtr its_inode)
    : Vnode(type_of(*its_inode)), volume(its_volume), inode(std::move(its_inode)) {}

std::string StoredVnode::path() const {
  if (inode->path.starts_with('/')) return inode->path;  // It is a memfd.
  return is_root() ? volume.path : path_in(volume.path, volume.path_of(*inode));
}

struct stat StoredVnode::status() const {
  const detail::Attributes& attributes = inode->attributes;
  struct stat about = fixed_status(volume.mount, "", type | attributes.mode, inode->data.size());
  about.st_ino = attributes.number;
  about.st_nlink = is_root() ? 1 : inode->links();
  about.st_uid = about.st_gid = guest_user;
  if (S_ISREG(type)) {
    const std::size_t pages = (inode->data.stored() + page_size - 1) / page_size;
    about.st_blocks = static_cast<blkcnt_t>(pages * (page_size / S_BLKSIZE));
  }
  about.st_atim = file_time(attributes.accessed);
  about.st_mtim = file_time(attributes.modified);
  about.st_ctim = file_time(attributes.changed);
  return about;
}

Result StoredVnode::permits(int rights) const {
  const auto of_owner = static_cast<int>(inode->attributes.mode >> 6);
  return (rights & ~of_owner) == 0 ? 0 : -EACCES;
}

Result StoredVnode::open(Thread& thread, int flags) {
  if (S_ISREG(type)) return open_regular(thread, flags);
  if (!S_ISFIFO(type)) return Vnode::open(thread, flags);
  std::weak_ptr<Pipe>& known = volume.fifos[inode->attributes.number];
  const std::shared_ptr<Pipe> pipe = known.expired() ? make_pipe(thread.kernel) : known.lock();
  known = pipe;
  return open_fifo(thread, pipe, flags & ~(O_CREAT | O_EXCL | O_TRUNC | O_NOCTTY));
}

VnodePtr StoredVnode::child(std::string_view name) {
  const auto found = inode->entries.find(name);
  if (found == inode->entries.end()) return is_root() ? volume.behind->child(name) : nullptr;
  // A file with hard links goes by the name under which it was last found.
  detail::Inode& file = *found->second;
  if (file.parent.lock() != inode || last_name_of(file.path) != name) {
    file.parent = inode;
    file.path = path_in(volume.path_of(*inode), name);
  }
  return volume.vnode(found->second);
}

std::vector<Listed> StoredVnode::list() {
  std::vector<Listed> names;
  names.reserve(inode->entries.size());
  for (const auto& [name, entry] : inode->entries) {
    names.push_back({name, entry->attributes.number, type_of(*entry)});
  }
  return names;
}

std::string StoredVnode::target(const Thread* /*reader*/) const {
  return std::string(inode->data.slice(0, PATH_MAX));
}

Result StoredVnode::add_name(Thread& thread, const std::string& name,
                             const detail::InodePtr& file) {
  detail::Drive& drive = volume.drive;
  const std::string path = path_in(volume.path_of(*inode), name);
  if (path.size() > longest_path) return -ENAMETOOLONG;
  const bool is_new = file->path.empty();
  const auto arguments = [&] {
    const std::string shown = drive.shown(path) + (file->is_directory() ? "/" : "");
    return is_new ? shown : fmt::format("{} as {}", drive.shown(volume.path_of(*file)), shown);
  };
  const auto effect = [&](const detail::CallSite& /*site*/, bool /*partly*/) -> Result {
    if (is_removed()) return -ENOENT;
    if (!drive.claim_inode()) return -ENOSPC;
    if (const Result error = error_of(drive.tree.link({inode, name}, file, path))) return error;
    volume.mark_modified(*inode);
    file->attributes.changed = volume.now();
    volume.announce_self(*file, IN_ATTRIB);
    volume.announce_name({inode, name}, *file, IN_CREATE);
    return 0;
  };
  return volume.call(thread, is_new ? create_call : link_call, path,
                     {.writes = true, .needs_space = true}, nullptr, arguments, effect);
}

Result StoredVnode::remove_name(Thread& thread, const std::string& name, bool of_directory) {
  const detail::NameSlot slot{inode, name};
  const auto refusal = [&]() -> Result {
    const detail::InodePtr file = slot.get();
    if (file == nullptr) return -ENOENT;
    if (file->is_directory() != of_directory) return of_directory ? -ENOTDIR : -EISDIR;
    return file->entries.empty() ? 0 : -ENOTEMPTY;
  };
  if (const Result error = refusal()) return error;
  const std::string path = path_in(volume.path_of(*inode), name);
  const auto effect = [&](const detail::CallSite& /*site*/, bool /*partly*/) -> Result {
    if (const Result error = refusal()) return error;
    const detail::InodePtr file = slot.get();
    if (const Result error = error_of(volume.drive.tree.remove(slot, path))) return error;
    volume.mark_modified(*inode);
    mark_unlinked(volume, *file);
    volume.announce_name(slot, *file, IN_DELETE);
    return 0;
  };
  const auto arguments = [&] { return volume.drive.shown(path); };
  return volume.call(thread, remove_call, path, {.writes = true}, nullptr, arguments, effect);
}

Result StoredVnode::move_name(Thread& thread, const std::string& name, StoredVnode& to,
                              const std::string& new_name, unsigned flags) {
  detail::Drive& drive = volume.drive;
  const detail::NameSlot source{inode, name}, target{to.inode, new_name};
  const std::string old_path = path_in(volume.path_of(*inode), name);
  const std::string new_path = path_in(volume.path_of(*to.inode), new_name);
  if (new_path.size() > longest_path) return -ENAMETOOLONG;
  const auto effect = [&](const detail::CallSite& /*site*/, bool /*partly*/) -> Result {
    if (to.is_removed()) return -ENOENT;
    const detail::InodePtr moved = source.get(), replaced = target.get();
    if (flags == RENAME_NOREPLACE && replaced != nullptr) return -EEXIST;
    const bool exchanges = flags == RENAME_EXCHANGE;
    const auto renamed = drive.tree.rename(source, target, old_path, new_path, exchanges);
    if (!renamed || moved == replaced) return error_of(renamed);
    mark_moved(volume, *moved, source, target);
    if (exchanges) {
      mark_moved(volume, *replaced, target, source);
    } else if (replaced != nullptr) {
      mark_unlinked(volume, *replaced);
    }
    volume.mark_modified(*inode);
    volume.mark_modified(*to.inode);
    return 0;
  };
  const auto arguments = [&] {
    return fmt::format("{} to {}", drive.shown(old_path), drive.shown(new_path));
  };
  return volume.call(thread, rename_call, new_path, {.writes = true}, nullptr, arguments, effect);
}

}  // namespace derail::kernel

// The calls that read or set what is known about a file: its status, mode, owner and times.

#include <derail/sim/program/files/internal/calls.hpp>
#include <derail/sim/program/files/internal/file_system.hpp>
#include <derail/sim/program/files/internal/open_vnode.hpp>
#include <derail/sim/program/files/internal/volume.hpp>

#include <linux/magic.h>
#include <sys/statfs.h>
#include <sys/statvfs.h>
#include <sys/sysmacros.h>
#include <utime.h>

#include <algorithm>
#include <array>
#include <climits>

namespace derail::kernel {
namespace {

/// Gives the result of `act` on the file at a path, or the error of finding it.
template <class Act>
Result at_path(Thread& thread, int directory, Pointer path, int flags, Act act) {
  const auto node =
      thread.kernel.files->find(&thread, directory, thread.memory().read_text(path), flags);
  return node ? act(**node) : -node.error();
}

template <class Act>
Result at_descriptor(Thread& thread, int descriptor, Act act) {
  const OpenFilePtr file = thread.file(descriptor);
  return (file->flags & O_PATH) != 0 ? -EBADF : act(*vnode_of(file));
}

template <class T>
Result deliver(const Thread& thread, Pointer into, const T& value) {
  thread.memory().write(into, value);
  return 0;
}

struct statx extended(const struct stat& plain) {
  const auto stamp = [](const timespec& time) {
    return statx_timestamp{time.tv_sec, static_cast<std::uint32_t>(time.tv_nsec), 0};
  };
  struct statx about = {};
  about.stx_mask = STATX_BASIC_STATS;
  about.stx_blksize = static_cast<std::uint32_t>(plain.st_blksize);
  about.stx_nlink = static_cast<std::uint32_t>(plain.st_nlink);
  about.stx_uid = plain.st_uid;
  about.stx_gid = plain.st_gid;
  about.stx_mode = static_cast<std::uint16_t>(plain.st_mode);
  about.stx_ino = plain.st_ino;
  about.stx_size = plain.st_size;
  about.stx_blocks = plain.st_blocks;
  about.stx_atime = stamp(plain.st_atim);
  about.stx_ctime = stamp(plain.st_ctim);
  about.stx_mtime = stamp(plain.st_mtim);
  about.stx_rdev_major = major(plain.st_rdev);
  about.stx_rdev_minor = minor(plain.st_rdev);
  about.stx_dev_major = major(plain.st_dev);
  about.stx_dev_minor = minor(plain.st_dev);
  return about;
}

struct statfs space_around(const Vnode& node) {
  constexpr int flags_are_valid = 0x20;
  struct statfs space = {};
  space.f_type = node.path().starts_with("/proc") ? PROC_SUPER_MAGIC : EXT4_SUPER_MAGIC;
  space.f_bsize = space.f_frsize = page_size;
  space.f_namelen = NAME_MAX;
  space.f_flags = flags_are_valid | ST_RDONLY;
  space.f_blocks = capacity_of_data / page_size;
  const auto* const stored = dynamic_cast<const StoredVnode*>(&node);
  if (stored == nullptr) return space;
  const detail::Drive& drive = stored->volume.drive;
  const std::uint64_t capacity = drive.options.capacity.value();
  const std::uint64_t left = capacity - std::min(capacity, drive.tree.used_bytes());
  if (drive.is_scratch()) space.f_type = TMPFS_MAGIC;
  space.f_flags = flags_are_valid;
  space.f_blocks = capacity / page_size;
  space.f_bfree = space.f_bavail = left / page_size;
  space.f_files = capacity / detail::bytes_of_inode;
  space.f_ffree = left / detail::bytes_of_inode;
  return space;
}

/// Applies `change` to a volume's file. A pipe or a socket takes any change and forgets it.
template <class Change>
Result change_attributes(Vnode& node, Change change) {
  auto* const stored = dynamic_cast<StoredVnode*>(&node);
  if (stored == nullptr) return S_ISCHR(node.type) ? -EPERM : node.permits(W_OK);
  stored->inode->attributes.changed = stored->volume.now();
  change(stored->inode->attributes);
  stored->volume.announce(*stored->inode, IN_ATTRIB);
  return 0;
}

auto setting_mode(mode_t mode) {
  return [mode](Vnode& node) {
    return change_attributes(node, [&](detail::Attributes& of) { of.mode = mode & ALLPERMS; });
  };
}

auto setting_owner(uid_t user, gid_t group) {
  return [user, group](Vnode& node) -> Result {
    const auto stays = [](unsigned id) { return id == guest_user || id == ~0U; };
    if (!stays(user) || !stays(group)) return -EPERM;
    return change_attributes(node, [](detail::Attributes& /*of*/) {});
  };
}

using FileTimes = std::array<timespec, 2>;
constexpr FileTimes both_now{{{0, UTIME_NOW}, {0, UTIME_NOW}}};

void set_time(ClockReading& time, const timespec& wanted, ClockReading now) {
  constexpr std::int64_t furthest = Duration::max() / 1s - 1;
  if (wanted.tv_nsec == UTIME_OMIT) return;
  const std::chrono::seconds seconds(std::clamp<std::int64_t>(wanted.tv_sec, -furthest, furthest));
  time = wanted.tv_nsec == UTIME_NOW ? now : ClockReading(seconds + Duration(wanted.tv_nsec));
}

Result set_times(Thread& thread, int directory, Pointer path, const FileTimes& times, int flags) {
  for (const timespec& time : times) {
    const bool is_special = time.tv_nsec == UTIME_NOW || time.tv_nsec == UTIME_OMIT;
    if (!is_special && (time.tv_nsec < 0 || Duration(time.tv_nsec) >= 1s)) return -EINVAL;
  }
  const auto act = [&](Vnode& node) {
    return change_attributes(node, [&](detail::Attributes& of) {
      set_time(of.accessed, times[0], of.changed);
      set_time(of.modified, times[1], of.changed);
    });
  };
  return path || directory == AT_FDCWD ? at_path(thread, directory, path, flags, act)
                                       : at_descriptor(thread, directory, act);
}

Result lacking_attributes(Vnode& /*node*/) { return -EOPNOTSUPP; }

}  // namespace

Result sys_fstat(Thread& thread, int descriptor, Pointer into) {
  return deliver(thread, into, thread.file(descriptor)->status());
}

Result sys_newfstatat(Thread& thread, int directory, Pointer path, Pointer into, int flags) {
  if ((flags & ~(AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH | AT_NO_AUTOMOUNT)) != 0) return -EINVAL;
  return at_path(thread, directory, path, flags,
                 [&](Vnode& node) { return deliver(thread, into, node.status()); });
}

Result sys_statx(Thread& thread, int directory, Pointer path, int flags, unsigned /*mask*/,
                 Pointer into) {
  return at_path(thread, directory, path, flags,
                 [&](Vnode& node) { return deliver(thread, into, extended(node.status())); });
}

Result sys_statfs(Thread& thread, Pointer path, Pointer into) {
  return at_path(thread, AT_FDCWD, path, 0,
                 [&](Vnode& node) { return deliver(thread, into, space_around(node)); });
}

Result sys_fstatfs(Thread& thread, int descriptor, Pointer into) {
  return deliver(thread, into, space_around(*vnode_of(thread.file(descriptor))));
}

Result sys_faccessat2(Thread& thread, int directory, Pointer path, int rights, int flags) {
  if ((rights & ~(R_OK | W_OK | X_OK)) != 0) return -EINVAL;
  return at_path(thread, directory, path, flags, [&](Vnode& node) { return node.permits(rights); });
}

Result sys_readlinkat(Thread& thread, int directory, Pointer path, Pointer into, int room) {
  if (room <= 0) return -EINVAL;
  const int flags = AT_SYMLINK_NOFOLLOW | (directory == AT_FDCWD ? 0 : AT_EMPTY_PATH);
  return at_path(thread, directory, path, flags, [&](Vnode& node) -> Result {
    if (!S_ISLNK(node.type)) return -EINVAL;
    const std::string target = node.target(&thread).substr(0, room);
    thread.memory().write_bytes(into, target);
    return std::ssize(target);
  });
}

Result sys_fchmod(Thread& thread, int descriptor, mode_t mode) {
  return at_descriptor(thread, descriptor, setting_mode(mode));
}

Result sys_fchmodat(Thread& thread, int directory, Pointer path, mode_t mode) {
  return at_path(thread, directory, path, 0, setting_mode(mode));
}

Result sys_fchown(Thread& thread, int descriptor, uid_t user, gid_t group) {
  return at_descriptor(thread, descriptor, setting_owner(user, group));
}

Result sys_fchownat(Thread& thread, int directory, Pointer path, uid_t user, gid_t group,
                    int flags) {
  return at_path(thread, directory, path, flags, setting_owner(user, group));
}

Result sys_utimensat(Thread& thread, int directory, Pointer path, Pointer times, int flags) {
  const FileTimes wanted = times ? thread.memory().read<FileTimes>(times) : both_now;
  return set_times(thread, directory, path, wanted, flags);
}

Result sys_futimesat(Thread& thread, int directory, Pointer path, Pointer times) {
  if (!times) return set_times(thread, directory, path, both_now, 0);
  FileTimes wanted{};
  for (std::size_t i = 0; i < wanted.size(); ++i) {
    const auto [seconds, microseconds] = thread.memory().read<timeval>(times + i * sizeof(timeval));
    if (microseconds < 0 || microseconds >= 1'000'000) return -EINVAL;
    wanted[i] = {seconds, microseconds * 1000};
  }
  return set_times(thread, directory, path, wanted, 0);
}

Result sys_utime(Thread& thread, Pointer path, Pointer times) {
  if (!times) return set_times(thread, AT_FDCWD, path, both_now, 0);
  const auto [accessed, modified] = thread.memory().read<utimbuf>(times);
  return set_times(thread, AT_FDCWD, path, {{{accessed, 0}, {modified, 0}}}, 0);
}

Result sys_xattr(Thread& thread, Pointer path) {
  return at_path(thread, AT_FDCWD, path, 0, lacking_attributes);
}

Result sys_lxattr(Thread& thread, Pointer path) {
  return at_path(thread, AT_FDCWD, path, AT_SYMLINK_NOFOLLOW, lacking_attributes);
}

Result sys_fxattr(Thread& thread, int descriptor) {
  return at_descriptor(thread, descriptor, lacking_attributes);
}

}  // namespace derail::kernel

#pragma once

#include <derail/sim/program/kernel/internal/thread.hpp>

#include <cstdint>

// The system calls about files. Each takes the arguments that Linux gives it.
namespace derail::kernel {

// Opening, and what is done with an open file (open_calls.cpp).
Result sys_openat(Thread& thread, int directory, Pointer path, int flags, mode_t mode);
Result sys_memfd_create(Thread& thread, Pointer name, unsigned flags);
Result sys_getdents(Thread& thread, int descriptor, Pointer into, unsigned room);
Result sys_getdents64(Thread& thread, int descriptor, Pointer into, unsigned room);
Result sys_flock(Thread& thread, int descriptor, int operation);
Result sys_truncate(Thread& thread, Pointer path, std::int64_t size);
Result sys_ftruncate(Thread& thread, int descriptor, std::int64_t size);
Result sys_fallocate(Thread& thread, int descriptor, int mode, std::int64_t offset,
                     std::int64_t length);
Result sys_fsync(Thread& thread, int descriptor);
Result sys_sync(Thread& thread);
Result sys_syncfs(Thread& thread, int descriptor);
/// Answers the calls that promise nothing: fadvise64, readahead and sync_file_range.
Result sys_advise_file(Thread& thread, int descriptor);

// Names (name_calls.cpp).
Result sys_mkdirat(Thread& thread, int directory, Pointer path, mode_t mode);
Result sys_mknodat(Thread& thread, int directory, Pointer path, mode_t mode);
Result sys_symlinkat(Thread& thread, Pointer target, int directory, Pointer path);
Result sys_linkat(Thread& thread, int old_directory, Pointer old_path, int directory, Pointer path,
                  int flags);
Result sys_unlinkat(Thread& thread, int directory, Pointer path, int flags);
Result sys_renameat2(Thread& thread, int old_directory, Pointer old_path, int directory,
                     Pointer path, unsigned flags);
Result sys_chdir(Thread& thread, Pointer path);
Result sys_fchdir(Thread& thread, int descriptor);
Result sys_getcwd(Thread& thread, Pointer into, std::uint64_t room);
Result sys_umask(Thread& thread, mode_t mask);

// Status (status_calls.cpp).
Result sys_fstat(Thread& thread, int descriptor, Pointer into);
Result sys_newfstatat(Thread& thread, int directory, Pointer path, Pointer into, int flags);
Result sys_statx(Thread& thread, int directory, Pointer path, int flags, unsigned mask,
                 Pointer into);
Result sys_statfs(Thread& thread, Pointer path, Pointer into);
Result sys_fstatfs(Thread& thread, int descriptor, Pointer into);
Result sys_faccessat2(Thread& thread, int directory, Pointer path, int rights, int flags);
Result sys_readlinkat(Thread& thread, int directory, Pointer path, Pointer into, int room);
Result sys_fchmod(Thread& thread, int descriptor, mode_t mode);
Result sys_fchmodat(Thread& thread, int directory, Pointer path, mode_t mode);
Result sys_fchown(Thread& thread, int descriptor, uid_t user, gid_t group);
Result sys_fchownat(Thread& thread, int directory, Pointer path, uid_t user, gid_t group,
                    int flags);
Result sys_utimensat(Thread& thread, int directory, Pointer path, Pointer times, int flags);
Result sys_futimesat(Thread& thread, int directory, Pointer path, Pointer times);
Result sys_utime(Thread& thread, Pointer path, Pointer times);
/// These answer all the calls about extended attributes, which no file system here has.
Result sys_xattr(Thread& thread, Pointer path);
Result sys_lxattr(Thread& thread, Pointer path);
Result sys_fxattr(Thread& thread, int descriptor);

// Maps (map_calls.cpp).
Result sys_mmap(Thread& thread, Pointer hint, std::uint64_t size, int protection, int flags,
                int descriptor, std::uint64_t offset);
Result sys_msync(Thread& thread, Pointer start, std::uint64_t size, int flags);

// Watching (inotify.cpp).
Result sys_inotify_init1(Thread& thread, int flags);
Result sys_inotify_add_watch(Thread& thread, int descriptor, Pointer path, std::uint32_t mask);
Result sys_inotify_rm_watch(Thread& thread, int descriptor, int watch);

// System V (shared_segments.cpp and semaphore_sets.cpp).
Result sys_shmget(Thread& thread, int key, std::uint64_t size, int flags);
Result sys_shmat(Thread& thread, int id, Pointer address, int flags);
Result sys_shmdt(Thread& thread, Pointer address);
Result sys_shmctl(Thread& thread, int id, int command, Pointer argument);
Result sys_semget(Thread& thread, int key, int count, int flags);
Result sys_semtimedop(Thread& thread, int id, Pointer operations, std::uint64_t count,
                      Pointer timeout);
Result sys_semctl(Thread& thread, int id, int index, int command, std::uint64_t argument);

// The older forms of those.

inline Result sys_open(Thread& thread, Pointer path, int flags, mode_t mode) {
  return sys_openat(thread, AT_FDCWD, path, flags, mode);
}
inline Result sys_creat(Thread& thread, Pointer path, mode_t mode) {
  return sys_open(thread, path, O_CREAT | O_WRONLY | O_TRUNC, mode);
}
inline Result sys_mkdir(Thread& thread, Pointer path, mode_t mode) {
  return sys_mkdirat(thread, AT_FDCWD, path, mode);
}
inline Result sys_mknod(Thread& thread, Pointer path, mode_t mode) {
  return sys_mknodat(thread, AT_FDCWD, path, mode);
}
inline Result sys_symlink(Thread& thread, Pointer target, Pointer path) {
  return sys_symlinkat(thread, target, AT_FDCWD, path);
}
inline Result sys_link(Thread& thread, Pointer old_path, Pointer path) {
  return sys_linkat(thread, AT_FDCWD, old_path, AT_FDCWD, path, 0);
}
inline Result sys_unlink(Thread& thread, Pointer path) {
  return sys_unlinkat(thread, AT_FDCWD, path, 0);
}
inline Result sys_rmdir(Thread& thread, Pointer path) {
  return sys_unlinkat(thread, AT_FDCWD, path, AT_REMOVEDIR);
}
inline Result sys_renameat(Thread& thread, int old_directory, Pointer old_path, int directory,
                           Pointer path) {
  return sys_renameat2(thread, old_directory, old_path, directory, path, 0);
}
inline Result sys_rename(Thread& thread, Pointer old_path, Pointer path) {
  return sys_renameat(thread, AT_FDCWD, old_path, AT_FDCWD, path);
}
inline Result sys_stat(Thread& thread, Pointer path, Pointer into) {
  return sys_newfstatat(thread, AT_FDCWD, path, into, 0);
}
inline Result sys_lstat(Thread& thread, Pointer path, Pointer into) {
  return sys_newfstatat(thread, AT_FDCWD, path, into, AT_SYMLINK_NOFOLLOW);
}
inline Result sys_faccessat(Thread& thread, int directory, Pointer path, int rights) {
  return sys_faccessat2(thread, directory, path, rights, 0);
}
inline Result sys_access(Thread& thread, Pointer path, int rights) {
  return sys_faccessat(thread, AT_FDCWD, path, rights);
}
inline Result sys_readlink(Thread& thread, Pointer path, Pointer into, int room) {
  return sys_readlinkat(thread, AT_FDCWD, path, into, room);
}
inline Result sys_chmod(Thread& thread, Pointer path, mode_t mode) {
  return sys_fchmodat(thread, AT_FDCWD, path, mode);
}
inline Result sys_chown(Thread& thread, Pointer path, uid_t user, gid_t group) {
  return sys_fchownat(thread, AT_FDCWD, path, user, group, 0);
}
inline Result sys_lchown(Thread& thread, Pointer path, uid_t user, gid_t group) {
  return sys_fchownat(thread, AT_FDCWD, path, user, group, AT_SYMLINK_NOFOLLOW);
}
inline Result sys_utimes(Thread& thread, Pointer path, Pointer times) {
  return sys_futimesat(thread, AT_FDCWD, path, times);
}
inline Result sys_inotify_init(Thread& thread) { return sys_inotify_init1(thread, 0); }
inline Result sys_semop(Thread& thread, int id, Pointer operations, std::uint64_t count) {
  return sys_semtimedop(thread, id, operations, count, {});
}

}  // namespace derail::kernel

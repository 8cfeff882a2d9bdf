#pragma once

#include <derail/sim/program/files/internal/vnode.hpp>

#include <cstdint>
#include <limits>
#include <list>
#include <optional>
#include <vector>

namespace derail::kernel {

/// An advisory lock on the bytes from `first` to `last` of a file.
struct FileLock {
  static constexpr std::int64_t to_the_end = std::numeric_limits<std::int64_t>::max();

  FileId file;
  bool is_flock = false;        ///< Locks of flock and locks of fcntl do not see each other.
  const void* owner = nullptr;  ///< It is a process or an opening, and is only compared.
  int pid = -1;                 ///< It is the owner's id, if that is a process.
  bool is_exclusive = false;
  std::int64_t first = 0, last = to_the_end;
};

/// The locks of one life of a node.
class FileLocks {
 public:
  [[nodiscard]] bool empty() const { return held_.empty(); }
  /// Gives another owner's lock that rules this one out, or null.
  [[nodiscard]] const FileLock* obstacle_to(const FileLock& wanted) const;
  /// Takes a lock, in place of what its owner holds of that range. Gives 0 or an error.
  Result lock(Thread& thread, FileLock wanted, bool waits);
  /// Frees what the owner holds of that range.
  void unlock(const FileLock& range);
  /// Frees all the owner's locks, or those on one file.
  void release(const void* owner, std::optional<FileId> file = std::nullopt);

 private:
  [[nodiscard]] bool would_deadlock(const FileLock& wanted) const;

  std::vector<FileLock> held_;
  std::list<FileLock> awaited_;
  WaitQueue freed_;
};

}  // namespace derail::kernel

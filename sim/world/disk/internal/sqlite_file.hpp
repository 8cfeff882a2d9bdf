#pragma once

#include <derail/sim/world/disk/internal/drive.hpp>
#include <derail/sim/world/disk/internal/sqlite_vfs.hpp>
#include <derail/sim/world/nodes/sync.hpp>

#include <sqlite3.h>

#include <optional>
#include <vector>

namespace derail::detail {

/// Held around each call from SQLite that can block: a crash must not throw through C frames.
class BelowSqlite {
 public:
  explicit BelowSqlite(const Scheduler& scheduler);

 private:
  std::optional<NoUnwinding> scope_;
};

/// One commit is about this many calls.
inline constexpr std::uint32_t sqlite_thinning = 8;

/// Each kind of file has its own streams of decisions.
struct SqliteLabels {
  Label open, read, write, truncate, sync;
};
/// Chooses them by the flags of xOpen.
const SqliteLabels& sqlite_labels(int flags);

/// An open file, in memory that SQLite provides. Its calls give SQLite's result codes.
class SqliteFile : public sqlite3_file {
 public:
  /// Without a drive it is a temporary file, which takes no time and meets no faults.
  /// `path` is where the file was opened, in memory that SQLite keeps until it closes the file.
  SqliteFile(SqliteVfs& vfs, Drive* drive, std::string_view path, InodePtr inode, int flags);
  SqliteFile(const SqliteFile&) = delete;
  SqliteFile& operator=(const SqliteFile&) = delete;
  ~SqliteFile();

  int read(void* buffer, int size, sqlite3_int64 offset);
  int write(const void* buffer, int size, sqlite3_int64 offset);
  int truncate(sqlite3_int64 size);
  int sync(int flags);
  int size(sqlite3_int64* size);
  int control(int operation, void* argument);
  [[nodiscard]] int sector_size() const { return sector_size_; }
  [[nodiscard]] int device_characteristics() const {
    return powersafe_overwrite ? SQLITE_IOCAP_POWERSAFE_OVERWRITE : 0;
  }

  int lock(int level);
  int unlock(int level);
  int check_reserved(int* reserved);

  int map_shared(int region, int size, int extend, void volatile** memory);
  int lock_shared(int first, int count, int flags);
  int unmap_shared(int remove);

  void cut_off() { vfs_ = nullptr; }
  [[nodiscard]] const Process* owner() const { return owner_; }
  [[nodiscard]] const Drive* drive() const { return drive_; }

  /// Whether SQLite may trust a write to leave the bytes around it alone.
  bool powersafe_overwrite = true;

 private:
  using SharedMemory = std::vector<std::vector<char>>;

  [[nodiscard]] bool usable() const { return vfs_ != nullptr && !vfs_->is_cut_off(); }
  [[nodiscard]] SparseBytes& bytes() const { return file_.inode->data; }
  [[nodiscard]] sqlite3_int64 in_whole_chunks(sqlite3_int64 size) const;
  [[nodiscard]] bool has_moved() const;
  /// Another connection's handle on the same file that meets `condition`, or null.
  template <class Condition>
  const SqliteFile* find_other(Condition condition) const;

  SqliteVfs* vfs_;
  Drive* drive_;
  std::string_view path_;
  OpenFile file_;
  const Process* owner_;
  const SqliteLabels& labels_;
  int sector_size_;
  bool is_read_only_;
  bool name_needs_sync_;
  bool name_sync_failed_ = false;
  int chunk_size_ = 0;
  bool keeps_wal_ = false;
  int lock_ = SQLITE_LOCK_NONE;
  /// One that rolls a journal back skips this level, so that others still see the journal as hot.
  bool reserved_ = false;
  /// The index of the write-ahead log. It lasts while any live connection has it mapped.
  std::shared_ptr<SharedMemory> shared_;
  unsigned shared_locks_ = 0;
  unsigned exclusive_locks_ = 0;
};

/// The directory that holds `path`.
std::string_view parent_of(std::string_view path);

}  // namespace derail::detail

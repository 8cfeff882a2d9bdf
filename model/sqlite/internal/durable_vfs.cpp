#include <derail/assert.hpp>
#include <derail/model/sqlite/internal/durable_vfs.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <new>

namespace derail::sqlite::internal {
namespace {

// The locks of a log's index are part of SQLite's file format.
constexpr int writer_lock = 0;
constexpr int checkpointer_lock = 1;
/// Held shared by readers that ignore the log, and exclusively while the log is being copied.
constexpr int backfill_lock = 3;

constexpr int take_exclusive = SQLITE_SHM_LOCK | SQLITE_SHM_EXCLUSIVE;
constexpr int release_exclusive = SQLITE_SHM_UNLOCK | SQLITE_SHM_EXCLUSIVE;

/// SQLite's largest page, and so the most that a VFS must take in one call.
constexpr sqlite3_int64 largest_transfer = 65536;

int write_again_and_sync(sqlite3_file* file) {
  const sqlite3_io_methods& methods = *file->pMethods;
  sqlite3_int64 size = 0;
  int code = methods.xFileSize(file, &size);
  // No exception may cross SQLite's frames.
  void* const buffer = sqlite3_malloc64(std::clamp<sqlite3_int64>(size, 1, largest_transfer));
  if (buffer == nullptr) return SQLITE_IOERR_NOMEM;
  for (sqlite3_int64 at = 0; code == SQLITE_OK && at < size; at += largest_transfer) {
    const auto count = static_cast<int>(std::min(largest_transfer, size - at));
    code = methods.xRead(file, buffer, count, at);
    if (code == SQLITE_OK) code = methods.xWrite(file, buffer, count, at);
  }
  sqlite3_free(buffer);
  return code == SQLITE_OK ? methods.xSync(file, SQLITE_SYNC_NORMAL) : code;
}

}  // namespace

/// A database or its log. The wrapped VFS's own file follows it in memory.
struct DurableVfs::File : sqlite3_file {
  static File& of(sqlite3_file* file) { return *static_cast<File*>(file); }
  sqlite3_file* inner() { return reinterpret_cast<sqlite3_file*>(this + 1); }

  template <auto Method, class... Arguments>
  static auto pass_on(sqlite3_file* self, Arguments... arguments) {
    sqlite3_file* const file = of(self).inner();
    return (file->pMethods->*Method)(file, arguments...);
  }

  static int close(sqlite3_file* self) {
    if (of(self).vfs->database_ == self) of(self).vfs->database_ = nullptr;
    return pass_on<&sqlite3_io_methods::xClose>(self);
  }

  // SQLite reads a log's header only to recover the log, and has locked all writers out by then.
  // It will adopt every whole commit, even one whose sync failed or never came. No connection can
  // see those before recovery ends, so this is the moment to make them durable.
  static int read(sqlite3_file* self, void* buffer, int size, sqlite3_int64 offset) {
    File& file = of(self);
    if (file.saves_before_recovery && offset == 0 && size == log_header_size) {
      if (const int code = write_again_and_sync(file.inner()); code != SQLITE_OK) return code;
    }
    const Bytes into(static_cast<unsigned char*>(buffer), size);
    if (file.is_main_log) return file.vfs->checked_.read_log(*file.inner(), into, offset);
    if (file.is_main()) return file.vfs->checked_.read_database(*file.inner(), into, offset);
    return pass_on<&sqlite3_io_methods::xRead>(self, buffer, size, offset);
  }

  static int write(sqlite3_file* self, const void* bytes, int size, sqlite3_int64 offset) {
    File& file = of(self);
    CheckedFiles& checked = file.vfs->checked_;
    if (file.is_main_log) return checked.write_log(*file.inner(), bytes, size, offset);
    if (file.is_main()) return checked.write_database(*file.inner(), bytes, size, offset);
    return pass_on<&sqlite3_io_methods::xWrite>(self, bytes, size, offset);
  }

  static int sync(sqlite3_file* self, int flags) {
    File& file = of(self);
    return file.is_main() ? file.vfs->checked_.sync_database(*file.inner(), flags)
                          : pass_on<&sqlite3_io_methods::xSync>(self, flags);
  }

  // Each checkpoint that copies a page ends with a sync, unless it fails.
  static int control(sqlite3_file* self, int operation, void* argument) {
    DurableVfs& vfs = *of(self).vfs;
    if (operation == SQLITE_FCNTL_CKPT_START && of(self).is_main() && vfs.syncs_ &&
        vfs.counts_commits_) {
      vfs.checked_.save_first_page_last();
    }
    return pass_on<&sqlite3_io_methods::xFileControl>(self, operation, argument);
  }

  // A checkpoint that a reader or a writer keeps from copying the whole log does not sync the
  // database, yet counts its pages as copied. Were the sync of a later checkpoint to fail, those
  // pages would be forgotten and never copied again. So a checkpoint here locks writers out, and
  // copies nothing if a reader is in its way.
  static int lock_index(sqlite3_file* self, int first, int count, int flags) {
    File& file = of(self);
    const auto lock = [&](int which, int how) {
      return pass_on<&sqlite3_io_methods::xShmLock>(self, which, count, how);
    };
    if (count != 1 || (flags & SQLITE_SHM_EXCLUSIVE) == 0) return lock(first, flags);
    if (first == checkpointer_lock && flags == take_exclusive) {
      DERAIL_ASSERT(!file.is_checkpointing);
      if (const int code = lock(writer_lock, flags); code != SQLITE_OK) return code;
      const int code = lock(first, flags);
      if (code != SQLITE_OK) lock(writer_lock, release_exclusive);
      file.is_checkpointing = code == SQLITE_OK;
      file.busy_locks = 0;
      return code;
    }
    if (!file.is_checkpointing) return lock(first, flags);
    if (first == writer_lock) return SQLITE_OK;
    if (first == checkpointer_lock) {
      file.is_checkpointing = false;
      lock(writer_lock, release_exclusive);
    }
    if (flags != take_exclusive) return lock(first, flags);
    if (first == backfill_lock) return file.busy_locks == 0 ? lock(first, flags) : SQLITE_BUSY;
    const int code = lock(first, flags);
    const unsigned bit = 1U << first;
    file.busy_locks = code == SQLITE_OK ? file.busy_locks & ~bit : file.busy_locks | bit;
    return code;
  }

  /// Version 2 adds shared memory.
  static constexpr sqlite3_io_methods methods_of_version(int version) {
    using Methods = sqlite3_io_methods;
    return {.iVersion = version,
            .xClose = close,
            .xRead = read,
            .xWrite = write,
            .xTruncate = pass_on<&Methods::xTruncate>,
            .xSync = sync,
            .xFileSize = pass_on<&Methods::xFileSize>,
            .xLock = pass_on<&Methods::xLock>,
            .xUnlock = pass_on<&Methods::xUnlock>,
            .xCheckReservedLock = pass_on<&Methods::xCheckReservedLock>,
            .xFileControl = control,
            .xSectorSize = pass_on<&Methods::xSectorSize>,
            .xDeviceCharacteristics = pass_on<&Methods::xDeviceCharacteristics>,
            .xShmMap = pass_on<&Methods::xShmMap>,
            .xShmLock = lock_index,
            .xShmBarrier = pass_on<&Methods::xShmBarrier>,
            .xShmUnmap = pass_on<&Methods::xShmUnmap>};
  }

  /// The files of an attached database are not checked for damage.
  [[nodiscard]] bool is_main() const { return vfs->database_ == this; }

  DurableVfs* vfs = nullptr;
  bool is_main_log = false;
  bool saves_before_recovery = false;
  bool is_checkpointing = false;
  /// One bit for each lock that the running checkpoint asked for and has not got.
  unsigned busy_locks = 0;
};

template <auto Method, class... Arguments>
auto DurableVfs::pass_on(sqlite3_vfs* self, Arguments... arguments) {
  sqlite3_vfs& inner = static_cast<DurableVfs*>(self)->inner_;
  return (inner.*Method)(&inner, arguments...);
}

// The address only keeps the name apart from those of other connections.
DurableVfs::DurableVfs(sqlite3_vfs& wrapped, bool syncs, bool counts_commits)
    : sqlite3_vfs{},
      inner_(wrapped),
      syncs_(syncs),
      counts_commits_(counts_commits),
      name_(fmt::format("durable-{}", static_cast<const void*>(this))) {
  iVersion = wrapped.iVersion >= 2 && wrapped.xCurrentTimeInt64 != nullptr ? 2 : 1;
  szOsFile = static_cast<int>(sizeof(File)) + wrapped.szOsFile;
  mxPathname = wrapped.mxPathname;
  zName = name_.c_str();
  xOpen = open_file;
  xDelete = delete_file;
  xAccess = pass_on<&sqlite3_vfs::xAccess>;
  xFullPathname = pass_on<&sqlite3_vfs::xFullPathname>;
  xDlOpen = pass_on<&sqlite3_vfs::xDlOpen>;
  xDlError = pass_on<&sqlite3_vfs::xDlError>;
  xDlSym = pass_on<&sqlite3_vfs::xDlSym>;
  xDlClose = pass_on<&sqlite3_vfs::xDlClose>;
  xRandomness = pass_on<&sqlite3_vfs::xRandomness>;
  xSleep = pass_on<&sqlite3_vfs::xSleep>;
  xCurrentTime = pass_on<&sqlite3_vfs::xCurrentTime>;
  if (wrapped.xGetLastError != nullptr) xGetLastError = pass_on<&sqlite3_vfs::xGetLastError>;
  xCurrentTimeInt64 = pass_on<&sqlite3_vfs::xCurrentTimeInt64>;
  sqlite3_vfs_register(this, 0);
}

DurableVfs::~DurableVfs() { sqlite3_vfs_unregister(this); }

int DurableVfs::open_file(sqlite3_vfs* self, const char* path, sqlite3_file* file, int flags,
                          int* granted) {
  auto& vfs = *static_cast<DurableVfs*>(self);
  if ((flags & (SQLITE_OPEN_MAIN_DB | SQLITE_OPEN_WAL)) == 0 || path == nullptr) {
    return pass_on<&sqlite3_vfs::xOpen>(self, path, file, flags, granted);
  }
  sqlite3_file* const inner = (new (file) File{{nullptr}, &vfs})->inner();
  inner->pMethods = nullptr;
  int got = flags;
  int code = pass_on<&sqlite3_vfs::xOpen>(self, path, inner, flags, &got);
  const bool is_read_only = (got & SQLITE_OPEN_READONLY) != 0;
  if (code == SQLITE_OK && is_read_only && (flags & SQLITE_OPEN_READWRITE) != 0) {
    // After a passing error the connection would stay unable to write for as long as it lived.
    int is_writable = 0;
    code = pass_on<&sqlite3_vfs::xAccess>(self, path, SQLITE_ACCESS_READWRITE, &is_writable);
    if (is_writable != 0) code = SQLITE_CANTOPEN;
  }
  if (code != SQLITE_OK) {
    if (inner->pMethods != nullptr) inner->pMethods->xClose(inner);
    return code;
  }

  static constexpr std::array methods{File::methods_of_version(1), File::methods_of_version(2)};
  const bool shares_memory = inner->pMethods->iVersion >= 2 && inner->pMethods->xShmMap != nullptr;
  file->pMethods = &methods[shares_memory ? 1 : 0];
  const bool is_log = (flags & SQLITE_OPEN_WAL) != 0;
  File::of(file).saves_before_recovery = is_log && vfs.syncs_ && !is_read_only;
  File::of(file).is_main_log = is_log && sqlite3_database_file_object(path) == vfs.database_;
  if (!is_log && vfs.database_ == nullptr) vfs.database_ = file;
  if (granted != nullptr) *granted = got;
  return SQLITE_OK;
}

// SQLite removes the journal of an empty database unread. If a process died just after its
// rollback emptied the file, a power cut could then bring the torn page back with no journal.
int DurableVfs::delete_file(sqlite3_vfs* self, const char* path, int sync_directory) {
  const auto& vfs = *static_cast<DurableVfs*>(self);
  if (sqlite3_file* const database = vfs.database_; database != nullptr && vfs.syncs_) {
    sqlite3_int64 size = 0;
    int code = database->pMethods->xFileSize(database, &size);
    if (code == SQLITE_OK && size == 0) {
      code = database->pMethods->xSync(database, SQLITE_SYNC_NORMAL);
    }
    if (code != SQLITE_OK) return code;
  }
  return pass_on<&sqlite3_vfs::xDelete>(self, path, sync_directory);
}

}  // namespace derail::sqlite::internal

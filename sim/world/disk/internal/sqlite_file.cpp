#include <derail/assert.hpp>
#include <derail/sim/world/disk/internal/sqlite_file.hpp>

#include <algorithm>
#include <cstring>
#include <utility>

namespace derail::detail {
namespace {

constexpr int journals = SQLITE_OPEN_MAIN_JOURNAL | SQLITE_OPEN_SUPER_JOURNAL | SQLITE_OPEN_WAL;

template <auto Method, class... Arguments>
int forward(sqlite3_file* file, Arguments... arguments) {
  return (static_cast<SqliteFile*>(file)->*Method)(arguments...);
}

constexpr sqlite3_io_methods methods{
    .iVersion = 2,
    .xClose =
        [](sqlite3_file* file) {
          std::destroy_at(static_cast<SqliteFile*>(file));
          return SQLITE_OK;
        },
    .xRead = forward<&SqliteFile::read>,
    .xWrite = forward<&SqliteFile::write>,
    .xTruncate = forward<&SqliteFile::truncate>,
    .xSync = forward<&SqliteFile::sync>,
    .xFileSize = forward<&SqliteFile::size>,
    .xLock = forward<&SqliteFile::lock>,
    .xUnlock = forward<&SqliteFile::unlock>,
    .xCheckReservedLock = forward<&SqliteFile::check_reserved>,
    .xFileControl = forward<&SqliteFile::control>,
    .xSectorSize = forward<&SqliteFile::sector_size>,
    .xDeviceCharacteristics = forward<&SqliteFile::device_characteristics>,
    .xShmMap = forward<&SqliteFile::map_shared>,
    .xShmLock = forward<&SqliteFile::lock_shared>,
    .xShmBarrier = [](sqlite3_file*) {},
    .xShmUnmap = forward<&SqliteFile::unmap_shared>,
};

// SQLite reads such a flag by passing a negative number, and sets it by passing another.
void read_or_set(bool& flag, int& argument) {
  if (argument >= 0) flag = argument != 0;
  argument = flag ? 1 : 0;
}

}  // namespace

BelowSqlite::BelowSqlite(const Scheduler& scheduler) {
  if (Process* const node = scheduler.current()) scope_.emplace(*node);
}

const SqliteLabels& sqlite_labels(int flags) {
  static constexpr SqliteLabels database{"open_db", "read_db", "write_db", "truncate_db",
                                         "sync_db"};
  static constexpr SqliteLabels log{"open_wal", "read_wal", "write_wal", "truncate_wal",
                                    "sync_wal"};
  static constexpr SqliteLabels journal{"open_journal", "read_journal", "write_journal",
                                        "truncate_journal", "sync_journal"};
  return (flags & SQLITE_OPEN_WAL) != 0 ? log : (flags & journals) != 0 ? journal : database;
}

std::string_view parent_of(std::string_view path) { return path.substr(0, path.rfind('/') + 1); }

SqliteFile::SqliteFile(SqliteVfs& vfs, Drive* drive, std::string_view path, InodePtr inode,
                       int flags)
    : sqlite3_file{&methods},
      vfs_(&vfs),
      drive_(drive),
      path_(path),
      file_(std::move(inode)),
      owner_(vfs.scheduler.current()),
      labels_(sqlite_labels(flags)),
      sector_size_(
          static_cast<int>((drive != nullptr ? drive->options : DiskOptions{}).sector_size)),
      is_read_only_((flags & SQLITE_OPEN_READONLY) != 0),
      name_needs_sync_((flags & journals) != 0 && (flags & SQLITE_OPEN_CREATE) != 0) {
  vfs.files.push_back(this);
}

SqliteFile::~SqliteFile() {
  if (vfs_ != nullptr) std::erase(vfs_->files, this);
}

int SqliteFile::read(void* buffer, int size, sqlite3_int64 offset) {
  if (!usable()) return SQLITE_IOERR_READ;
  const std::span target(static_cast<char*>(buffer), size);
  std::size_t got = 0;
  const auto take = [&](std::string_view found) { got = found.copy(target.data(), size); };
  if (drive_ == nullptr) {
    take(file_.inode->data.slice(offset, size));
  } else {
    const BelowSqlite scope(vfs_->scheduler);
    if (!drive_->read({labels_.read, sqlite_thinning}, *file_.inode, offset, size,
                      std::ref(take))) {
      return SQLITE_IOERR_READ;
    }
  }
  std::memset(target.data() + got, 0, target.size() - got);
  return got == target.size() ? SQLITE_OK : SQLITE_IOERR_SHORT_READ;
}

int SqliteFile::write(const void* buffer, int size, sqlite3_int64 offset) {
  if (!usable() || is_read_only_) return SQLITE_IOERR_WRITE;
  const std::string_view written(static_cast<const char*>(buffer), size);
  if (drive_ == nullptr) {
    file_.inode->data.write(offset, written);
    return SQLITE_OK;
  }
  const BelowSqlite scope(vfs_->scheduler);
  const auto done = drive_->write({labels_.write, sqlite_thinning}, *file_.inode, offset, written);
  if (done) return SQLITE_OK;
  return done.error() == std::errc::no_space_on_device ? SQLITE_FULL : SQLITE_IOERR_WRITE;
}

sqlite3_int64 SqliteFile::in_whole_chunks(sqlite3_int64 size) const {
  return chunk_size_ > 0 ? (size + chunk_size_ - 1) / chunk_size_ * chunk_size_ : size;
}

int SqliteFile::truncate(sqlite3_int64 size) {
  if (!usable() || is_read_only_) return SQLITE_IOERR_TRUNCATE;
  size = in_whole_chunks(size);
  if (drive_ == nullptr) {
    bytes().resize(size);
    return SQLITE_OK;
  }
  const BelowSqlite scope(vfs_->scheduler);
  return drive_->truncate({labels_.truncate, sqlite_thinning}, *file_.inode, size)
             ? SQLITE_OK
             : SQLITE_IOERR_TRUNCATE;
}

// As on Unix, the first sync of a journal also syncs its directory, once, and ignores a failure.
int SqliteFile::sync(int /*flags*/) {
  if (!usable()) return SQLITE_IOERR_FSYNC;
  if (drive_ == nullptr) return SQLITE_OK;
  const BelowSqlite scope(vfs_->scheduler);
  if (!drive_->sync({labels_.sync, sqlite_thinning}, file_)) return SQLITE_IOERR_FSYNC;
  const std::string_view directory = parent_of(path_);
  if (std::exchange(name_sync_failed_, false)) {
    // Linux stops a file system whose metadata it cannot write. So if a sync succeeds after that
    // of the directory failed, the names did reach the disk.
    if (const auto found = drive_->tree.find_directory(directory)) drive_->tree.sync_names(**found);
  }
  if (std::exchange(name_needs_sync_, false)) {
    name_sync_failed_ = !drive_->sync_directory({"sync_directory", sqlite_thinning}, directory);
  }
  return usable() ? SQLITE_OK : SQLITE_IOERR_FSYNC;
}

int SqliteFile::size(sqlite3_int64* size) {
  *size = static_cast<sqlite3_int64>(bytes().size());
  return usable() ? SQLITE_OK : SQLITE_IOERR_FSTAT;
}

bool SqliteFile::has_moved() const {
  return usable() && drive_ != nullptr && drive_->tree.find(path_).value_or(nullptr) != file_.inode;
}

int SqliteFile::control(int operation, void* argument) {
  const auto number = [&]() -> int& { return *static_cast<int*>(argument); };
  switch (operation) {
    case SQLITE_FCNTL_LOCKSTATE: number() = lock_; break;
    case SQLITE_FCNTL_HAS_MOVED: number() = has_moved() ? 1 : 0; break;
    case SQLITE_FCNTL_PERSIST_WAL: read_or_set(keeps_wal_, number()); break;
    case SQLITE_FCNTL_POWERSAFE_OVERWRITE: read_or_set(powersafe_overwrite, number()); break;
    case SQLITE_FCNTL_VFSNAME: *static_cast<char**>(argument) = sqlite3_mprintf("derail"); break;
    case SQLITE_FCNTL_CHUNK_SIZE: chunk_size_ = number(); break;
    case SQLITE_FCNTL_SIZE_HINT: {
      const sqlite3_int64 size = in_whole_chunks(*static_cast<sqlite3_int64*>(argument));
      const bool grows = chunk_size_ > 0 && std::cmp_greater(size, bytes().size());
      return !grows || truncate(size) == SQLITE_OK ? SQLITE_OK : SQLITE_IOERR_WRITE;
    }
    default: return SQLITE_NOTFOUND;
  }
  return SQLITE_OK;
}

template <class Condition>
const SqliteFile* SqliteFile::find_other(Condition condition) const {
  for (const SqliteFile* other : vfs_->files) {
    if (other != this && other->file_.inode == file_.inode && condition(*other)) return other;
  }
  return nullptr;
}

int SqliteFile::lock(int level) {
  if (!usable()) return SQLITE_IOERR_LOCK;
  if (lock_ >= level) return SQLITE_OK;
  // Unix gives a write lock only to a descriptor that can write. That is what keeps a read-only
  // connection from checkpointing when it is the last to close.
  if (is_read_only_ && level > SQLITE_LOCK_SHARED) return SQLITE_IOERR_LOCK;
  const auto another_holds = [&](int least) {
    return find_other([&](const SqliteFile& other) { return other.lock_ >= least; }) != nullptr;
  };
  if (another_holds(level == SQLITE_LOCK_SHARED ? SQLITE_LOCK_PENDING : SQLITE_LOCK_RESERVED)) {
    return SQLITE_BUSY;
  }
  // A writer that waits for readers keeps new ones out.
  const bool must_wait = level == SQLITE_LOCK_EXCLUSIVE && another_holds(SQLITE_LOCK_SHARED);
  lock_ = must_wait ? SQLITE_LOCK_PENDING : level;
  reserved_ = reserved_ || level == SQLITE_LOCK_RESERVED;
  DERAIL_SLOW_ASSERT(lock_ != SQLITE_LOCK_SHARED || !another_holds(SQLITE_LOCK_EXCLUSIVE));
  return must_wait ? SQLITE_BUSY : SQLITE_OK;
}

int SqliteFile::unlock(int level) {
  lock_ = std::min(lock_, level);
  reserved_ = false;
  return SQLITE_OK;
}

int SqliteFile::check_reserved(int* reserved) {
  if (!usable()) return SQLITE_IOERR_CHECKRESERVEDLOCK;
  const auto writes = [](const SqliteFile& file) { return file.reserved_; };
  *reserved = writes(*this) || find_other(writes) != nullptr ? 1 : 0;
  return SQLITE_OK;
}

int SqliteFile::map_shared(int region, int size, int extend, void volatile** memory) {
  *memory = nullptr;
  if (!usable()) return SQLITE_IOERR_SHMMAP;
  if (!shared_) {
    const auto* other = find_other([](const SqliteFile& file) { return file.shared_ != nullptr; });
    shared_ = other != nullptr ? other->shared_ : std::make_shared<SharedMemory>();
  }
  const auto wanted = static_cast<std::size_t>(region);
  while (extend != 0 && shared_->size() <= wanted) shared_->emplace_back(size);
  if (wanted < shared_->size()) *memory = (*shared_)[wanted].data();
  return SQLITE_OK;
}

int SqliteFile::lock_shared(int first, int count, int flags) {
  const unsigned mask = ((1U << count) - 1) << first;
  if ((flags & SQLITE_SHM_UNLOCK) != 0) {
    shared_locks_ &= ~mask;
    exclusive_locks_ &= ~mask;
    return SQLITE_OK;
  }
  if (!usable()) return SQLITE_IOERR_SHMLOCK;
  const bool exclusive = (flags & SQLITE_SHM_EXCLUSIVE) != 0;
  const auto is_in_the_way = [&](const SqliteFile& other) {
    return ((other.exclusive_locks_ | (exclusive ? other.shared_locks_ : 0)) & mask) != 0;
  };
  if (find_other(is_in_the_way) != nullptr) return SQLITE_BUSY;
  (exclusive ? exclusive_locks_ : shared_locks_) |= mask;
  return SQLITE_OK;
}

int SqliteFile::unmap_shared(int /*remove*/) {
  shared_.reset();
  shared_locks_ = exclusive_locks_ = 0;
  return SQLITE_OK;
}

}  // namespace derail::detail

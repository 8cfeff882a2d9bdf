#include <derail/sim/world/disk/internal/disks.hpp>
#include <derail/sim/world/disk/internal/sqlite_file.hpp>

#include <malloc.h>

#include <algorithm>
#include <cstring>
#include <limits>
#include <mutex>

namespace derail::detail {
namespace {

/// The Julian day of 1970-01-01, in milliseconds.
constexpr sqlite3_int64 unix_epoch = 210'866'760'000'000;
constexpr std::string_view journal_suffix = "-journal";

// Null on a thread that is in no run, whose calls all go on to the real VFS.
thread_local SqliteVfs* running = nullptr;
sqlite3_vfs* real = nullptr;

struct Location {
  Drive* drive = nullptr;  ///< Null for a file of the real disk.
  std::string_view path;
};

bool is_simulated(std::string_view name) { return name.starts_with(sqlite_root); }

// Nothing, if the caller may not reach the file.
std::optional<Location> locate(std::string_view name) {
  if (!is_simulated(name)) return Location{};
  name.remove_prefix(sqlite_root.size());
  const std::size_t slash = name.find('/');
  if (running == nullptr || running->is_cut_off() || slash == std::string_view::npos) return {};
  Drive* const drive = running->disks.find(name.substr(0, slash));
  if (drive == nullptr) return {};
  return Location{drive, name.substr(slash + 1)};
}

Process* running_node() {
  return running == nullptr || running->is_cut_off() ? nullptr : running->scheduler.current();
}

int full_pathname(sqlite3_vfs* /*self*/, const char* name, int size, char* full) {
  if (running != nullptr && running->is_cut_off()) return SQLITE_CANTOPEN;
  Process* const node = running_node();
  if (node == nullptr && !is_simulated(name)) return real->xFullPathname(real, name, size, full);
  const std::string path =
      is_simulated(name) ? name : node->disk().sqlite_path(name + std::strspn(name, "/"));
  if (std::cmp_greater_equal(path.size(), size)) return SQLITE_CANTOPEN;
  std::memcpy(full, path.c_str(), path.size() + 1);
  return SQLITE_OK;
}

int open_file(sqlite3_vfs* /*self*/, const char* name, sqlite3_file* file, int flags,
              int* granted) {
  file->pMethods = nullptr;
  if (running == nullptr && name == nullptr) return real->xOpen(real, name, file, flags, granted);
  if (granted != nullptr) *granted = flags;
  if (name == nullptr) {
    if (running->is_cut_off()) return SQLITE_CANTOPEN;
    new (file) SqliteFile(*running, nullptr, "", std::make_shared<Inode>(), flags);
    return SQLITE_OK;
  }

  const std::optional<Location> location = locate(name);
  if (!location) return SQLITE_CANTOPEN;
  const bool is_database = (flags & SQLITE_OPEN_MAIN_DB) != 0;
  if (location->drive == nullptr) {
    // A law or a scenario that forgot Disk::sqlite_path must not leave files on the real disk.
    if (running != nullptr && is_database) flags &= ~SQLITE_OPEN_CREATE;
    return real->xOpen(real, name, file, flags, granted);
  }

  OpenMode mode = (flags & SQLITE_OPEN_CREATE) != 0 ? OpenMode::either : OpenMode::existing;
  if ((flags & SQLITE_OPEN_EXCLUSIVE) != 0) mode = OpenMode::fresh;
  // Code that makes its own directories makes them on the real disk.
  if (is_database && mode != OpenMode::existing)
    location->drive->tree.create_parents(location->path);
  const BelowSqlite scope(running->scheduler);
  const CallSite site{sqlite_labels(flags).open, sqlite_thinning};
  auto inode = location->drive->open(site, location->path, mode);
  // As on Unix, a file that does not open for writing is tried once more, for reading only.
  if (!inode && (flags & SQLITE_OPEN_READWRITE) != 0 && mode != OpenMode::fresh &&
      inode.error() != std::errc::is_a_directory) {
    flags = (flags & ~(SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE)) | SQLITE_OPEN_READONLY;
    inode = location->drive->open(site, location->path, OpenMode::existing);
  }
  if (!inode) return SQLITE_CANTOPEN;
  if (granted != nullptr) *granted = flags;
  auto* const opened =
      new (file) SqliteFile(*running, location->drive, location->path, std::move(*inode), flags);
  if ((flags & SQLITE_OPEN_URI) != 0) {
    opened->powersafe_overwrite = sqlite3_uri_boolean(name, "psow", 1) != 0;
  }
  return SQLITE_OK;
}

// SQLite removes the journal of an empty database without syncing the rollback that emptied it.
// The journal of ext4 saves a truncation before any later removal, and POSIX does not.
void save_emptied_database(const Drive& drive, std::string_view journal) {
  const auto database = drive.tree.find(journal.substr(0, journal.size() - journal_suffix.size()));
  if (database && (*database)->data.empty()) (*database)->sync(drive.options.sector_size);
}

int delete_file(sqlite3_vfs* /*self*/, const char* name, int sync_directory) {
  const std::optional<Location> location = locate(name);
  if (!location) return SQLITE_IOERR_DELETE;
  const auto [drive, path] = *location;
  if (drive == nullptr) return real->xDelete(real, name, sync_directory);

  if (drive->orders_names() && path.ends_with(journal_suffix)) save_emptied_database(*drive, path);
  const BelowSqlite scope(running->scheduler);
  if (const auto removed = drive->remove({"remove", sqlite_thinning}, path); !removed) {
    return removed.error() == std::errc::no_such_file_or_directory ? SQLITE_IOERR_DELETE_NOENT
                                                                   : SQLITE_IOERR_DELETE;
  }
  if ((sync_directory & 1) == 0) return SQLITE_OK;
  return drive->sync_directory({"sync_directory", sqlite_thinning}, parent_of(path))
             ? SQLITE_OK
             : SQLITE_IOERR_DIR_FSYNC;
}

int access_file(sqlite3_vfs* /*self*/, const char* name, int flags, int* answer) {
  const std::optional<Location> location = locate(name);
  if (!location) return SQLITE_IOERR_ACCESS;
  if (location->drive == nullptr) return real->xAccess(real, name, flags, answer);
  const auto inode = location->drive->tree.find(location->path);
  // As on Unix, an empty file does not count as existing.
  const bool is_empty = inode && !(*inode)->is_directory() && (*inode)->data.empty();
  *answer = inode && !(is_empty && flags == SQLITE_ACCESS_EXISTS) ? 1 : 0;
  return SQLITE_OK;
}

// SQLite asks once, to seed its own generator.
int fill_randomly(sqlite3_vfs* /*self*/, int size, char* bytes) {
  if (running == nullptr) return real->xRandomness(real, size, bytes);
  constexpr std::int64_t most = std::numeric_limits<std::int32_t>::max();
  const std::int64_t seed = running->is_cut_off()
                                ? 0
                                : running->run.decider.number({Kind::sqlite_randomness,
                                                               site_of(Kind::sqlite_randomness),
                                                               running->seedings++,
                                                               {.most = most}});
  Dice dice(seed);
  std::generate_n(bytes, size, [&] { return static_cast<char>(dice.bits()); });
  return size;
}

// A handler cannot block, so its waits for a lock run out at once.
int sleep_for(sqlite3_vfs* /*self*/, int microseconds) {
  if (running == nullptr) return real->xSleep(real, microseconds);
  Process* const node = running_node();
  if (node != nullptr && node->scheduler.current_task() != nullptr) {
    const BelowSqlite scope(node->scheduler);
    node->sleep(std::chrono::microseconds(microseconds));
  }
  return microseconds;
}

int tell_time(sqlite3_vfs* /*self*/, sqlite3_int64* julian_milliseconds) {
  if (running == nullptr) return real->xCurrentTimeInt64(real, julian_milliseconds);
  const Process* const node = running_node();
  const Duration now =
      node != nullptr ? node->clock().time_since_epoch() : running->run.now.time_since_epoch();
  *julian_milliseconds = unix_epoch + now / 1ms;
  return SQLITE_OK;
}

// A connection takes some 300 KB. Left alone, glibc hands that back after each run and faults it
// in again for the next, which costs as much as SQLite's own work.
void keep_freed_memory() {
#ifdef __GLIBC__
  constexpr int kept = 16 << 20;
  [[maybe_unused]] static const int once =
      mallopt(M_TRIM_THRESHOLD, 2 * kept) + mallopt(M_MMAP_THRESHOLD, kept);
#endif
}

int on_connection(sqlite3* connection, char** /*error*/, const sqlite3_api_routines* /*api*/) {
  if (running_node() != nullptr) running->watch(connection);
  return SQLITE_OK;
}

sqlite3_vfs make_vfs() {
  real = sqlite3_vfs_find(nullptr);
  sqlite3_auto_extension(reinterpret_cast<void (*)()>(on_connection));
  sqlite3_vfs vfs = *real;
  vfs.iVersion = 2;
  vfs.szOsFile = std::max(real->szOsFile, static_cast<int>(sizeof(SqliteFile)));
  vfs.zName = "derail";
  vfs.xOpen = open_file;
  vfs.xDelete = delete_file;
  vfs.xAccess = access_file;
  vfs.xFullPathname = full_pathname;
  vfs.xRandomness = fill_randomly;
  vfs.xSleep = sleep_for;
  vfs.xCurrentTimeInt64 = tell_time;
  vfs.xGetLastError = [](sqlite3_vfs*, int, char*) { return 0; };
  return vfs;
}

// SQLite's generator serves the whole process, and the default VFS seeds it. It is made to ask
// again at both ends of a run, so that nothing passes into one or out of it.
void count_runs(int change) {
  static std::mutex mutex;
  static int runs = 0;
  static sqlite3_vfs vfs = make_vfs();
  const std::lock_guard lock(mutex);
  runs += change;
  runs > 0 ? sqlite3_vfs_register(&vfs, 1) : sqlite3_vfs_unregister(&vfs);
  sqlite3_randomness(0, nullptr);
}

}  // namespace

struct SqliteVfs::Connection {
  sqlite3* handle;
  SqliteVfs* watcher;
};

SqliteVfs::SqliteVfs(RunState& its_run, Scheduler& its_scheduler, Disks& its_disks)
    : run(its_run),
      scheduler(its_scheduler),
      disks(its_disks),
      outer_(std::exchange(running, this)) {
  count_runs(+1);
}

SqliteVfs::~SqliteVfs() {
  while (!connections_.empty()) close_newest();
  running = outer_;
  count_runs(-1);
}

bool SqliteVfs::is_cut_off() const { return ended_ || scheduler.halted(); }

template <class Condition>
void SqliteVfs::cut_off_if(Condition condition) {
  std::erase_if(files, [&](SqliteFile* file) {
    if (!condition(*file)) return false;
    file->cut_off();
    return true;
  });
}

void SqliteVfs::cut_off(const Process& crashed) {
  cut_off_if([&](const SqliteFile& file) { return file.owner() == &crashed; });
}

void SqliteVfs::cut_off(const Drive& powerless) {
  cut_off_if([&](const SqliteFile& file) { return file.drive() == &powerless; });
}

void SqliteVfs::end() {
  ended_ = true;
  cut_off_if([](const SqliteFile&) { return true; });
}

// SQLite has no hook for closing, but that is when it destroys a connection's functions.
void SqliteVfs::watch(sqlite3* connection) {
  keep_freed_memory();
  connections_.push_back(new Connection{connection, this});
  sqlite3_create_function_v2(
      connection, "derail_simulated", 0, SQLITE_UTF8, connections_.back(),
      [](sqlite3_context* context, int, sqlite3_value**) { sqlite3_result_int(context, 1); },
      nullptr, nullptr,
      [](void* data) {
        const std::unique_ptr<Connection> closed(static_cast<Connection*>(data));
        if (closed->watcher != nullptr) std::erase(closed->watcher->connections_, closed.get());
      });
}

void SqliteVfs::close_newest() {
  const std::size_t count = connections_.size();
  const auto is_open = [&] { return connections_.size() == count; };
  sqlite3* const handle = connections_.back()->handle;
  // What its owner gave these hooks has gone with the owner.
  sqlite3_rollback_hook(handle, nullptr, nullptr);
  sqlite3_trace_v2(handle, 0, nullptr, nullptr);
  // Even when it refuses, this has virtual tables finalize their own statements.
  sqlite3_close(handle);
  while (is_open() && sqlite3_next_stmt(handle, nullptr) != nullptr) {
    sqlite3_finalize(sqlite3_next_stmt(handle, nullptr));
  }
  if (is_open()) sqlite3_close_v2(handle);
  if (!is_open()) return;
  connections_.back()->watcher = nullptr;  // An unfinished backup holds it.
  connections_.pop_back();
}

}  // namespace derail::detail

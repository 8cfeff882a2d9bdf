#pragma once

#include <derail/model/sqlite/internal/checked_files.hpp>

#include <sqlite3.h>

#include <string>

namespace derail::sqlite::internal {

/// A VFS for one connection, which passes every call to another and closes the gaps through which
/// SQLite alone can lose a commit. Linux forgets the writes of a sync that failed, though they may
/// stay readable, and SQLite takes a later sync to have saved them. So under this VFS:
///
/// - A write-ahead log is written again and synced before it is recovered.
/// - A checkpoint copies the whole log or none of it.
/// - A database that a rollback has emptied is synced before its journal is removed.
/// - A writable file that fails to open is not opened read-only instead.
/// - Pages are checked for damage as they are read.
///
/// It is registered for as long as it lives, and must outlive its connection.
class DurableVfs : public sqlite3_vfs {
 public:
  /// Without `syncs` it adds no sync, and so rewrites no log. If it `counts_commits`, a checkpoint
  /// saves the page with that count last.
  DurableVfs(sqlite3_vfs& wrapped, bool syncs, bool counts_commits);
  DurableVfs(const DurableVfs&) = delete;
  DurableVfs& operator=(const DurableVfs&) = delete;
  ~DurableVfs();

 private:
  struct File;

  template <auto Method, class... Arguments>
  static auto pass_on(sqlite3_vfs* self, Arguments... arguments);
  static int open_file(sqlite3_vfs* self, const char* path, sqlite3_file* file, int flags,
                       int* granted);
  static int delete_file(sqlite3_vfs* self, const char* path, int sync_directory);

  sqlite3_vfs& inner_;
  const bool syncs_, counts_commits_;
  const std::string name_;
  /// The connection's main database, while it is open.
  sqlite3_file* database_ = nullptr;
  CheckedFiles checked_;
};

}  // namespace derail::sqlite::internal

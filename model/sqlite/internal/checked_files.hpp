#pragma once

#include <derail/model/sqlite/internal/checksums.hpp>

#include <sqlite3.h>

#include <vector>

namespace derail::sqlite::internal {

/// Reads and writes the database and the log of one connection, so that no damaged page reaches
/// SQLite. It checks no page of a database, and a frame of its log only when it recovers that.
///
/// Each function takes a file of the wrapped VFS, and gives one of SQLite's result codes, which is
/// SQLITE_IOERR_DATA for damage.
class CheckedFiles {
 public:
  int read_database(sqlite3_file& file, Bytes into, sqlite3_int64 offset);
  int write_database(sqlite3_file& file, const void* bytes, int size, sqlite3_int64 offset);
  int sync_database(sqlite3_file& file, int flags);

  int read_log(sqlite3_file& file, Bytes into, sqlite3_int64 offset);
  int write_log(sqlite3_file& file, const void* bytes, int size, sqlite3_int64 offset);

  /// Holds the first page of the database back until the next sync, which saves it after all the
  /// others. Its count of commits is then true of the file even if the log is lost.
  void save_first_page_last();

 private:
  void learn_from(Bytes first_page);

  /// The size of the database's pages, or zero if they have no trailers.
  std::size_t checked_page_size_ = 0;
  std::vector<unsigned char> buffer_, first_page_;
  bool holds_first_page_back_ = false;
  sqlite3_int64 end_of_frame_header_ = 0;
  /// A large transaction overwrites its own frames, and mends their checksums only as it commits.
  bool has_stale_frames_ = false;
};

}  // namespace derail::sqlite::internal

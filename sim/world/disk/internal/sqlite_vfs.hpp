#pragma once

#include <cstdint>
#include <vector>

struct sqlite3;

namespace derail::detail {

class Disks;
class Drive;
class Scheduler;
class SqliteFile;
struct Process;
struct RunState;

/// For as long as it lives, SQLite's default VFS is one whose files, time and randomness are those
/// of a run. Connections that were opened before it keep the VFS that they have.
class SqliteVfs {
 public:
  SqliteVfs(RunState& its_run, Scheduler& its_scheduler, Disks& its_disks);
  SqliteVfs(const SqliteVfs&) = delete;
  SqliteVfs& operator=(const SqliteVfs&) = delete;
  /// Closes the connections that nodes left open, so it must outlive whatever could own one.
  ~SqliteVfs();

  // A file that is cut off holds no locks, and every call on it fails.
  void cut_off(const Process& crashed);
  void cut_off(const Drive& powerless);
  /// Before the run's parts are destroyed. SQLite reaches none of them afterwards.
  void end();

  /// Has `connection` closed at the end, unless its owner closes it first.
  void watch(sqlite3* connection);
  /// Tells whether the running code belongs to a crashed node, or to a run that has ended.
  [[nodiscard]] bool is_cut_off() const;

  RunState& run;
  Scheduler& scheduler;
  Disks& disks;
  std::vector<SqliteFile*> files;  ///< Those that are open and not cut off.
  std::uint32_t seedings = 0;

 private:
  struct Connection;
  template <class Condition>
  void cut_off_if(Condition condition);
  void close_newest();

  std::vector<Connection*> connections_;
  SqliteVfs* outer_;
  bool ended_ = false;
};

}  // namespace derail::detail

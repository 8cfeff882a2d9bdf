target_sources(derail_sim PRIVATE
  disk.cpp
  internal/disks.cpp
  internal/drive.cpp
  internal/failed_sync.cpp
  internal/file_tree.cpp
  internal/inode.cpp
  internal/power_cut.cpp
  internal/sqlite_file.cpp
  internal/sqlite_vfs.cpp)

#pragma once

#include <derail/sim/program/kernel/internal/thread.hpp>

#include <tl/expected.hpp>

namespace derail::kernel {

/// A file that a guest may execute.
struct Executable {
  std::string path;  ///< In the guest, with no links.
  RealFile file;     ///< A real file with its bytes, which may be ELF, a script or anything else.
};

/// The files of one life of a node.
class FileSystem {
 public:
  FileSystem(Kernel& kernel, const Mounts& mounts);
  FileSystem(const FileSystem&) = delete;
  FileSystem& operator=(const FileSystem&) = delete;
  /// The node's processes are dead by now, but stores through their maps have still to be saved.
  ~FileSystem();

  /// Opens /data, the working directory of the first process.
  OpenFilePtr home();
  /// Finds a regular file with an execute bit, as execveat does, or gives an error number. It does
  /// not block. `process` is null for the first one, which is in /data and has no descriptors.
  tl::expected<Executable, int> find_executable(Process* process, int directory,
                                                const std::string& path, int flags);

  /// Tells of a new process, which has its parent's maps.
  void forked(Process& parent, Process& child);
  /// Tells that a process has lost its maps, by exec or by ending. It does not block.
  void unmapped(Process& process);

  /// Makes the name of a Unix socket. Gives 0 or an error, such as -EADDRINUSE.
  Result bind_socket(Thread& thread, const std::string& path, const OpenFilePtr& socket);
  /// Gives the socket that is bound there, or an error number such as ENOENT or ECONNREFUSED.
  tl::expected<OpenFilePtr, int> find_socket(Thread& thread, const std::string& path);
};

}  // namespace derail::kernel

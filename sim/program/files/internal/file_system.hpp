#pragma once

#include <derail/sim/program/kernel/internal/thread.hpp>

#include <tl/expected.hpp>

#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace derail::detail {
class Drive;
}

namespace derail::kernel {

class FileLocks;
class FileWatchers;
class MadeUpDirectory;
class SemaphoreSets;
class SharedSegments;
class Vnode;
class Volume;
using VnodePtr = std::shared_ptr<Vnode>;

/// A file that a guest may execute.
struct Executable {
  std::string path;  ///< In the guest, with no links.
  RealFile file;     ///< A real file with its bytes, which may be ELF, a script or anything else.
};

/// Where a path leads.
struct Location {
  VnodePtr directory;  ///< It holds the last name. It is null if the path is the root.
  std::string name;
  VnodePtr node;  ///< It is null if nothing has that name.
  bool ends_with_slash = false;
};

/// Whether a symbolic link at the end of a path is followed.
enum class LastLink : std::uint8_t { followed, followed_before_slash, kept };

/// The files of one life of a node. Every path is resolved here, and never by the real kernel.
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
  /// Tells that a process has ended. It does not block.
  void ended(Process& process);
  /// Tells that a process is making this range of its memory writable. It does not block.
  void expect_stores(const Memory& memory, Pointer begin, Pointer end);

  /// Makes the name of a Unix socket. Gives 0 or an error, such as -EADDRINUSE.
  Result bind_socket(Thread& thread, const std::string& path, const OpenFilePtr& socket);
  /// Gives the socket that is bound there, or an error number such as ENOENT or ECONNREFUSED.
  tl::expected<OpenFilePtr, int> find_socket(Thread& thread, const std::string& path);

  // The rest is for the calls of this folder. A relative path starts at the descriptor `directory`,
  // which may be AT_FDCWD. Errors are positive numbers, and nothing blocks.

  /// Walks a path, whose last name need not exist.
  tl::expected<Location, int> locate(const Thread* thread, int directory, std::string_view path,
                                     LastLink last);
  /// Finds what exists. `flags` may have AT_SYMLINK_NOFOLLOW and AT_EMPTY_PATH.
  tl::expected<VnodePtr, int> find(const Thread* thread, int directory, std::string_view path,
                                   int flags);
  /// Gives the directory that ".." leads to, or null if that is gone.
  VnodePtr parent(const Vnode& directory);

  [[nodiscard]] Volume& data() const { return *volumes_.front(); }
  [[nodiscard]] Volume& shared_memory() const { return *volumes_.back(); }

  const std::shared_ptr<FileLocks> locks;
  const std::shared_ptr<FileWatchers> watchers;
  const std::unique_ptr<SharedSegments> segments;
  const std::unique_ptr<SemaphoreSets> semaphores;

 private:
  VnodePtr start_of(const Thread* thread, int directory);
  void keep_visible(const std::string& host_folder);

  Kernel& kernel_;
  std::vector<std::unique_ptr<detail::Drive>> memory_drives_;
  std::vector<std::unique_ptr<Volume>> volumes_;
  std::shared_ptr<MadeUpDirectory> root_;
};

}  // namespace derail::kernel

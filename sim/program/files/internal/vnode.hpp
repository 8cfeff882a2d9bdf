#pragma once

#include <derail/sim/program/kernel/internal/thread.hpp>

#include <sys/stat.h>

#include <ctime>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace derail::kernel {

class Vnode;
using VnodePtr = std::shared_ptr<Vnode>;

/// The file systems that a guest sees. Each one's value is its device number.
enum class Mount : dev_t { host = 0x801, data = 0x810, made_up = 20, tmp, shm };

/// This is the time of every file that no guest has changed: the start of 2024.
inline constexpr timespec time_of_old_files{1'704'067'200, 0};

/// A file's device and inode number.
using FileId = std::pair<dev_t, ino_t>;

/// One name of a directory.
struct Listed {
  std::string name;
  std::uint64_t inode;
  mode_t type;
};

/// Whatever a path can lead to: a file of the node's disk or of the host, or a made-up one.
class Vnode : public std::enable_shared_from_this<Vnode> {
 public:
  explicit Vnode(mode_t its_type) : type(its_type) {}
  Vnode(const Vnode&) = delete;
  Vnode& operator=(const Vnode&) = delete;
  virtual ~Vnode() = default;

  /// Gives its path in the guest, with no links.
  [[nodiscard]] virtual std::string path() const = 0;
  [[nodiscard]] virtual struct stat status() const = 0;
  [[nodiscard]] FileId id() const;
  /// Gives 0 if the guest has these rights, which are some of R_OK, W_OK and X_OK, or an error.
  [[nodiscard]] virtual Result permits(int rights) const;
  /// Gives a new descriptor or an error, and may block. The caller has checked the rights.
  virtual Result open(Thread& thread, int flags);

  /// Gives what has that name in a directory, or null.
  [[nodiscard]] virtual VnodePtr child(std::string_view /*name*/) { return nullptr; }
  /// Gives a directory's names in a fixed order, without "." and "..".
  [[nodiscard]] virtual std::vector<Listed> list() { return {}; }

  /// Gives the text of a symbolic link, as that thread sees it. The thread may be null.
  [[nodiscard]] virtual std::string target(const Thread* /*reader*/) const { return ""; }
  /// Gives the file itself for a link such as /proc/self/fd/3, whose text is only a description.
  [[nodiscard]] virtual VnodePtr referent() const { return nullptr; }

  /// Gives a real file with the same bytes, for a guest to map or execute, or null if there can be
  /// none. It is writable only if `for_stores`.
  [[nodiscard]] virtual RealFile real_file(bool /*for_stores*/) { return nullptr; }
  /// From now on, stores through maps of the real file reach this one.
  virtual void expect_stores() {}

  const mode_t type;  ///< One of S_IFREG, S_IFDIR and the others.
};

/// Gives the status of a file of root's, whose inode number follows from its path.
struct stat fixed_status(Mount mount, std::string_view path, mode_t mode, std::uint64_t size = 0);

/// These take paths with no "." or "..", and no slash at the end unless they are the root.
std::string path_in(std::string_view directory, std::string_view name);
std::string_view parent_of(std::string_view path);
std::string_view last_name_of(std::string_view path);

}  // namespace derail::kernel

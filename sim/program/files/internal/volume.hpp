#pragma once

#include <derail/sim/program/files/internal/made_up.hpp>
#include <derail/sim/program/files/internal/mirror.hpp>
#include <derail/sim/program/kernel/internal/pipe.hpp>

#include <sys/inotify.h>

#include <functional>
#include <map>
#include <set>

// The file systems that a guest can change: /data, /tmp and /dev/shm.
namespace derail::kernel {

/// /data holds this much, unless the scenario gives the disk another capacity.
inline constexpr std::uint64_t capacity_of_data = std::uint64_t{1} << 30;
/// /tmp holds this much. So does /dev/shm, together with the files of memfd_create.
inline constexpr std::uint64_t capacity_of_tmp = std::uint64_t{256} << 20;

/// A kind of call to a disk.
struct DiskCall {
  std::string_view verb;
  unsigned rarity;  ///< As for Drive::site_for. It is lowest where a fault is likeliest to matter.
};

inline constexpr DiskCall sync_call{"sync", 1}, sync_all_call{"sync_all", 1}, read_call{"read", 32},
    write_call{"write", 8}, truncate_call{"truncate", 4}, create_call{"create", 8},
    link_call{"link", 4}, rename_call{"rename", 1}, remove_call{"remove", 4};

class StoredVnode;
using StoredPtr = std::shared_ptr<StoredVnode>;

/// A drive as one life of a node sees it, with what the kernel keeps of its files in memory.
class Volume {
 public:
  Volume(Kernel& its_kernel, detail::Drive& its_drive, Mount its_mount, std::string its_path);
  Volume(const Volume&) = delete;
  Volume& operator=(const Volume&) = delete;

  [[nodiscard]] StoredPtr root() { return vnode(drive.tree.root()); }
  [[nodiscard]] StoredPtr vnode(detail::InodePtr inode);
  /// Gives a file's path from the volume's root. A file with several has the one last used.
  [[nodiscard]] std::string path_of(const detail::Inode& inode) const;
  /// Makes a file that has no name, and whose times are now.
  [[nodiscard]] detail::InodePtr make(detail::InodeType type, mode_t mode);
  [[nodiscard]] ClockReading now() const { return ClockReading(kernel.clock.wall()); }
  void mark_modified(detail::Inode& inode) const {
    inode.attributes.modified = inode.attributes.changed = now();
  }

  /// Tells those who watch a file, or its directory, of an event of inotify.
  void announce(const detail::Inode& file, std::uint32_t event) const;
  /// Tells those who watch a directory that `file` has got or lost a name there.
  void announce_name(const detail::NameSlot& slot, const detail::Inode& file, std::uint32_t event,
                     std::uint32_t cookie = 0) const;
  /// Tells those who watch a file that it has been moved, or has got or lost a name.
  void announce_self(const detail::Inode& file, std::uint32_t event) const;

  using Effect = std::function<Result(const detail::CallSite& site, bool partly)>;
  /// Makes a call of the drive about the file at `subject`, in which the thread blocks and the node
  /// may crash. Other threads run meanwhile, so `effect` must check again what it relies on. Gives
  /// the result of `effect`, or the error of a fault. The rest is as for Drive::perform.
  Result call(Thread& thread, const DiskCall& kind, std::string_view subject,
              detail::CallShape shape, detail::Inode* file,
              const std::function<std::string()>& arguments, const Effect& effect);
  /// Syncs a file or a range of it, with the stores through its maps.
  Result sync(detail::OpenFile& file, std::optional<detail::ByteRange> range = {});
  void sync_everything(Thread& thread);

  /// Gives the file's mirror, or null if no guest has mapped it.
  [[nodiscard]] Mirror* mirror_of(const detail::Inode& inode);
  Mirror& mirror_for(const StoredVnode& file);
  /// Tells whether stores through maps, which nothing can refuse, have passed the capacity.
  [[nodiscard]] bool is_overfilled() const;
  /// Gives the file that a guest has mapped there, or null if it is not one of this volume.
  [[nodiscard]] detail::InodePtr file_behind(const Mapping& mapping) const;
  /// Tells whether some file has maps that are read-only so far, but may be made writable.
  [[nodiscard]] bool has_protected_maps() const;
  void collect_all_stores();

  Kernel& kernel;
  detail::Drive& drive;
  const Mount mount;
  const std::string path;
  /// A name that the volume's root lacks is looked for here, which is how folders of the host stay
  /// visible below it. They are not listed.
  const std::shared_ptr<MadeUpDirectory> behind = std::make_shared<MadeUpDirectory>(path);

  // These are by inode number.
  std::map<std::uint64_t, std::weak_ptr<Pipe>> fifos;
  std::map<std::uint64_t, std::weak_ptr<OpenFile>> sockets;
  std::set<std::uint64_t> linkable;  ///< The files of O_TMPFILE that may still get a name.

 private:
  Result conclude(const DiskResult<void>& result);

  std::map<std::uint64_t, Mirror> mirrors_;
  std::uint64_t errors_before_ = drive.injected_errors;
};

/// A file, directory, link, FIFO or socket of a volume.
class StoredVnode final : public Vnode {
 public:
  StoredVnode(Volume& its_volume, detail::InodePtr its_inode);

  [[nodiscard]] std::string path() const override;
  [[nodiscard]] struct stat status() const override;
  [[nodiscard]] Result permits(int rights) const override;
  Result open(Thread& thread, int flags) override;
  VnodePtr child(std::string_view name) override;
  std::vector<Listed> list() override;
  [[nodiscard]] std::string target(const Thread* reader) const override;
  RealFile real_file(bool for_stores) override;
  void expect_stores() override { volume.mirror_for(*this).expect_stores(); }

  [[nodiscard]] bool is_root() const { return inode == volume.drive.tree.root(); }
  [[nodiscard]] bool is_removed() const { return inode->links() == 0 && !is_root(); }

  // These are calls of the drive, and give 0 or an error. The caller has checked the rights.

  /// Gives a new file, or one that has a name already, a name in this directory.
  Result add_name(Thread& thread, const std::string& name, const detail::InodePtr& file);
  Result remove_name(Thread& thread, const std::string& name, bool of_directory);
  /// `flags` are those of renameat2.
  Result move_name(Thread& thread, const std::string& name, StoredVnode& to,
                   const std::string& new_name, unsigned flags);
  Result truncate(Thread& thread, std::uint64_t size);
  /// Makes the file reach at least to `end`, if it `grows`, and fills the range with zeros, if it
  /// `clears`.
  Result allocate(Thread& thread, detail::ByteRange range, bool grows, bool clears);

  Volume& volume;
  const detail::InodePtr inode;

 private:
  Result open_regular(Thread& thread, int flags);
  Result apply_size(std::uint64_t size);
};

/// Syncs what a descriptor refers to, as fsync does.
Result sync_opening(const OpenFilePtr& file);

/// Gives the result of the disk model as a system call does.
template <class T>
Result error_of(const DiskResult<T>& result) {
  return result ? 0 : -result.error().value();
}

}  // namespace derail::kernel

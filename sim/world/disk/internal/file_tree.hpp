#pragma once

#include <derail/sim/world/disk/disk.hpp>
#include <derail/sim/world/disk/internal/inode.hpp>

#include <boost/intrusive/list.hpp>

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// Files and directories that remember how to undo what is not synced. No time or chance here.
namespace derail::detail {

inline tl::unexpected<std::error_code> disk_error(std::errc error) {
  return tl::unexpected(std::make_error_code(error));
}

/// A name in a directory, whether or not it is taken.
struct NameSlot {
  InodePtr directory;
  std::string name;

  [[nodiscard]] InodePtr get() const;
  void set(InodePtr inode) const;
  auto operator<=>(const NameSlot&) const = default;
};

/// An unsynced creation or link (no `from`), removal (no `to`) or rename.
struct NameChange {
  NameSlot from, to;
  InodePtr inode, replaced;
  std::string old_path, new_path;
  bool exchanges = false;  ///< The rename gave `replaced` the name that `inode` had.
  Time made{};
};

/// What each file takes besides its bytes, in a tree that counts memory.
inline constexpr std::uint64_t bytes_of_inode = 1024;

enum class OpenMode { existing, fresh, either };

class FileTree {
 public:
  /// Changes to names are stamped with `now`.
  explicit FileTree(const Time& now) : now_(&now) {}

  [[nodiscard]] const InodePtr& root() const { return root_; }
  [[nodiscard]] DiskResult<InodePtr> find(std::string_view path) const;
  [[nodiscard]] DiskResult<InodePtr> find_directory(std::string_view path) const;
  [[nodiscard]] DiskResult<std::vector<DirectoryEntry>> list(std::string_view path) const;

  [[nodiscard]] DiskResult<InodePtr> open(std::string_view path, OpenMode mode);
  [[nodiscard]] DiskResult<InodePtr> create(std::string_view path, InodeType type);
  /// Makes and syncs those directories above `path` that are missing and can be made.
  void create_parents(std::string_view path);
  [[nodiscard]] DiskResult<void> rename(std::string_view from, std::string_view to);
  [[nodiscard]] DiskResult<void> remove(std::string_view path);

  // These are for callers that have walked the path themselves, and give it only for the trace.

  /// Makes a file that has no name yet.
  [[nodiscard]] InodePtr make(InodeType type);
  /// Gives a file its first name, or another one.
  [[nodiscard]] DiskResult<void> link(NameSlot slot, const InodePtr& inode, std::string_view path);
  [[nodiscard]] DiskResult<void> rename(NameSlot source, NameSlot target, std::string_view from,
                                        std::string_view to, bool exchanges = false);
  [[nodiscard]] DiskResult<void> remove(NameSlot slot, std::string_view path);

  // A file of the tree is changed through these, so that a power cut finds it.

  void write(Inode& file, std::size_t offset, std::string_view bytes);
  void truncate(Inode& file, std::size_t size);

  void sync_names(const Inode& directory);
  void sync_names_older_than(Time time);
  void sync_all_names() { name_changes_.clear(); }

  [[nodiscard]] const std::vector<NameChange>& name_changes() const { return name_changes_; }
  /// Undoes each name change but those in `kept`, to which it first adds those they rest on. If
  /// names reach the disk `in_order`, a change rests on all before it.
  void lose_names(std::vector<bool>& kept, bool in_order);

  /// Visits all but directories, in the order of their paths.
  void each_file(const std::function<void(const InodePtr&, const std::string& path)>& visit) const;
  /// Visits the files that have changes to undo, in the order of their paths. It takes no time for
  /// the others.
  void each_changed_file(const std::function<void(Inode&, const std::string& path)>& visit) const;
  /// From now on, used_bytes() tells what the files take in memory: it leaves out holes, and takes
  /// in files that are open but have no name.
  void count_memory() { counts_memory_ = true; }
  [[nodiscard]] std::uint64_t used_bytes() const;
  /// How many of `wanted` more bytes fit. The caller may then add that many to a file.
  [[nodiscard]] std::uint64_t claim_room(std::uint64_t wanted, std::uint64_t capacity);
  /// Must be called when a file has grown without a claim.
  void forget_claims() { most_used_.reset(); }
  [[nodiscard]] bool all_synced() const;
  /// Gives a tree with the same files, all synced.
  [[nodiscard]] FileTree copy() const;
  /// The file that would have this path if every unsynced name were lost, or null.
  [[nodiscard]] InodePtr find_synced(std::string_view path) const;

 private:
  using Files = boost::intrusive::list<
      Inode, boost::intrusive::member_hook<Inode, Inode::Hook, &Inode::among_changed>,
      boost::intrusive::constant_time_size<false>>;

  [[nodiscard]] DiskResult<NameSlot> slot_of(std::string_view path) const;
  void remember(NameChange change);
  void add_prerequisites(std::vector<bool>& kept) const;

  const Time* now_;
  bool counts_memory_ = false;
  std::vector<std::weak_ptr<Inode>> counted_;  ///< Every file that was made since count_memory().
  std::uint64_t bytes_removed_ = 0;
  std::uint64_t last_number_ = 0;
  InodePtr root_ = make(InodeType::directory);
  std::vector<NameChange> name_changes_;
  mutable Files changed_;  ///< Those that have been synced since are dropped as they are met.
  std::optional<std::uint64_t> most_used_;  ///< No less than used_bytes(), which walks the tree.
};

}  // namespace derail::detail

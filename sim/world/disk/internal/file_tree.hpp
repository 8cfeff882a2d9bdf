#pragma once

#include <derail/sim/world/disk/disk.hpp>

#include <functional>
#include <map>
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

/// A write or a truncation that a power cut could still undo.
struct DataChange {
  enum class State : std::uint8_t {
    unsynced,
    dropped,  ///< Its sync failed, and no other will save it.
    synced,   ///< Listed only because it follows a dropped one.
  };

  std::size_t offset = 0;  ///< For a truncation, the new size.
  std::size_t length = 0;  ///< Zero for a truncation.
  std::size_t old_size = 0;
  std::string bytes;  ///< What it replaced; from Inode::roll_back, what it wrote.
  State state = State::unsynced;
};

using InodePtr = std::shared_ptr<Inode>;

/// A file or a directory.
struct Inode {
  void write(std::size_t offset, std::string_view bytes);
  void truncate(std::size_t size);
  void sync();
  void drop_unsynced();
  /// Makes the oldest changes durable.
  void write_back(std::size_t count);
  /// Undoes every listed change, and gives them oldest first.
  std::vector<DataChange> roll_back();
  /// Writes with no way back.
  void overwrite(std::size_t offset, std::string_view bytes);
  /// Does again what roll_back undid.
  void redo(const DataChange& change);
  [[nodiscard]] std::string_view slice(std::uint64_t offset, std::size_t size) const;

  bool is_directory = false;
  std::string path;  ///< As it was last named, for the trace.
  std::string data;
  std::vector<DataChange> changes;
  std::map<std::string, InodePtr, std::less<>> entries;
  std::size_t bytes_of_changes = 0;
};

/// A name in a directory, whether or not it is taken.
struct NameSlot {
  InodePtr directory;
  std::string name;

  [[nodiscard]] InodePtr get() const;
  void set(InodePtr inode) const;
  auto operator<=>(const NameSlot&) const = default;
};

/// An unsynced creation (no `from`), removal (no `to`) or rename.
struct NameChange {
  NameSlot from, to;
  InodePtr inode, replaced;
  std::string old_path, new_path;
};

enum class OpenMode { existing, fresh, either };

class FileTree {
 public:
  [[nodiscard]] DiskResult<InodePtr> find(std::string_view path) const;
  [[nodiscard]] DiskResult<InodePtr> find_directory(std::string_view path) const;
  [[nodiscard]] DiskResult<std::vector<DirectoryEntry>> list(std::string_view path) const;

  [[nodiscard]] DiskResult<InodePtr> open(std::string_view path, OpenMode mode);
  [[nodiscard]] DiskResult<InodePtr> create(std::string_view path, bool is_directory);
  /// Makes and syncs those directories above `path` that are missing and can be made.
  void create_parents(std::string_view path);
  [[nodiscard]] DiskResult<void> rename(std::string_view from, std::string_view to);
  [[nodiscard]] DiskResult<void> remove(std::string_view path);
  void sync_names(const Inode& directory);
  void sync_all_names() { name_changes_.clear(); }

  [[nodiscard]] const std::vector<NameChange>& name_changes() const { return name_changes_; }
  /// Undoes each name change but those in `kept`, to which it first adds those they rest on.
  void lose_names(std::vector<bool>& kept);

  /// Those with changes, in the order of their paths.
  void each_changed_file(const std::function<void(Inode&, const std::string& path)>& visit) const;
  [[nodiscard]] std::uint64_t used_bytes() const;
  /// How many of `wanted` more bytes fit. The caller may then add that many to a file.
  [[nodiscard]] std::uint64_t claim_room(std::uint64_t wanted, std::uint64_t capacity);
  /// For when files have grown without a claim.
  void forget_claims() { most_used_.reset(); }
  [[nodiscard]] bool all_synced() const;
  /// With everything synced.
  [[nodiscard]] FileTree copy() const;
  /// The file that would have this path if every unsynced name were lost, or null.
  [[nodiscard]] InodePtr find_synced(std::string_view path) const;

 private:
  [[nodiscard]] DiskResult<NameSlot> slot_of(std::string_view path) const;
  void remember(NameChange change);
  void add_prerequisites(std::vector<bool>& kept) const;

  InodePtr root_ = std::make_shared<Inode>(Inode{.is_directory = true});
  std::vector<NameChange> name_changes_;
  std::optional<std::uint64_t> most_used_;  ///< No less than used_bytes(), which walks the tree.
};

}  // namespace derail::detail

#pragma once

#include <derail/sim/engine/time.hpp>
#include <derail/sim/world/disk/internal/sparse_bytes.hpp>

#include <boost/container/small_vector.hpp>
#include <boost/intrusive/list_hook.hpp>

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

// A file's bytes, and how to undo those that are not synced.
namespace derail::detail {

struct ByteRange {
  std::uint64_t from, to;
};

/// A write or a truncation that a power cut could still undo.
struct DataChange {
  enum class State : std::uint8_t {
    unsynced,
    dropped,  ///< Its sync failed, and no other will save it.
    synced,   ///< Listed only because it follows a dropped one.
    early,    ///< It has reached the disk, though an earlier change has not.
  };

  [[nodiscard]] bool is_durable() const { return state == State::synced || state == State::early; }

  std::size_t offset = 0;  ///< For a truncation, the new size.
  std::size_t length = 0;  ///< Zero for a truncation.
  std::size_t old_size = 0;
  std::string bytes;  ///< What a write replaced; from Inode::roll_back, what it wrote.
  std::shared_ptr<const SparseBytes> cut_off;  ///< What a truncation removed, if anything.
  Time made{};
  State state = State::unsynced;
};

struct Inode;
using InodePtr = std::shared_ptr<Inode>;

enum class InodeType : std::uint8_t { file, directory, symbolic_link, fifo, socket };

/// What only programs see of a file. A change to it is durable at once.
struct Attributes {
  std::uint64_t number = 0;  ///< It is unique in its tree.
  std::uint32_t mode = 0;    ///< The bits that `chmod` sets.
  ClockReading accessed, modified, changed;
};

/// Anything that can have a name in a directory.
struct Inode {
  /// An entry that leads to it.
  struct Name {
    std::weak_ptr<Inode> directory;
    const std::string* text;  ///< The key of that entry, for as long as the directory lives.
  };
  using Hook = boost::intrusive::list_member_hook<
      boost::intrusive::link_mode<boost::intrusive::auto_unlink>>;

  [[nodiscard]] std::size_t links() const { return names.size(); }
  [[nodiscard]] bool is_directory() const { return type == InodeType::directory; }

  void write(std::size_t offset, std::string_view bytes, Time now);
  void truncate(std::size_t size, Time now);
  /// Sets the size in a way that nothing undoes, and gives up the unreadable blocks past it.
  void resize(std::size_t size);
  /// Gives how many of `size` bytes from `offset` come before an unreadable block.
  [[nodiscard]] std::uint64_t readable_bytes(std::uint64_t offset, std::uint64_t size) const;
  /// Saves every change but those that were dropped.
  void sync(std::size_t sector_size);
  /// Saves the file's size, and the writes that touch the range from `from` to `to`.
  void sync_range(std::size_t from, std::size_t to);
  /// Saves the changes that were made before `time`, but for those that were dropped.
  void sync_older_than(Time time);
  [[nodiscard]] bool has_unsynced_writes() const;
  /// Leaves the unsynced writes readable, but keeps any later sync from saving them.
  void drop_unsynced_writes();
  /// Takes the unsynced writes out of the file.
  void revert_unsynced_writes();
  /// Makes the oldest changes durable.
  void write_back(std::size_t count);
  /// Undoes every listed change, and gives them oldest first.
  std::vector<DataChange> roll_back();
  /// Gives what the file would hold after a power cut that lost everything unsynced.
  [[nodiscard]] std::string synced_data(std::size_t sector_size) const;

  InodeType type = InodeType::file;
  std::string path;  ///< As it was last named, for the trace.
  SparseBytes data;  ///< For a symbolic link, its target.
  Attributes attributes;
  boost::container::small_vector<Name, 1> names;
  std::weak_ptr<Inode> parent;  ///< The directory in which it was last named.
  std::vector<DataChange> changes;
  Hook among_changed;  ///< Its place in its tree's list of the files that may have changes.
  std::map<std::string, InodePtr, std::less<>> entries;
  std::size_t bytes_of_changes = 0;
  /// For each sector with dropped bytes that nothing synced has replaced, the first such byte.
  std::map<std::size_t, std::size_t> dropped_sectors;
  /// How many syncs have lost writes, and how many of those failures some caller has been told of.
  std::uint32_t sync_errors = 0, sync_errors_reported = 0;
  std::vector<ByteRange> unreadable;
  /// Where its latest writes began, oldest first. Only a disk that may be damaged keeps these.
  std::vector<std::uint64_t> write_starts;
};

/// One opening of a file. As on Linux, a sync that loses writes fails once for each opening that
/// exists at the time, and for a later one only if nobody has been told yet.
struct OpenFile {
  explicit OpenFile(InodePtr opened)
      : inode(std::move(opened)), sync_errors_seen(inode->sync_errors_reported) {}

  /// Tells whether there is an error that this opening has not yet reported, and counts it as told.
  bool take_sync_error();

  InodePtr inode;
  std::uint32_t sync_errors_seen;
};

/// Puts some of the changes that Inode::roll_back undid back into the file, oldest first. A disk
/// writes whole sectors, so bytes that reach it bring along the earlier changes to their sector.
class Redo {
 public:
  Redo(Inode& file, std::size_t sector_size) : file_(file), sector_size_(sector_size) {}

  void keep(const DataChange& change);
  /// Leaves the change out, but for what `land` or a later change brings in.
  void skip(const DataChange& change);
  /// After `skip`, writes the sectors that hold this range, but nothing from `limit` on.
  void land(std::size_t from, std::size_t to, std::size_t limit = std::string::npos);

 private:
  Inode& file_;
  std::size_t sector_size_;
  /// The file with every change so far. It is made only once that differs from the disk.
  std::optional<SparseBytes> cache_;
};

}  // namespace derail::detail

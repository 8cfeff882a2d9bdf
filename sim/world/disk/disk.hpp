#pragma once

#include <derail/sim/world/disk/damage.hpp>
#include <derail/sim/world/nodes/address.hpp>

#include <tl/expected.hpp>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

namespace derail {

class Node;
class World;

namespace detail {
class Drive;
struct OpenFile;
}  // namespace detail

/// Errors are those of POSIX, and compare equal to a std::errc. After `io_error` a call may have
/// had none, part or all of its effect; after `no_space_on_device`, none or part.
template <class T>
using DiskResult = tl::expected<T, std::error_code>;

/// A file cannot grow past this: the call fails with `file_too_large`.
inline constexpr std::uint64_t largest_file = std::uint64_t{1} << 30;
/// A longer path fails with `filename_too_long`.
inline constexpr std::size_t longest_path = 1024;

/// Which crashes of a node that uses a disk are also a power cut.
enum class PowerCuts {
  some,   ///< The others end only the process: what is unsynced stays so, for a later cut to lose.
  all,    ///< Except while a spared node shares the disk.
  never,  ///< A volume on the network.
};

struct DiskOptions {
  PowerCuts power_cuts = PowerCuts::some;
  /// The bytes that all files together may hold.
  std::optional<std::uint64_t> capacity;
  /// The disk writes sectors of this size whole. So a write tears only at their edges, unless it
  /// grows its file, and a write that survives a power cut saves the earlier ones in its sectors.
  std::size_t sector_size = 512;
  /// If set, no failed sync keeps its writes for a later one, as under `disk.failed_sync=drops`.
  /// Otherwise that is a decision. The setting overrides this, unless it is `auto`.
  bool failed_sync_drops_writes = false;
  /// This has no effect. SQLite syncs the removal of a journal only under `synchronous=EXTRA`.
  bool sqlite_needs_extra_sync = false;
  /// A call that would make a file larger than this fails with `file_too_large`, and has no effect.
  std::optional<std::uint64_t> file_size_limit;
};

struct DirectoryEntry {
  std::string name;
  std::uint64_t size = 0;
  bool is_directory = false;

  bool operator==(const DirectoryEntry&) const = default;
};

/// An open file. It follows its file through a rename, outlives a removal, and needs no closing.
class File {
 public:
  /// Reads `size` bytes from `offset`, or fewer if the file ends first.
  [[nodiscard]] DiskResult<std::string> read(std::uint64_t offset = 0,
                                             std::size_t size = largest_file) const;
  /// Writes at `offset`. A gap between the file's end and `offset` reads as zeros.
  [[nodiscard]] DiskResult<void> write(std::uint64_t offset, std::string_view bytes) const;
  [[nodiscard]] DiskResult<void> append(std::string_view bytes) const;
  /// Cuts the file, or grows it with zeros.
  [[nodiscard]] DiskResult<void> truncate(std::uint64_t size) const;
  /// Saves the file's bytes and size. Its name needs Disk::sync_directory. If this fails, the
  /// writes since the last sync may be gone or may only look present, so write them again before
  /// you retry. Every other open File of the file then fails its next sync too, copies of this one
  /// aside.
  [[nodiscard]] DiskResult<void> sync() const;

  /// Gives the size in bytes. This takes no time, and cannot fail.
  [[nodiscard]] std::uint64_t size() const;

 private:
  friend class Disk;
  File(detail::Drive& drive, std::shared_ptr<detail::OpenFile> file)
      : drive_(&drive), file_(std::move(file)) {}

  detail::Drive* drive_;
  std::shared_ptr<detail::OpenFile> file_;
};

/// A look at a disk that takes no time, meets no faults and changes nothing. Disk::peek gives one.
class DiskView {
 public:
  [[nodiscard]] bool exists(std::string_view path) const;
  /// Gives what a read would, or nothing if there is no such file. The view is valid until the
  /// disk next changes.
  [[nodiscard]] std::optional<std::string_view> contents(std::string_view path) const;
  /// Gives what the file would hold after a power cut that lost everything unsynced.
  [[nodiscard]] std::optional<std::string> synced_contents(std::string_view path) const;
  /// Lists a directory in the order of names. The list is empty if there is no such directory.
  [[nodiscard]] std::vector<DirectoryEntry> list(std::string_view directory = "") const;
  [[nodiscard]] std::uint64_t used_bytes() const;
  /// Tells whether a power cut now would change nothing.
  [[nodiscard]] bool all_synced() const;

  /// Lists the damage that the disk has come to, oldest first.
  [[nodiscard]] std::span<const DamageDone> damage() const;
  [[nodiscard]] bool is_damaged() const { return !damage().empty(); }
  /// Tells whether a node has reported that damage, and has not been started again since.
  [[nodiscard]] bool is_damage_reported() const;

 private:
  friend class Disk;
  explicit DiskView(const detail::Drive& drive) : drive_(&drive) {}

  const detail::Drive* drive_;
};

/// A handle to a file system, from World::disk or Node::disk. Its calls take time and can fail,
/// and a node can crash or pause on either side of one. A change shows at once, but until it is
/// synced a power cut may lose, keep or tear it.
///
/// The nodes that use one disk are processes of one machine: a power cut crashes them all.
/// Outside any node, as while a scenario is built, calls take no time and are synced at once.
/// Paths are divided by '/', and start at the disk's root.
class Disk {
 public:
  /// Makes a new, empty file. It fails with `file_exists` if the name is taken.
  [[nodiscard]] DiskResult<File> create(std::string_view path) const;
  /// Opens a file that exists, or fails with `no_such_file_or_directory`.
  [[nodiscard]] DiskResult<File> open(std::string_view path) const;
  [[nodiscard]] DiskResult<File> open_or_create(std::string_view path) const;
  /// Opens a file and reads all of it, which is two calls.
  [[nodiscard]] DiskResult<std::string> read(std::string_view path) const;

  /// Makes one directory, whose parent must exist.
  [[nodiscard]] DiskResult<void> create_directory(std::string_view path) const;
  /// Replaces what is at `to`, in one step that no power cut can tear.
  [[nodiscard]] DiskResult<void> rename(std::string_view from, std::string_view to) const;
  /// Removes a file, or a directory that is empty.
  [[nodiscard]] DiskResult<void> remove(std::string_view path) const;
  /// Lists a directory in the order of names.
  [[nodiscard]] DiskResult<std::vector<DirectoryEntry>> list(std::string_view directory = "") const;
  /// Saves the creations, renames and removals in one directory.
  [[nodiscard]] DiskResult<void> sync_directory(std::string_view directory = "") const;

  // These are how a node is loud about damage. See World::allow_damage.

  /// Says that data on this disk is damaged, which breaks a law unless some is.
  void report_damage(std::string_view why) const;
  /// Reports damage, and ends this process. It is started once more when the world heals, unless
  /// that has happened, so it must then find the damage again.
  [[noreturn]] void stop_loudly(std::string_view why) const;
  /// Says that this disk gave an error, which may pass. That is never wrong. It counts as a report
  /// of damage if there is some, and either a read has met an unreadable block or the world has
  /// healed.
  void report_error(std::string_view why) const;

  // The rest are for scenarios and laws. None of them takes time or meets a fault.

  /// Makes a synced file, and the directories above it. Throws std::invalid_argument if it cannot.
  void put(std::string_view path, std::string_view bytes) const;
  [[nodiscard]] DiskView peek() const;
  /// Gives a scratch disk with this one's files as they are now, whose calls take no time and meet
  /// no faults. A law can open a database or a journal on it. The next copy replaces it.
  [[nodiscard]] Disk copy() const;
  /// Makes this the node's own disk: the one of Node::disk, where its SQLite files go.
  void mount(Address node) const;
  /// Gives the name under which SQLite finds a file of this disk, from any node or from none.
  [[nodiscard]] std::string sqlite_path(std::string_view path) const;
  [[nodiscard]] std::string_view name() const;

 private:
  friend Node;
  friend World;
  explicit Disk(detail::Drive& drive) : drive_(&drive) {}

  detail::Drive* drive_;
};

}  // namespace derail

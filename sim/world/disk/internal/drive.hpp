#pragma once

#include <derail/sim/world/disk/internal/file_tree.hpp>
#include <derail/sim/world/stores/internal/device.hpp>
#include <derail/sim/world/stores/store.hpp>

#include <optional>
#include <vector>

namespace derail::detail {

class Disks;

/// SQLite finds the file PATH of the disk NAME under this, then NAME/PATH.
inline constexpr std::string_view sqlite_root = "/derail-disk/";

/// "1 byte", "12 bytes".
std::string bytes_text(std::uint64_t count);

/// Who is calling a drive.
struct CallSite {
  Label label;
  /// SQLite makes many calls for one step of its user's, so faults strike each less often.
  std::uint16_t thinning = 1;
};

/// The engine's side of a disk: a file tree behind calls that take time and can fail.
class Drive {
 public:
  Drive(Disks& owner, const CallServices& services, const Label& name);

  DiskResult<InodePtr> open(const CallSite& site, std::string_view path, OpenMode mode);
  DiskResult<void> create_directory(const CallSite& site, std::string_view path);
  DiskResult<void> rename(const CallSite& site, std::string_view from, std::string_view to);
  DiskResult<void> remove(const CallSite& site, std::string_view path);
  DiskResult<std::vector<DirectoryEntry>> list(const CallSite& site, std::string_view path);
  DiskResult<void> sync_directory(const CallSite& site, std::string_view path);

  /// Hands the bytes to `take` before the caller can be paused, and so before they can change.
  DiskResult<void> read(const CallSite& site, const Inode& file, std::uint64_t offset,
                        std::size_t size, const std::function<void(std::string_view)>& take);
  /// Without an offset, at the file's end.
  DiskResult<void> write(const CallSite& site, Inode& file, std::optional<std::uint64_t> offset,
                         std::string_view bytes);
  DiskResult<void> truncate(const CallSite& site, Inode& file, std::uint64_t size);
  DiskResult<void> sync(const CallSite& site, OpenFile& file);

  /// Tells whether names reach the disk in their order, and with any sync, as on ext4.
  [[nodiscard]] bool orders_names() const;
  /// Adds a step to the trace for harm that the disk has come to. The tracer must be on.
  void trace_harm(Process& process, std::string subject, std::string text);

  /// Refreshes this drive's scratch copy, and gives it.
  Drive& copy();
  [[nodiscard]] Drive* last_copy() const { return copy_.get(); }
  void add_user(Process& process);
  /// Decides whether the crash of a user was a power cut, and what that does.
  bool loses_power(Process& process, std::optional<Duration> length);

  /// A number from 1 to `count` - 1: where something of that many parts comes apart.
  std::size_t decide_tear(Kind kind, const Site& site, std::size_t count) {
    const auto last = static_cast<std::int64_t>(count) - 1;
    return device.run.decider.number(next_draw(kind, site, {(last + 1) / 2, 1, last}));
  }
  /// The next draw of one of this disk's streams.
  Draw next_draw(Kind kind, const Site& site, Range range = {}) {
    return {kind, site, draws_.take(site.key + place(kind)), range};
  }

  Disks& disks;
  Device device;
  DiskOptions options;
  FileTree tree;

 private:
  template <class Arguments, class Effect>
  auto call(const CallSite& site, CallShape shape, Inode* file, Arguments arguments, Effect effect);
  /// By how many of `wanted` bytes a file may grow.
  [[nodiscard]] std::uint64_t claim_room(std::uint64_t wanted);
  [[nodiscard]] bool is_full_for_now() const;
  /// Decides what a refused sync does with the file's writes, and gives what its caller is told.
  DiskResult<void> fail_sync(OpenFile& file);

  std::vector<Process*> users_;
  DrawCounts draws_;
  Time full_until_{};
  bool is_scratch_ = false;
  std::unique_ptr<Drive> copy_;
};

}  // namespace derail::detail

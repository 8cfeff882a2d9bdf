#pragma once

#include <derail/sim/world/disk/internal/damager.hpp>
#include <derail/sim/world/disk/internal/file_tree.hpp>
#include <derail/sim/world/stores/internal/device.hpp>
#include <derail/sim/world/stores/store.hpp>

#include <functional>
#include <map>
#include <memory>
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

/// No file of a program can grow past this. Stores that map their files make them huge and sparse.
inline constexpr std::uint64_t largest_sparse_file = std::uint64_t{1} << 44;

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
  DiskResult<void> read(const CallSite& site, Inode& file, std::uint64_t offset, std::size_t size,
                        const std::function<void(std::string_view)>& take);
  /// Without an offset, at the file's end.
  DiskResult<void> write(const CallSite& site, Inode& file, std::optional<std::uint64_t> offset,
                         std::string_view bytes);
  DiskResult<void> truncate(const CallSite& site, Inode& file, std::uint64_t size);
  /// With a range, it saves only the file's size and the writes that touch that range.
  DiskResult<void> sync(const CallSite& site, OpenFile& file, std::optional<ByteRange> range = {});

  // The rest of this group is for programs, whose kernel walks paths and keeps offsets by itself.

  /// Makes this a program's disk. It then writes changes back as they age, orders names as ext4
  /// does unless `disk.names` is set, and counts only what takes memory against its capacity.
  void serve_program();
  /// Gives a new, empty disk for a program, whose calls take no time and meet no faults.
  [[nodiscard]] std::unique_ptr<Drive> make_memory_disk(const Label& name);
  /// Makes a call of any shape. `effect` runs once the call's time has passed, unless the
  /// call is refused, and is told whether to stop part-way. An error means that it did not run, or
  /// failed. `file` is the one whose bytes change, if any.
  DiskResult<void> perform(const CallSite& site, CallShape shape, Inode* file,
                           const std::function<std::string()>& arguments,
                           const std::function<DiskResult<void>(bool partly)>& effect);
  /// Gives the site of a program's call, such as `sync member-snap-db`. Each file has its own, so
  /// that a fault stays at the nth sync of that file whatever else changes. `rarity` is how many
  /// times less often than a C++ node's call a search should strike it.
  [[nodiscard]] CallSite site_for(std::string_view verb, std::string_view path, unsigned rarity);
  /// The effect of a write. It gives how many bytes it wrote, which is fewer than all if it stops
  /// part-way or the disk fills up.
  DiskResult<std::size_t> apply_write(const CallSite& site, Inode& file, std::uint64_t offset,
                                      std::string_view bytes, bool partly);
  DiskResult<void> apply_truncation(Inode& file, std::uint64_t size);
  /// Tells whether the disk has room for one more file.
  [[nodiscard]] bool claim_inode();
  /// Gives a path in a form that is fit for the trace, and for the name of a stream.
  [[nodiscard]] std::string shown(std::string_view path) const;
  /// Finishes the syncs of `durable_writes`, once a crash of that node has left the power on.
  void finish_durable_writes(const Process& process);
  /// Whether calls take no time and meet no faults.
  [[nodiscard]] bool is_scratch() const { return is_scratch_; }

  /// Tells whether names reach the disk in their order, and with any sync, as on ext4.
  [[nodiscard]] bool orders_names() const;
  /// Adds a step to the trace for harm that the disk has come to. The tracer must be on.
  void trace_harm(Process& process, std::string subject, std::string text,
                  std::vector<DiskLoss> losses = {});

  /// Refreshes this drive's scratch copy, and gives it.
  Drive& copy();
  [[nodiscard]] Drive* last_copy() const { return copy_.get(); }
  void add_user(Process& process);
  /// Decides whether the crash of a user was a power cut, and what that does.
  bool loses_power(Process& process, std::optional<Duration> length);

  /// Lets damage strike, if the node that has gone down is a user.
  void risk_damage_at_exit(Process& process);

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
  FileTree tree{device.run.now};
  Damager damager{*this};
  /// How many calls a fault has failed or cut short, or has left without room.
  std::uint64_t injected_errors = 0;
  /// The writes with O_DSYNC whose sync is under way, by the id of the thread. Linux finishes that
  /// sync even if the process is killed.
  std::map<int, std::pair<InodePtr, ByteRange>> durable_writes;

 private:
  template <class Arguments, class Effect>
  auto call(const CallSite& site, CallShape shape, Inode* file, Arguments arguments, Effect effect);
  /// By how many of `wanted` bytes a file may grow.
  [[nodiscard]] std::uint64_t claim_room(std::uint64_t wanted);
  [[nodiscard]] std::uint64_t largest_size() const;
  /// Tells whether a C++ node is making the call. A program's kernel sees to damage by itself, as
  /// only it knows which files are mapped.
  [[nodiscard]] bool is_called_by_node() const;
  [[nodiscard]] bool is_full_for_now() const;
  /// Tells whether a fault keeps files from growing now, and counts that as an injected error.
  bool refuses_growth();
  /// Saves what a kernel would have written back by now. Only a power cut or a failed sync can
  /// tell, so this is done just before those.
  void write_back_by_age();
  /// Decides what a refused sync does with the file's writes, and gives what its caller is told.
  DiskResult<void> fail_sync(OpenFile& file);

  struct FileSite {
    Label label;
    std::uint32_t calls = 0;
  };

  std::vector<Process*> users_;
  std::map<std::string, FileSite> file_sites_;
  DrawCounts draws_;
  Time full_until_{};
  bool is_scratch_ = false, serves_program_ = false;
  std::unique_ptr<Drive> copy_;
};

}  // namespace derail::detail

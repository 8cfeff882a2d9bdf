#pragma once

#include <derail/sim/program/files/internal/vnode.hpp>
#include <derail/sim/world/disk/internal/drive.hpp>

#include <string>
#include <string_view>

namespace derail::kernel {

/// A real file in derail's memory, which guests can map.
class MemoryFile {
 public:
  /// Its name shows in a guest's /proc/self/maps.
  MemoryFile(const std::string& name, std::uint64_t size);

  [[nodiscard]] int descriptor() const { return writable_->get(); }
  /// Gives an opening of it, through which a guest can store only if it is `writable`.
  [[nodiscard]] RealFile opened(bool writable);
  [[nodiscard]] bool backs(const Mapping& mapping) const {
    return FileId(mapping.device, mapping.inode) == id_;
  }
  /// Gives how many of its bytes take memory.
  [[nodiscard]] std::uint64_t filled() const;
  void resize(std::uint64_t size) const;

 private:
  RealFile writable_, read_only_;
  FileId id_;  ///< As a Mapping gives it.
};

/// A copy of one of a node's own files, made when a guest first maps or executes it. The disk model
/// has the truth, except for the stores through maps that have not yet been collected.
class Mirror {
 public:
  Mirror(const std::string& path, const detail::InodePtr& file);

  /// Gives the file, or null once it is gone. The maps then live on by themselves.
  [[nodiscard]] detail::InodePtr original() const { return original_.lock(); }
  [[nodiscard]] bool backs(const Mapping& mapping) const { return copy_.backs(mapping); }
  [[nodiscard]] std::uint64_t filled() const { return copy_.filled(); }
  [[nodiscard]] RealFile real_file(bool for_stores);
  /// Finding stores means comparing every page, so it starts only once a map is writable.
  void expect_stores() { takes_stores_ = was_opened_for_stores_; }
  [[nodiscard]] bool is_protected() const { return was_opened_for_stores_ && !takes_stores_; }

  // These repeat a change that has been made to the file.

  void write(std::uint64_t offset, std::string_view bytes) const;
  void resize(std::uint64_t size) const { copy_.resize(size); }
  void refresh() const;

  /// Writes to the file each page of the range that a guest has changed through a map.
  void collect_stores(detail::Drive& drive, detail::ByteRange range = {0, UINT64_MAX}) const;

 private:
  void fill() const;

  std::weak_ptr<detail::Inode> original_;
  MemoryFile copy_;
  bool was_opened_for_stores_ = false, takes_stores_ = false;
};

}  // namespace derail::kernel

#include <derail/sim/world/disk/disk.hpp>
#include <derail/sim/world/disk/internal/drive.hpp>
#include <derail/sim/world/internal/simulation.hpp>

#include <stdexcept>

namespace derail {

using detail::InodePtr;
using detail::OpenMode;

Disk World::disk(std::string_view name) {
  detail::Simulation& sim = detail::Simulation::of(*this);
  if (sim.outliner != nullptr) sim.outliner->list(&Outline::disks, name);
  return Disk(sim.disks.named(name));
}

Disk World::disk(std::string_view name, const DiskOptions& options) {
  if (options.sector_size == 0 || options.sector_size > largest_file) {
    throw std::invalid_argument(
        fmt::format("the disk {} needs a sector size from 1 to {}", name, largest_file));
  }
  const Disk found = disk(name);
  found.drive_->options = options;
  return found;
}

Disk Node::disk() {
  detail::Process& process = detail::Process::of(*this);
  return Disk(process.sim.disks.of(process));
}

DiskResult<std::string> File::read(std::uint64_t offset, std::size_t size) const {
  std::string bytes;
  return drive_
      ->read({"read"}, *file_->inode, offset, size, [&](std::string_view got) { bytes = got; })
      .map([&] { return std::move(bytes); });
}

DiskResult<void> File::write(std::uint64_t offset, std::string_view bytes) const {
  return drive_->write({"write"}, *file_->inode, offset, bytes);
}

DiskResult<void> File::append(std::string_view bytes) const {
  return drive_->write({"append"}, *file_->inode, std::nullopt, bytes);
}

DiskResult<void> File::truncate(std::uint64_t size) const {
  return drive_->truncate({"truncate"}, *file_->inode, size);
}

DiskResult<void> File::sync() const { return drive_->sync({"sync"}, *file_); }
std::uint64_t File::size() const { return file_->inode->data.size(); }

DiskResult<File> Disk::create(std::string_view path) const {
  return drive_->open({"create"}, path, OpenMode::fresh).map([&](InodePtr inode) {
    return File(*drive_, std::make_shared<detail::OpenFile>(std::move(inode)));
  });
}

DiskResult<File> Disk::open(std::string_view path) const {
  return drive_->open({"open"}, path, OpenMode::existing).map([&](InodePtr inode) {
    return File(*drive_, std::make_shared<detail::OpenFile>(std::move(inode)));
  });
}

DiskResult<File> Disk::open_or_create(std::string_view path) const {
  return drive_->open({"open_or_create"}, path, OpenMode::either).map([&](InodePtr inode) {
    return File(*drive_, std::make_shared<detail::OpenFile>(std::move(inode)));
  });
}

DiskResult<std::string> Disk::read(std::string_view path) const {
  return open(path).and_then([](const File& file) { return file.read(); });
}

DiskResult<void> Disk::create_directory(std::string_view path) const {
  return drive_->create_directory({"create_directory"}, path);
}

DiskResult<void> Disk::rename(std::string_view from, std::string_view to) const {
  return drive_->rename({"rename"}, from, to);
}

DiskResult<void> Disk::remove(std::string_view path) const {
  return drive_->remove({"remove"}, path);
}

DiskResult<std::vector<DirectoryEntry>> Disk::list(std::string_view directory) const {
  return drive_->list({"list"}, directory);
}

DiskResult<void> Disk::sync_directory(std::string_view directory) const {
  return drive_->sync_directory({"sync_directory"}, directory);
}

void Disk::put(std::string_view path, std::string_view bytes) const {
  if (!drive_->device.scheduler.alive()) return;
  detail::FileTree& tree = drive_->tree;
  tree.create_parents(path);
  const auto file = tree.open(path, OpenMode::either);
  if (!file) {
    throw std::invalid_argument(
        fmt::format("cannot put {:.80} on the disk {}: {}", path, name(), file.error().message()));
  }
  (*file)->data = detail::SparseBytes(bytes);
  (*file)->unreadable.clear();
  (*file)->write_back((*file)->changes.size());
  tree.forget_claims();
  tree.sync_all_names();
}

DiskView Disk::peek() const { return DiskView(*drive_); }
Disk Disk::copy() const { return Disk(drive_->copy()); }

void Disk::mount(Address node) const { drive_->disks.mount(*drive_, node); }

std::string Disk::sqlite_path(std::string_view path) const {
  return fmt::format("{}{}/{}", detail::sqlite_root, name(), path);
}

std::string_view Disk::name() const { return drive_->device.name.text(); }

bool DiskView::exists(std::string_view path) const { return drive_->tree.find(path).has_value(); }

std::optional<std::string_view> DiskView::contents(std::string_view path) const {
  const auto file = drive_->tree.find(path);
  if (!file || (*file)->is_directory()) return std::nullopt;
  return (*file)->data.whole();
}

std::optional<std::string> DiskView::synced_contents(std::string_view path) const {
  const InodePtr file = drive_->tree.find_synced(path);
  if (!file) return std::nullopt;
  return file->synced_data(drive_->options.sector_size);
}

std::vector<DirectoryEntry> DiskView::list(std::string_view directory) const {
  return drive_->tree.list(directory).value_or(std::vector<DirectoryEntry>{});
}

std::uint64_t DiskView::used_bytes() const { return drive_->tree.used_bytes(); }
bool DiskView::all_synced() const { return drive_->tree.all_synced(); }

}  // namespace derail

#include <derail/sim/program/files/internal/file_system.hpp>
#include <derail/sim/program/files/internal/inotify.hpp>
#include <derail/sim/program/files/internal/volume.hpp>

#include <algorithm>
#include <ranges>
#include <utility>

namespace derail::kernel {

Volume::Volume(Kernel& its_kernel, detail::Drive& its_drive, Mount its_mount, std::string its_path)
    : kernel(its_kernel), drive(its_drive), mount(its_mount), path(std::move(its_path)) {}

StoredPtr Volume::vnode(detail::InodePtr inode) {
  return std::make_shared<StoredVnode>(*this, std::move(inode));
}

// The path that an inode remembers is out of date once a directory above it has been renamed, but
// its last name is not.
std::string Volume::path_of(const detail::Inode& inode) const {
  const detail::InodePtr parent = inode.parent.lock();
  return parent == nullptr ? inode.path : path_in(path_of(*parent), last_name_of(inode.path));
}

detail::InodePtr Volume::make(detail::InodeType type, mode_t mode) {
  detail::InodePtr inode = drive.tree.make(type);
  inode->attributes.mode = mode & ALLPERMS;
  inode->attributes.accessed = now();
  mark_modified(*inode);
  return inode;
}

void Volume::announce(const detail::Inode& file, std::uint32_t event) const {
  if (kernel.files->watchers->instances.empty()) return;
  if (const detail::InodePtr parent = file.parent.lock()) {
    announce_name({parent, std::string(last_name_of(file.path))}, file, event);
  }
  announce_self(file, event | (file.is_directory() ? IN_ISDIR : 0));
}

void Volume::announce_name(const detail::NameSlot& slot, const detail::Inode& file,
                           std::uint32_t event, std::uint32_t cookie) const {
  kernel.files->watchers->announce({static_cast<dev_t>(mount), slot.directory->attributes.number},
                                   event | (file.is_directory() ? IN_ISDIR : 0), slot.name, cookie);
}

void Volume::announce_self(const detail::Inode& file, std::uint32_t event) const {
  kernel.files->watchers->announce({static_cast<dev_t>(mount), file.attributes.number}, event);
}

Result Volume::conclude(const DiskResult<void>& result) {
  if (drive.injected_errors != errors_before_) kernel.met_disk_error = true;
  return error_of(result);
}

Result Volume::call(Thread& thread, const DiskCall& kind, std::string_view subject,
                    detail::CallShape shape, detail::Inode* file,
                    const std::function<std::string()>& arguments, const Effect& effect) {
  const detail::CallSite site = drive.site_for(kind.verb, subject, kind.rarity);
  shape.is_cached = kind.verb != sync_all_call.verb;
  Result value = 0;
  const Result error =
      conclude(drive.perform(site, shape, file, arguments, [&](bool partly) -> DiskResult<void> {
        // Others may know by now that the process has ended, and count on its doing nothing more.
        value = thread.process.has_ended() ? -ECANCELED : effect(site, partly);
        if (value < 0) return detail::disk_error(static_cast<std::errc>(-value));
        return {};
      }));
  return error != 0 ? error : value;
}

Result Volume::sync(detail::OpenFile& file, std::optional<detail::ByteRange> range) {
  detail::Inode& inode = *file.inode;
  if (drive.is_scratch()) return 0;
  if (const Mirror* const mirror = mirror_of(inode)) {
    mirror->collect_stores(drive, range.value_or(detail::ByteRange{0, UINT64_MAX}));
  }
  const std::uint32_t losses_before = inode.sync_errors;
  inode.path = path_of(inode);
  const Result result = conclude(
      drive.sync(drive.site_for(sync_call.verb, inode.path, sync_call.rarity), file, range));
  const Mirror* const mirror = mirror_of(inode);
  if (mirror != nullptr && inode.sync_errors != losses_before) mirror->refresh();
  if (mirror == nullptr && result == 0 && !kernel.scheduler.halted()) {
    drive.damager.after_sync(inode, inode.path);
  }
  return result;
}

void Volume::sync_everything(Thread& thread) {
  collect_all_stores();
  const auto save = [&](const detail::CallSite& /*site*/, bool /*partly*/) {
    drive.tree.each_changed_file(
        [&](detail::Inode& file, const std::string&) { file.sync(drive.options.sector_size); });
    drive.tree.sync_all_names();
    return 0;
  };
  // The system call cannot fail, so it goes on until it has succeeded.
  while (
      call(thread, sync_all_call, "", {.writes = true}, nullptr, [] { return ""; }, save) == -EIO) {
  }
}

Mirror* Volume::mirror_of(const detail::Inode& inode) {
  const auto found = mirrors_.find(inode.attributes.number);
  return found == mirrors_.end() ? nullptr : &found->second;
}

Mirror& Volume::mirror_for(const StoredVnode& file) {
  if (Mirror* const known = mirror_of(*file.inode)) return *known;
  std::erase_if(mirrors_, [](const auto& entry) { return entry.second.original() == nullptr; });
  return mirrors_.try_emplace(file.inode->attributes.number, file.path(), file.inode).first->second;
}

bool Volume::is_overfilled() const {
  std::uint64_t bytes = 0;
  for (const auto& [number, mirror] : mirrors_) {
    if (mirror.original() != nullptr) bytes += mirror.filled();
  }
  return bytes > drive.options.capacity.value() + mirrors_.size() * page_size;
}

detail::InodePtr Volume::file_behind(const Mapping& mapping) const {
  for (const auto& [number, mirror] : mirrors_) {
    if (mirror.backs(mapping)) return mirror.original();
  }
  return nullptr;
}

bool Volume::has_protected_maps() const {
  return std::ranges::any_of(mirrors_ | std::views::values, &Mirror::is_protected);
}

void Volume::collect_all_stores() {
  for (const auto& [number, mirror] : mirrors_) mirror.collect_stores(drive);
}

}  // namespace derail::kernel

#include <derail/assert.hpp>
#include <derail/sim/program/files/internal/creation.hpp>
#include <derail/sim/program/files/internal/file_system.hpp>
#include <derail/sim/program/files/internal/host_files.hpp>
#include <derail/sim/program/files/internal/inotify.hpp>
#include <derail/sim/program/files/internal/open_vnode.hpp>
#include <derail/sim/program/files/internal/system_v.hpp>
#include <derail/sim/program/files/internal/volume.hpp>
#include <derail/sim/world/internal/simulation.hpp>

#include <climits>
#include <filesystem>

namespace derail::kernel {

FileSystem::FileSystem(Kernel& kernel, const Mounts& mounts)
    : locks(std::make_shared<FileLocks>()),
      watchers(std::make_shared<FileWatchers>()),
      segments(std::make_unique<SharedSegments>()),
      semaphores(std::make_unique<SemaphoreSets>()),
      kernel_(kernel),
      root_(std::make_shared<MadeUpDirectory>("/")) {
  std::shared_ptr<HostFiles>& host = kernel.platform.host_files;
  if (host == nullptr) host = std::make_shared<HostFiles>();
  // These are made before the host's root shows through, so that they hide the host's own.
  add_devices(*root_);
  add_proc_and_sys(*root_, kernel);
  root_->directory("run");
  root_->behind = host->at("/");
  add_etc(*root_, kernel);
  for (const auto& [path, file] : mounts.devices) {
    root_->add(path.substr(1), stand_in_for(file, path));
  }

  detail::Drive& disk = kernel.node.sim.disks.of(kernel.node);
  DERAIL_ASSERT(disk.options.capacity.has_value());  // prepare_disk has set it.
  volumes_.push_back(std::make_unique<Volume>(kernel, disk, Mount::data, "/data"));
  for (const auto& [mount, path] : {std::pair(Mount::tmp, "/tmp"), {Mount::shm, "/dev/shm"}}) {
    detail::Drive& drive = *memory_drives_.emplace_back(disk.make_memory_disk("memory"));
    drive.options.capacity = capacity_of_tmp;
    Volume& volume = *volumes_.emplace_back(std::make_unique<Volume>(kernel, drive, mount, path));
    drive.tree.root()->attributes.mode = S_ISVTX | ACCESSPERMS;
    volume.mark_modified(*drive.tree.root());
  }
  for (const auto& volume : volumes_) root_->add(volume->path.substr(1), volume->root());
  for (const std::string& folder : mounts.visible_folders) keep_visible(folder);
}

FileSystem::~FileSystem() { data().collect_all_stores(); }

// The folder shows both at the path that was given and at the one with no links.
void FileSystem::keep_visible(const std::string& host_folder) {
  std::error_code error;
  const std::string real = std::filesystem::canonical(host_folder, error);
  if (error) return;
  for (const std::string& path : {real, host_folder}) {
    const auto is_below = [&](const std::string& top) {
      return (path + '/').starts_with(top + '/');
    };
    MadeUpDirectory* hider = is_below("/run") ? &root_->directory("run") : nullptr;
    for (const auto& volume : volumes_) {
      if (is_below(volume->path)) hider = volume->behind.get();
    }
    if (hider == nullptr) continue;
    const std::string below = path.substr(std::min(path.size(), hider->path().size() + 1));
    hider->directory(below).behind = kernel_.platform.host_files->at(real);
  }
}

OpenFilePtr FileSystem::home() {
  return std::make_shared<OpenVnode>(kernel_, data().root(), O_PATH);
}

void FileSystem::expect_stores(const Memory& memory, Pointer begin, Pointer end) {
  if (std::ranges::none_of(volumes_, &Volume::has_protected_maps)) return;
  for (const Mapping& mapping : memory.map()) {
    if (!mapping.is_shared() || mapping.end <= begin || end <= mapping.begin) continue;
    for (const auto& volume : volumes_) {
      const detail::InodePtr file = volume->file_behind(mapping);
      if (file != nullptr) volume->mirror_of(*file)->expect_stores();
    }
  }
}

void FileSystem::ended(Process& process) { semaphores->undo_for(process.pid); }

VnodePtr FileSystem::start_of(const Thread* thread, int directory) {
  if (thread == nullptr) return data().root();
  return vnode_of(directory == AT_FDCWD ? thread->process.directory : thread->file(directory));
}

VnodePtr FileSystem::parent(const Vnode& directory) {
  const auto* const stored = dynamic_cast<const StoredVnode*>(&directory);
  if (stored != nullptr && !stored->is_root()) {
    const detail::InodePtr above = stored->inode->parent.lock();
    return above != nullptr ? stored->volume.vnode(above) : nullptr;
  }
  return find(nullptr, AT_FDCWD, parent_of(directory.path()), 0).value_or(nullptr);
}

tl::expected<Location, int> FileSystem::locate(const Thread* thread, int directory,
                                               std::string_view path, LastLink last) {
  constexpr int most_links = 40;
  if (path.empty()) return tl::unexpected(ENOENT);
  VnodePtr at = path.starts_with('/') ? root_ : start_of(thread, directory);
  std::string expanded;
  for (int links = 0;;) {
    path.remove_prefix(std::min(path.size(), path.find_first_not_of('/')));
    if (path.empty()) return Location{.node = at, .ends_with_slash = true};
    const std::string_view name = path.substr(0, path.find('/'));
    path.remove_prefix(name.size());
    const bool is_last = path.find_first_not_of('/') == std::string_view::npos;

    if (!S_ISDIR(at->type)) return tl::unexpected(ENOTDIR);
    if (at->permits(X_OK) != 0) return tl::unexpected(EACCES);
    if (name.size() > NAME_MAX) return tl::unexpected(ENAMETOOLONG);
    VnodePtr next = name == "." ? at : name == ".." ? parent(*at) : at->child(name);

    const bool follows = !is_last || last == LastLink::followed ||
                         (last == LastLink::followed_before_slash && !path.empty());
    if (next != nullptr && S_ISLNK(next->type) && follows) {
      if (++links > most_links) return tl::unexpected(ELOOP);
      if (VnodePtr referent = next->referent()) {
        next = std::move(referent);
      } else {
        const std::string target = next->target(thread);
        if (target.empty()) return tl::unexpected(ENOENT);
        if (target.starts_with('/')) at = root_;
        expanded = target + std::string(path);
        path = expanded;
        continue;
      }
    }
    if (is_last) return Location{std::move(at), std::string(name), std::move(next), !path.empty()};
    if (next == nullptr) return tl::unexpected(ENOENT);
    at = std::move(next);
  }
}

tl::expected<VnodePtr, int> FileSystem::find(const Thread* thread, int directory,
                                             std::string_view path, int flags) {
  if (path.empty() && (flags & AT_EMPTY_PATH) != 0) return start_of(thread, directory);
  const bool follows = (flags & AT_SYMLINK_NOFOLLOW) == 0;
  auto found = locate(thread, directory, path,
                      follows ? LastLink::followed : LastLink::followed_before_slash);
  if (!found) return tl::unexpected(found.error());
  if (found->node == nullptr) return tl::unexpected(ENOENT);
  if (found->ends_with_slash && !S_ISDIR(found->node->type)) return tl::unexpected(ENOTDIR);
  return std::move(found->node);
}

tl::expected<Executable, int> FileSystem::find_executable(Process* process, int directory,
                                                          const std::string& path, int flags) {
  const Thread* const thread = process != nullptr ? process->threads.front() : nullptr;
  const auto found = find(thread, directory, path, flags);
  if (!found) return tl::unexpected(found.error());
  Vnode& node = **found;
  if (S_ISLNK(node.type)) return tl::unexpected(ELOOP);
  RealFile file = S_ISREG(node.type) && node.permits(X_OK) == 0 ? node.real_file(false) : nullptr;
  if (file == nullptr) return tl::unexpected(EACCES);
  return Executable{node.path(), std::move(file)};
}

Result FileSystem::bind_socket(Thread& thread, const std::string& path, const OpenFilePtr& socket) {
  const auto made = create_at(thread, AT_FDCWD, path, {detail::InodeType::socket, ACCESSPERMS});
  if (!made) return made.error() == EEXIST ? -EADDRINUSE : -made.error();
  (*made)->volume.sockets[(*made)->inode->attributes.number] = socket;
  return 0;
}

tl::expected<OpenFilePtr, int> FileSystem::find_socket(Thread& thread, const std::string& path) {
  const auto found = find(&thread, AT_FDCWD, path, 0);
  if (!found) return tl::unexpected(found.error());
  const auto* const name = dynamic_cast<const StoredVnode*>(found->get());
  if (name == nullptr || !S_ISSOCK(name->type)) return tl::unexpected(ECONNREFUSED);
  if (name->permits(W_OK) != 0) return tl::unexpected(EACCES);
  OpenFilePtr socket = name->volume.sockets[name->inode->attributes.number].lock();
  if (socket == nullptr) return tl::unexpected(ECONNREFUSED);
  return socket;
}

}  // namespace derail::kernel

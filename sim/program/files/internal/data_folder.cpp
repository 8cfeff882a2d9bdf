#include <derail/descriptor.hpp>
#include <derail/sim/engine/input_error.hpp>
#include <derail/sim/program/files/internal/data_folder.hpp>
#include <derail/sim/program/files/internal/volume.hpp>
#include <derail/sim/world/internal/simulation.hpp>

#include <fmt/format.h>

#include <filesystem>
#include <set>

namespace derail::kernel {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void refuse_copy(const fs::path& path, std::string_view cause) {
  throw InputError(fmt::format("cannot copy {} into /data: {}", path.string(), cause));
}

void make_old(detail::Inode& inode) {
  detail::Attributes& times = inode.attributes;
  times.accessed = times.modified = times.changed =
      ClockReading(std::chrono::seconds(time_of_old_files.tv_sec));
}

void claim(detail::Drive& drive, const fs::path& path, std::uint64_t bytes) {
  const std::uint64_t capacity = *drive.options.capacity;
  if (drive.tree.claim_room(bytes, capacity) < bytes) {
    refuse_copy(path, "the disk holds only " + detail::bytes_text(capacity));
  }
}

// Stretches of zeros become holes, as servers leave long ones in the logs that they preallocate.
void copy_bytes(detail::Drive& drive, const fs::path& path, detail::SparseBytes& data) {
  const detail::Descriptor file(open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  if (file.get() < 0) refuse_copy(path, std::generic_category().message(errno));
  static const std::string zeros(std::size_t{16} << 10, '\0');
  std::string buffer = zeros;
  while (const ssize_t got = read(file.get(), buffer.data(), buffer.size())) {
    if (got < 0) refuse_copy(path, std::generic_category().message(errno));
    const std::string_view bytes(buffer.data(), got);
    if (zeros.starts_with(bytes)) {
      data.resize(data.size() + bytes.size());
    } else {
      claim(drive, path, bytes.size());
      data.write(data.size(), bytes);
    }
  }
}

// Modes are the same for every checkout of the folder, except that what others cannot read stays
// so. Servers insist on that for their keys and directories.
mode_t mode_for(const fs::file_status& status) {
  const auto has = [&](fs::perms rights) { return (status.permissions() & rights) != fs::perms{}; };
  const mode_t mode = fs::is_directory(status) || has(fs::perms::owner_exec) ? 0755 : 0644;
  if (fs::is_symlink(status)) return ACCESSPERMS;
  if (has(fs::perms::others_read)) return mode;
  return mode & (has(fs::perms::group_read) ? S_IRWXU | S_IRWXG : S_IRWXU);
}

void copy_folder(detail::Drive& drive, const fs::path& folder, const detail::InodePtr& into) {
  for (const fs::path& path : std::set<fs::path>(fs::directory_iterator(folder), {})) {
    const fs::file_status status = fs::symlink_status(path);
    if (fs::is_other(status)) refuse_copy(path, "it is no file, folder or symbolic link");
    const std::string name = path.filename(), on_disk = path_in(into->path, name);
    if (on_disk.size() > longest_path) refuse_copy(path, "its path is too long");
    claim(drive, path, detail::bytes_of_inode);
    const detail::InodePtr inode =
        drive.tree.make(fs::is_directory(status) ? detail::InodeType::directory
                        : fs::is_symlink(status) ? detail::InodeType::symbolic_link
                                                 : detail::InodeType::file);
    inode->attributes.mode = mode_for(status);
    make_old(*inode);
    if (!drive.tree.link({into, name}, inode, on_disk))
      refuse_copy(path, "the disk has it already");
    if (fs::is_directory(status)) copy_folder(drive, path, inode);
    if (fs::is_symlink(status)) inode->data = detail::SparseBytes(fs::read_symlink(path).string());
    if (fs::is_regular_file(status)) copy_bytes(drive, path, inode->data);
  }
}

}  // namespace

void prepare_disk(detail::Process& node, const std::string& host_folder) {
  detail::Drive& drive = node.sim.disks.of(node);
  drive.serve_program();
  if (!drive.options.capacity) drive.options.capacity = capacity_of_data;
  make_old(*drive.tree.root());
  if (host_folder.empty()) return;
  try {
    copy_folder(drive, host_folder, drive.tree.root());
  } catch (const fs::filesystem_error& error) {
    refuse_copy(error.path1().empty() ? fs::path(host_folder) : error.path1(),
                error.code().message());
  }
  drive.tree.sync_all_names();
}

}  // namespace derail::kernel

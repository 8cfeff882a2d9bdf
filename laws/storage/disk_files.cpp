#include <derail/laws/storage/disk_files.hpp>

#include <utility>

namespace derail::laws {
namespace {

DiskResult<void> forgiving(std::errc harmless, DiskResult<void> result) {
  return !result && result.error() == harmless ? DiskResult<void>() : result;
}

}  // namespace

using broker::FileResult;

DiskFiles::DiskFiles(Disk disk, std::string directory)
    : disk_(disk), directory_(std::move(directory)), directory_saved_(directory_.empty()) {}

// One that exists is synced too: whoever made it may have crashed before doing so.
DiskResult<void> DiskFiles::make_directory() {
  if (directory_saved_) return {};
  return forgiving(std::errc::file_exists, disk_.create_directory(directory_))
      .and_then([&] { return disk_.sync_directory(path_of("..")); })
      .map([&] { directory_saved_ = true; });
}

std::string DiskFiles::path_of(std::string_view name) const {
  return (directory_.empty() ? "" : directory_ + '/').append(name);
}

DiskResult<File> DiskFiles::file(std::string_view name) {
  if (const auto known = open_.find(name); known != open_.end()) return known->second;
  auto opened = disk_.open(path_of(name));
  if (opened) open_.emplace(name, *opened);
  return opened;
}

FileResult<std::vector<broker::FileInfo>> DiskFiles::list() {
  auto entries = make_directory().and_then([&] { return disk_.list(directory_); });
  if (!entries) return fail(entries.error());
  std::vector<broker::FileInfo> files;
  for (DirectoryEntry& entry : *entries) {
    if (!entry.is_directory) files.push_back({std::move(entry.name), entry.size});
  }
  return files;
}

FileResult<std::string> DiskFiles::read(std::string_view name, std::uint64_t offset,
                                        std::size_t size) {
  return file(name).and_then([&](const File& opened) { return opened.read(offset, size); });
}

FileResult<void> DiskFiles::create(std::string_view name) {
  return make_directory()
      .and_then([&] { return disk_.create(path_of(name)); })
      .map([&](const File& made) { open_.insert_or_assign(std::string(name), made); });
}

FileResult<void> DiskFiles::append(std::string_view name, std::string_view bytes) {
  return file(name).and_then([&](const File& opened) { return opened.append(bytes); });
}

FileResult<void> DiskFiles::rewrite(std::string_view name, std::uint64_t offset,
                                    std::string_view bytes) {
  return file(name).and_then([&](const File& opened) { return opened.write(offset, bytes); });
}

FileResult<void> DiskFiles::truncate(std::string_view name, std::uint64_t size) {
  return file(name).and_then([&](const File& opened) { return opened.truncate(size); });
}

FileResult<void> DiskFiles::remove(std::string_view name) {
  if (const auto known = open_.find(name); known != open_.end()) open_.erase(known);
  return forgiving(std::errc::no_such_file_or_directory, disk_.remove(path_of(name)));
}

FileResult<void> DiskFiles::sync(std::string_view name) { return file(name).and_then(&File::sync); }

FileResult<void> DiskFiles::sync_directory() {
  return make_directory().and_then([&] { return disk_.sync_directory(directory_); });
}

}  // namespace derail::laws

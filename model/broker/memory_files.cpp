#include <derail/model/broker/memory_files.hpp>

#include <algorithm>

namespace derail::broker {

FileResult<std::string*> MemoryFiles::find(std::string_view name) {
  // A journal mostly uses its newest file.
  if (!contents_.empty() && contents_.rbegin()->first == name) return &contents_.rbegin()->second;
  const auto found = contents_.find(name);
  if (found != contents_.end()) return &found->second;
  return fail(std::make_error_code(std::errc::no_such_file_or_directory));
}

FileResult<std::vector<FileInfo>> MemoryFiles::list() {
  std::vector<FileInfo> files;
  files.reserve(contents_.size());
  for (const auto& [name, bytes] : contents_) files.push_back({name, bytes.size()});
  return files;
}

FileResult<std::string> MemoryFiles::read(std::string_view name, std::uint64_t offset,
                                          std::size_t size) {
  return find(name).map([&](const std::string* file) {
    return file->substr(std::min<std::uint64_t>(offset, file->size()), size);
  });
}

FileResult<void> MemoryFiles::create(std::string_view name) {
  if (contents_.try_emplace(std::string(name)).second) return {};
  return fail(std::make_error_code(std::errc::file_exists));
}

FileResult<void> MemoryFiles::append(std::string_view name, std::string_view bytes) {
  return find(name).map([&](std::string* file) { file->append(bytes); });
}

FileResult<void> MemoryFiles::truncate(std::string_view name, std::uint64_t size) {
  return find(name).map([&](std::string* file) { file->resize(size); });
}

FileResult<void> MemoryFiles::remove(std::string_view name) {
  if (const auto found = contents_.find(name); found != contents_.end()) contents_.erase(found);
  return {};
}

}  // namespace derail::broker

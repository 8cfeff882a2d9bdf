#include <derail/assert.hpp>
#include <derail/sim/isolation/internal/system.hpp>
#include <derail/sim/program/files/internal/mirror.hpp>

#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/sysmacros.h>

#include <algorithm>

namespace derail::kernel {
namespace {

const std::string mapping_failure = "cannot give a program a file to map";

// Gives the runs of pages in which a stretch of the mirror differs from the file.
std::vector<std::string_view> changed_pages(std::string_view now, std::string_view before) {
  std::vector<std::string_view> runs;
  for (std::size_t at = 0; at < now.size(); at += page_size) {
    const std::string_view page = now.substr(at, page_size);
    if (page == before.substr(at, page_size)) continue;
    if (!runs.empty() && runs.back().end() == page.begin()) {
      runs.back() = {runs.back().begin(), page.end()};
    } else {
      runs.push_back(page);
    }
  }
  return runs;
}

}  // namespace

MemoryFile::MemoryFile(const std::string& name, std::uint64_t size) {
  constexpr std::size_t longest_name = 249;
  writable_ = std::make_shared<const detail::Descriptor>(detail::owned(
      memfd_create(name.substr(0, longest_name).c_str(), MFD_CLOEXEC), mapping_failure));
  struct stat about = {};
  detail::checked(fstat(descriptor(), &about), mapping_failure);
  id_ = {std::uint64_t{major(about.st_dev)} << 32 | minor(about.st_dev), about.st_ino};
  resize(size);
}

RealFile MemoryFile::opened(bool writable) {
  if (writable) return writable_;
  if (read_only_ == nullptr) {
    const std::string path = fmt::format("/proc/self/fd/{}", descriptor());
    read_only_ = std::make_shared<const detail::Descriptor>(
        detail::owned(open(path.c_str(), O_RDONLY | O_CLOEXEC), mapping_failure));
  }
  return read_only_;
}

std::uint64_t MemoryFile::filled() const {
  struct stat about = {};
  detail::checked(fstat(descriptor(), &about), mapping_failure);
  return about.st_blocks * S_BLKSIZE;
}

void MemoryFile::resize(std::uint64_t size) const {
  detail::checked(ftruncate(descriptor(), static_cast<off_t>(size)), mapping_failure);
}

Mirror::Mirror(const std::string& path, const detail::InodePtr& file)
    : original_(file), copy_(path, file->data.size()) {
  fill();
}

RealFile Mirror::real_file(bool for_stores) {
  was_opened_for_stores_ = was_opened_for_stores_ || for_stores;
  return copy_.opened(for_stores);
}

void Mirror::write(std::uint64_t offset, std::string_view bytes) const {
  for (std::size_t done = 0; done < bytes.size();) {
    done += detail::checked(pwrite(copy_.descriptor(), &bytes[done], bytes.size() - done,
                                   static_cast<off_t>(offset + done)),
                            mapping_failure);
  }
}

void Mirror::fill() const {
  const detail::SparseBytes& data = original()->data;
  data.each_extent(0, data.size(),
                   [&](std::size_t offset, std::string_view bytes) { write(offset, bytes); });
}

// Cutting the copy to nothing would also take away the private pages of its maps. A hole does not.
void Mirror::refresh() const {
  const auto size = static_cast<off_t>(original()->data.size());
  resize(size);
  if (size == 0) return;
  detail::checked(
      fallocate(copy_.descriptor(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, size),
      mapping_failure);
  fill();
}

void Mirror::collect_stores(detail::Drive& drive, detail::ByteRange range) const {
  const detail::InodePtr file = original();
  if (!takes_stores_ || file == nullptr) return;
  constexpr std::uint64_t stride = 64 * page_size;
  const std::uint64_t last = std::min<std::uint64_t>(range.to, file->data.size());
  const std::uint64_t end =
      std::min<std::uint64_t>((last + page_size - 1) / page_size * page_size, file->data.size());
  std::string bytes;
  for (std::uint64_t at = range.from / page_size * page_size; at < end; at += stride) {
    // Which pages the real kernel has filled is its own affair, so the strides must not follow it.
    const off_t filled = lseek(copy_.descriptor(), static_cast<off_t>(at), SEEK_DATA);
    if (filled < 0 || static_cast<std::uint64_t>(filled) >= end) break;
    at += (filled - at) / stride * stride;
    bytes.resize(std::min(stride, end - at));
    const ssize_t got =
        pread(copy_.descriptor(), bytes.data(), bytes.size(), static_cast<off_t>(at));
    DERAIL_ASSERT(got == std::ssize(bytes));
    for (const std::string_view run : changed_pages(bytes, file->data.slice(at, bytes.size()))) {
      drive.tree.write(*file, at + (run.data() - bytes.data()), run);
      drive.tree.forget_claims();
    }
  }
  if (drive.is_scratch()) file->sync(drive.options.sector_size);
}

}  // namespace derail::kernel

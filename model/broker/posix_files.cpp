#include <derail/descriptor.hpp>
#include <derail/model/broker/posix_files.hpp>

#include <dirent.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <utility>

namespace derail::broker {
namespace {

using derail::detail::Descriptor;

constexpr const char* lock_name = ".lock";

auto last_error() { return fail(std::error_code(errno, std::generic_category())); }

/// Makes a system call, again if a signal interrupts it.
template <class Call>
auto attempt(Call call) -> FileResult<decltype(call())> {
  for (;;) {
    if (const auto result = call(); result >= 0) return result;
    if (errno != EINTR) return last_error();
  }
}

template <class Call>
FileResult<void> perform(Call call) {
  return attempt(call).map([](int) {});
}

FileResult<Descriptor> open_at(int directory, const std::string& path, int flags) {
  return attempt([&] { return ::openat(directory, path.c_str(), flags | O_CLOEXEC, 0666); })
      .map([](int number) { return Descriptor(number); });
}

FileResult<void> lock_exclusively(const Descriptor& file) {
  if (::flock(file.get(), LOCK_EX | LOCK_NB) == 0) return {};
  if (errno == EWOULDBLOCK) errno = EBUSY;
  return last_error();
}

/// Makes the directory's own entry durable, since whoever made it may not have synced it.
FileResult<void> sync_own_entry(const Descriptor& directory) {
  const auto synced =
      open_at(directory.get(), "..", O_RDONLY | O_DIRECTORY).and_then([](const Descriptor& parent) {
        return perform([&] { return ::fsync(parent.get()); });
      });
  if (synced) return {};
  // A parent that we may not read, or a read-only one that the directory is mounted on, cannot be
  // synced by itself. Syncing the whole file system is slower, but needs no right to it.
  const int cause = synced.error().value();
  if (cause != EACCES && cause != EINVAL && cause != EROFS) return synced;
  return perform([&] { return ::syncfs(directory.get()); });
}

class PosixFiles final : public Files {
 public:
  PosixFiles(Descriptor directory, Descriptor lock)
      : directory_(std::move(directory)), lock_(std::move(lock)) {}

  FileResult<std::vector<FileInfo>> list() override {
    auto own = open_at(directory_.get(), ".", O_RDONLY | O_DIRECTORY);
    if (!own) return fail(own.error());
    const std::unique_ptr<DIR, int (*)(DIR*)> entries(::fdopendir(own->get()), ::closedir);
    if (!entries) return last_error();
    own->release();

    std::vector<FileInfo> files;
    for (errno = 0; const dirent* const entry = ::readdir(entries.get()); errno = 0) {
      if (std::string_view(entry->d_name) == lock_name) continue;
      struct stat status{};
      if (::fstatat(directory_.get(), entry->d_name, &status, 0) == 0) {
        if (!S_ISREG(status.st_mode)) continue;
        files.push_back({entry->d_name, static_cast<std::uint64_t>(status.st_size)});
      } else if (::fstatat(directory_.get(), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0) {
        // A broken link is listed as a file that cannot be read. A journal ignores a name that is
        // not its own, but must not take a segment that is out of reach for one that never was.
        if (!S_ISLNK(status.st_mode)) return fail(std::make_error_code(std::errc::io_error));
        files.push_back({entry->d_name, 0});
      } else if (errno != ENOENT) {
        return last_error();
      }
    }
    if (errno != 0) return last_error();
    return files;
  }

  FileResult<std::string> read(std::string_view name, std::uint64_t offset,
                               std::size_t size) override {
    const auto file = use(reading_, name, O_RDONLY);
    if (!file) return fail(file.error());
    std::string bytes(size, '\0');
    std::size_t filled = 0;
    while (filled < size) {
      const auto got = attempt([&] {
        return ::pread(*file, &bytes[filled], size - filled, static_cast<off_t>(offset + filled));
      });
      if (!got) return fail(got.error());
      if (*got == 0) break;
      filled += static_cast<std::size_t>(*got);
    }
    bytes.resize(filled);
    return bytes;
  }

  FileResult<void> create(std::string_view name) override {
    forget(name);
    return for_writing(name, O_CREAT | O_EXCL).map([](int) {});
  }

  FileResult<void> append(std::string_view name, std::string_view bytes) override {
    const auto file = for_writing(name);
    if (!file) return fail(file.error());
    while (!bytes.empty()) {
      const auto written = attempt([&] { return ::write(*file, bytes.data(), bytes.size()); });
      if (!written) return fail(written.error());
      bytes.remove_prefix(static_cast<std::size_t>(*written));
    }
    return {};
  }

  // It has a descriptor of its own, since Linux ignores the offset on one that appends.
  FileResult<void> rewrite(std::string_view name, std::uint64_t offset,
                           std::string_view bytes) override {
    // The descriptor that will sync is opened first, so that it hears of any failed write-back.
    const auto file = for_writing(name).and_then(
        [&](int) { return open_at(directory_.get(), std::string(name), O_WRONLY); });
    if (!file) return fail(file.error());
    for (std::size_t done = 0; done < bytes.size();) {
      const auto written = attempt([&] {
        return ::pwrite(file->get(), &bytes[done], bytes.size() - done,
                        static_cast<off_t>(offset + done));
      });
      if (!written) return fail(written.error());
      done += static_cast<std::size_t>(*written);
    }
    return {};
  }

  FileResult<void> truncate(std::string_view name, std::uint64_t size) override {
    return for_writing(name).and_then([&](int file) {
      return perform([&] { return ::ftruncate(file, static_cast<off_t>(size)); });
    });
  }

  FileResult<void> remove(std::string_view name) override {
    forget(name);
    const std::string path(name);
    if (::unlinkat(directory_.get(), path.c_str(), 0) != 0 && errno != ENOENT) return last_error();
    return {};
  }

  FileResult<void> sync(std::string_view name) override {
    return for_writing(name).and_then(
        [](int file) { return perform([&] { return ::fdatasync(file); }); });
  }

  FileResult<void> sync_directory() override {
    return perform([&] { return ::fsync(directory_.get()); });
  }

 private:
  struct OpenFile {
    std::string name;
    Descriptor descriptor;
  };

  FileResult<int> use(OpenFile& slot, std::string_view name, int flags) {
    if (slot.descriptor.get() < 0 || slot.name != name) {
      auto opened = open_at(directory_.get(), std::string(name), flags);
      if (!opened) return fail(opened.error());
      slot = {std::string(name), std::move(*opened)};
    }
    return slot.descriptor.get();
  }

  FileResult<int> for_writing(std::string_view name, int flags = 0) {
    return use(writing_, name, O_WRONLY | O_APPEND | flags);
  }

  void forget(std::string_view name) {
    for (OpenFile* slot : {&reading_, &writing_}) {
      if (slot->name == name) *slot = {};
    }
  }

  Descriptor directory_;
  Descriptor lock_;
  // A journal writes one file at a time and reads in order, so two stay open.
  OpenFile reading_;
  OpenFile writing_;
};

}  // namespace

FileResult<std::unique_ptr<Files>> open_posix_files(const std::string& directory) {
  if (::mkdir(directory.c_str(), 0777) != 0 && errno != EEXIST) return last_error();
  auto own = open_at(AT_FDCWD, directory, O_RDONLY | O_DIRECTORY);
  if (!own) return fail(own.error());
  // NFS shows other machines only a lock on a file that is open for writing. The lock on the
  // directory still guards this machine if someone removes that file.
  if (const auto locked = lock_exclusively(*own); !locked) return fail(locked.error());
  auto lock = open_at(own->get(), lock_name, O_RDWR | O_CREAT);
  if (!lock) return fail(lock.error());
  const auto ready = lock_exclusively(*lock).and_then([&] { return sync_own_entry(*own); });
  if (!ready) return fail(ready.error());
  return std::make_unique<PosixFiles>(std::move(*own), std::move(*lock));
}

}  // namespace derail::broker

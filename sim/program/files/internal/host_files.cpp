#include <derail/assert.hpp>
#include <derail/sim/isolation/internal/system.hpp>
#include <derail/sim/program/files/internal/host_files.hpp>
#include <derail/sim/program/files/internal/open_vnode.hpp>

#include <dirent.h>
#include <sys/resource.h>

#include <algorithm>
#include <map>

namespace derail::kernel {
namespace {

bool is_shown(mode_t mode) { return S_ISREG(mode) || S_ISDIR(mode) || S_ISLNK(mode); }

struct stat real_status(const std::string& path) {
  struct stat real = {};
  lstat(path.c_str(), &real);
  return real;
}

class OpenHostFile final : public OpenRegular {
 public:
  using OpenRegular::OpenRegular;

  Result read(Thread& /*thread*/, const Buffers& into,
              std::optional<std::uint64_t> offset) override {
    const RealFile real = node->real_file(false);
    if (real == nullptr) return -EIO;
    const auto size = static_cast<std::uint64_t>(status().st_size);
    std::string bytes;
    return read_pieces(into, offset, [&](std::uint64_t from, std::size_t most) {
      bytes.resize(std::min(most, size - std::min(size, from)));
      if (bytes.empty()) return std::string_view();
      const ssize_t got = pread(real->get(), bytes.data(), bytes.size(), static_cast<off_t>(from));
      if (got < 0) throw CallError{EIO};
      return std::string_view(bytes.data(), got);
    });
  }
};

class HostVnode final : public Vnode {
 public:
  HostVnode(HostFiles& files, std::string path, const struct stat& real)
      : Vnode(real.st_mode & S_IFMT), files_(files), path_(std::move(path)) {
    const bool is_plain = S_ISREG(type) && (real.st_mode & (S_IXUSR | S_IXGRP | S_IXOTH)) == 0;
    const mode_t rights = S_ISLNK(type) ? 0777 : is_plain ? 0644 : 0755;
    status_ = fixed_status(Mount::host, path_, type | rights, real.st_size);
    // Python would compile each module afresh, if its source had another time than its cache says.
    if (path_.ends_with(".py")) status_.st_mtim = real.st_mtim;
    if (!S_ISLNK(type)) return;
    target_.resize(PATH_MAX);
    target_.resize(std::max<ssize_t>(0, readlink(path_.c_str(), target_.data(), target_.size())));
    target_.shrink_to_fit();
  }

  [[nodiscard]] std::string path() const override { return path_; }
  [[nodiscard]] struct stat status() const override { return status_; }
  [[nodiscard]] std::string target(const Thread* /*reader*/) const override { return target_; }

  Result open(Thread& thread, int flags) override {
    if (!S_ISREG(type)) return Vnode::open(thread, flags);
    return real_file(false) == nullptr ? -EACCES : open_as<OpenHostFile>(thread, *this, flags);
  }

  VnodePtr child(std::string_view name) override {
    DERAIL_SLOW_ASSERT(name != ".." && name.find('/') == std::string_view::npos);
    if (const auto known = children_.find(name); known != children_.end()) return known->second;
    std::string path = path_in(path_, name);
    const struct stat real = real_status(path);
    VnodePtr found;
    if (is_shown(real.st_mode)) {
      found = std::make_shared<HostVnode>(files_, path, real);
    }
    if (children_.size() < most_names_remembered) {
      children_.emplace(name, found);
      files_.seen.emplace_back(std::move(path), real);
    }
    return found;
  }

  std::vector<Listed> list() override {
    if (listing_) return *listing_;
    listing_.emplace();
    files_.seen.emplace_back(path_, real_status(path_), true);
    DIR* const directory = opendir(path_.c_str());
    if (directory == nullptr) return {};
    while (const dirent* const entry = readdir(directory)) {
      const std::string_view name = entry->d_name;
      if (name == "." || name == "..") continue;
      const VnodePtr asked = entry->d_type == DT_UNKNOWN ? child(name) : nullptr;
      const mode_t kind = asked != nullptr ? asked->type : DTTOIF(entry->d_type);
      if (!is_shown(kind)) continue;
      const ino_t inode = fixed_status(Mount::host, path_in(path_, name), kind).st_ino;
      listing_->push_back({std::string(name), inode, kind});
    }
    closedir(directory);
    std::ranges::sort(*listing_, {}, &Listed::name);
    return *listing_;
  }

  RealFile real_file(bool for_stores) override {
    DERAIL_ASSERT(!for_stores);
    if (RealFile known = real_.lock()) return known;
    if (!S_ISREG(type)) return nullptr;
    const int opened =
        ::open(path_.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (opened < 0 && errno != EMFILE && errno != ENFILE) return nullptr;
    auto real = std::make_shared<const detail::Descriptor>(
        detail::owned(opened, "cannot open a file for a program"));
    real_ = real;
    files_.keep_open(real);
    return real;
  }

 private:
  static constexpr std::size_t most_names_remembered = 65536;

  HostFiles& files_;
  std::string path_, target_;
  struct stat status_ = {};
  std::map<std::string, VnodePtr, std::less<>> children_;  ///< A name that is missing has null.
  std::optional<std::vector<Listed>> listing_;
  std::weak_ptr<const detail::Descriptor> real_;
};

}  // namespace

SeenFile::SeenFile(std::string its_path, const struct stat& status, bool was_listed)
    : path(std::move(its_path)), is_listed(was_listed), version(status.st_ino) {
  if (S_ISDIR(status.st_mode) && !is_listed) return;
  for (const std::int64_t fact : {status.st_size, status.st_ctim.tv_sec, status.st_ctim.tv_nsec}) {
    version = combine(version, fact);
  }
}

bool SeenFile::is_unchanged() const {
  return SeenFile({}, real_status(path), is_listed).version == version;
}

HostFiles::HostFiles() : root_(std::make_shared<HostVnode>(*this, "/", plain_status(S_IFDIR))) {
  // Each of its own files that a guest maps takes one of derail's descriptors.
  rlimit descriptors{};
  getrlimit(RLIMIT_NOFILE, &descriptors);
  descriptors.rlim_cur = descriptors.rlim_max;
  setrlimit(RLIMIT_NOFILE, &descriptors);
}

VnodePtr HostFiles::at(std::string_view path) const {
  if (path == "/") return root_;
  const VnodePtr directory = at(parent_of(path));
  if (directory == nullptr || !S_ISDIR(directory->type)) return nullptr;
  return directory->child(last_name_of(path));
}

}  // namespace derail::kernel

#include <derail/sim/program/files/internal/file_system.hpp>
#include <derail/sim/program/files/internal/open_vnode.hpp>

#include <dirent.h>
#include <sys/file.h>
#include <sys/ioctl.h>

#include <algorithm>
#include <climits>
#include <cstring>

namespace derail::kernel {
namespace {

// The C library defines O_LARGEFILE as 0 on this processor, but Linux reports the bit.
constexpr int large_file_flag = 0100000;

int lasting_flags(int flags) {
  if ((flags & O_PATH) != 0) return flags & (O_PATH | O_DIRECTORY | O_NOFOLLOW);
  return (flags & ~(O_CREAT | O_EXCL | O_NOCTTY | O_TRUNC)) | large_file_flag;
}

class StandIn final : public Vnode {
 public:
  StandIn(OpenFilePtr file, std::string path)
      : Vnode(file->status().st_mode & S_IFMT), file_(std::move(file)), path_(std::move(path)) {}

  [[nodiscard]] std::string path() const override { return path_; }
  [[nodiscard]] struct stat status() const override { return file_->status(); }
  [[nodiscard]] Result permits(int rights) const override {
    return (rights & X_OK) != 0 ? -EACCES : 0;
  }
  Result open(Thread& thread, int flags) override { return thread.add_file(file_, flags); }

 private:
  OpenFilePtr file_;
  std::string path_;
};

}  // namespace

VnodePtr stand_in_for(OpenFilePtr file, std::string path) {
  return std::make_shared<StandIn>(std::move(file), std::move(path));
}

VnodePtr vnode_of(const OpenFilePtr& file) {
  const auto* const opened = dynamic_cast<const OpenVnode*>(file.get());
  return opened != nullptr ? opened->node : stand_in_for(file, file->name());
}

OpenVnode::OpenVnode(Kernel& kernel, VnodePtr opened, int open_flags)
    : OpenFile(lasting_flags(open_flags)), node(std::move(opened)), locks_(kernel.files->locks) {}

OpenVnode::~OpenVnode() { locks_->release(this); }

std::string OpenVnode::name() const {
  return node->path() + (status().st_nlink == 0 ? " (deleted)" : "");
}

void OpenVnode::closed_by(Process& process) {
  if (!locks_->empty() && (flags & O_PATH) == 0) locks_->release(&process, node->id());
}

Result OpenVnode::flock(Thread& thread, int operation) {
  const int kind = operation & ~LOCK_NB;
  if (kind != LOCK_SH && kind != LOCK_EX && kind != LOCK_UN) return -EINVAL;
  const FileLock lock{
      .file = node->id(), .is_flock = true, .owner = this, .is_exclusive = kind == LOCK_EX};
  // As on Linux, a conversion gives up the old lock first.
  locks_->unlock(lock);
  return kind == LOCK_UN ? 0 : locks_->lock(thread, lock, (operation & LOCK_NB) == 0);
}

FileLock OpenVnode::requested_lock(const struct flock& request) const {
  if (request.l_type != F_RDLCK && request.l_type != F_WRLCK && request.l_type != F_UNLCK) {
    throw CallError{EINVAL};
  }
  if (request.l_whence < SEEK_SET || request.l_whence > SEEK_END) throw CallError{EINVAL};
  const std::int64_t base = request.l_whence == SEEK_END   ? status().st_size
                            : request.l_whence == SEEK_CUR ? static_cast<std::int64_t>(position_)
                                                           : 0;
  std::int64_t start = 0, end = 0;
  if (__builtin_add_overflow(base, request.l_start, &start) ||
      __builtin_add_overflow(start, request.l_len - (request.l_len > 0 ? 1 : 0), &end)) {
    throw CallError{EOVERFLOW};
  }
  if (std::min(start, end) < 0) throw CallError{EINVAL};
  FileLock lock{.file = node->id(), .is_exclusive = request.l_type == F_WRLCK};
  lock.first = std::min(start, end);
  if (request.l_len != 0) lock.last = request.l_len > 0 ? end : start - 1;
  return lock;
}

Result OpenVnode::fcntl(Thread& thread, int command, std::uint64_t argument) {
  const bool is_of_opening =
      command == F_OFD_GETLK || command == F_OFD_SETLK || command == F_OFD_SETLKW;
  if (!is_of_opening && command != F_GETLK && command != F_SETLK && command != F_SETLKW) {
    return -EINVAL;
  }
  auto request = thread.memory().read<struct flock>({argument});
  if (is_of_opening && request.l_pid != 0) return -EINVAL;
  FileLock lock = requested_lock(request);
  lock.owner = is_of_opening ? static_cast<const void*>(this) : &thread.process;
  if (!is_of_opening) lock.pid = number_of(thread.process.pid);

  if (command == F_GETLK || command == F_OFD_GETLK) {
    if (request.l_type == F_UNLCK) return -EINVAL;
    request.l_type = F_UNLCK;
    if (const FileLock* const held = locks_->obstacle_to(lock)) {
      request.l_type = held->is_exclusive ? F_WRLCK : F_RDLCK;
      request.l_whence = SEEK_SET;
      request.l_start = held->first;
      request.l_len = held->last == FileLock::to_the_end ? 0 : held->last - held->first + 1;
      request.l_pid = held->pid;
    }
    thread.memory().write({argument}, request);
    return 0;
  }
  if (request.l_type == F_UNLCK) {
    locks_->unlock(lock);
    return 0;
  }
  if (!(lock.is_exclusive ? is_writable() : is_readable())) return -EBADF;
  return locks_->lock(thread, lock, command == F_SETLKW || command == F_OFD_SETLKW);
}

Result OpenDirectory::seek(std::int64_t offset, int whence) {
  if (whence == SEEK_CUR && offset == 0) return static_cast<Result>(position_);
  if (whence != SEEK_SET || offset < 0) return -EINVAL;
  position_ = offset;
  return offset;
}

Result OpenDirectory::read_entries(Thread& thread, Pointer into, std::size_t room,
                                   bool is_old_form) {
  if (position_ == 0 || entries_.empty()) {
    const struct stat own = status();
    if (own.st_nlink == 0) return -ENOENT;
    const VnodePtr parent = thread.kernel.files->parent(*node);
    entries_ = node->list();
    entries_.insert(entries_.begin(),
                    {{".", own.st_ino, S_IFDIR},
                     {"..", parent != nullptr ? parent->status().st_ino : own.st_ino, S_IFDIR}});
  }
  std::string bytes;
  std::uint64_t next = position_;
  for (; next < entries_.size(); ++next) {
    const auto& [name, inode, type] = entries_[next];
    constexpr std::size_t header = offsetof(dirent64, d_name);
    const std::size_t start = bytes.size(), length = (header + name.size() + 8) / 8 * 8;
    if (start + length > room) break;
    const dirent64 entry{inode,
                         static_cast<off64_t>(next + 1),
                         static_cast<std::uint16_t>(length),
                         static_cast<unsigned char>(IFTODT(type)),
                         {}};
    bytes.append(reinterpret_cast<const char*>(&entry), is_old_form ? header - 1 : header);
    bytes += name;
    bytes.resize(start + length);
    if (is_old_form) bytes.back() = static_cast<char>(entry.d_type);
  }
  if (bytes.empty()) return next < entries_.size() ? -EINVAL : 0;
  thread.memory().write_bytes(into, bytes);
  position_ = next;
  return std::ssize(bytes);
}

// Linux allows a file system to report no holes, and this one reports none.
Result OpenRegular::seek(std::int64_t offset, int whence) {
  std::int64_t base = 0;
  if (whence == SEEK_CUR) {
    base = static_cast<std::int64_t>(position_);
  } else if (whence == SEEK_END) {
    base = status().st_size;
  } else if (whence == SEEK_DATA || whence == SEEK_HOLE) {
    if (offset < 0 || offset >= status().st_size) return -ENXIO;
    if (whence == SEEK_HOLE) offset = status().st_size;
  } else if (whence != SEEK_SET) {
    return -EINVAL;
  }
  if (__builtin_add_overflow(base, offset, &offset) || offset < 0) return -EINVAL;
  position_ = offset;
  return offset;
}

Result OpenRegular::ioctl(Thread& thread, unsigned request, Pointer argument) {
  if (request != FIONREAD) return -ENOTTY;
  const std::int64_t left = status().st_size - static_cast<std::int64_t>(position_);
  thread.memory().write(argument, static_cast<int>(std::clamp<std::int64_t>(left, 0, INT_MAX)));
  return 0;
}

}  // namespace derail::kernel

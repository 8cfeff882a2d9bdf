#include <derail/sim/program/files/internal/calls.hpp>
#include <derail/sim/program/files/internal/file_system.hpp>
#include <derail/sim/program/files/internal/inotify.hpp>

#include <sys/inotify.h>
#include <sys/ioctl.h>

#include <algorithm>
#include <deque>
#include <map>

namespace derail::kernel {

class Inotify final : public OpenFile {
 public:
  Inotify(std::shared_ptr<FileWatchers> watchers, int open_flags)
      : OpenFile(open_flags), watchers_(std::move(watchers)) {
    watchers_->instances.push_back(this);
  }
  ~Inotify() override { std::erase(watchers_->instances, this); }

  Result add_watch(FileId file, std::uint32_t mask) {
    const auto [place, is_new] = watches_.try_emplace(file, FileWatch{last_number_ + 1});
    if (!is_new && (mask & IN_MASK_CREATE) != 0) return -EEXIST;
    if (is_new) ++last_number_;
    place->second.mask = (mask & IN_MASK_ADD) != 0 ? place->second.mask | mask : mask;
    return place->second.number;
  }

  Result remove_watch(int number) {
    if (std::erase_if(watches_, [&](const auto& one) { return one.second.number == number; }) ==
        0) {
      return -EINVAL;
    }
    enqueue(number, IN_IGNORED);
    return 0;
  }

  void hear(FileId file, std::uint32_t event, std::string_view name, std::uint32_t cookie) {
    const auto found = watches_.find(file);
    if (found == watches_.end()) return;
    const auto [number, mask] = found->second;
    const bool is_wanted = (mask & event & IN_ALL_EVENTS) != 0;
    if (is_wanted) enqueue(number, event, name, cookie);
    if (event == IN_DELETE_SELF || (is_wanted && (mask & IN_ONESHOT) != 0)) remove_watch(number);
  }

  Result read(Thread& thread, const Buffers& into,
              std::optional<std::uint64_t> /*offset*/) override {
    if (const Result error = thread.wait_for_file(*this, [&] { return !events_.empty(); })) {
      return error;
    }
    std::string bytes;
    for (; !events_.empty() && bytes.size() + events_[0].size() <= into.size();
         events_.pop_front()) {
      bytes += events_.front();
    }
    return bytes.empty() ? -EINVAL : static_cast<Result>(into.scatter(bytes));
  }

  [[nodiscard]] std::optional<Events> readiness(const Thread& /*thread*/) const override {
    return events_.empty() ? Events{0} : EPOLLIN | EPOLLRDNORM;
  }
  [[nodiscard]] std::string name() const override { return "anon_inode:inotify"; }

  Result ioctl(Thread& thread, unsigned request, Pointer argument) override {
    if (request != FIONREAD) return -ENOTTY;
    std::size_t size = 0;
    for (const std::string& event : events_) size += event.size();
    thread.memory().write(argument, static_cast<int>(size));
    return 0;
  }

 private:
  struct FileWatch {
    int number;
    std::uint32_t mask = 0;
  };
  /// This is how an inotify_event begins. The name follows it, padded to a multiple of its size.
  struct Header {
    int number;
    std::uint32_t event, cookie, length;
  };

  void enqueue(int number, std::uint32_t event, std::string_view name = "",
               std::uint32_t cookie = 0) {
    constexpr std::size_t most_events = 16384, unit = sizeof(Header);
    const auto length =
        static_cast<std::uint32_t>(name.empty() ? 0 : (name.size() / unit + 1) * unit);
    const Header header = events_.size() < most_events ? Header{number, event, cookie, length}
                                                       : Header{-1, IN_Q_OVERFLOW, 0, 0};
    std::string bytes(reinterpret_cast<const char*>(&header), unit);
    bytes.append(name).resize(unit + header.length);
    // As on Linux, an event that repeats the last unread one is dropped.
    if (!events_.empty() && events_.back() == bytes) return;
    events_.push_back(std::move(bytes));
    waiters().notify(EPOLLIN | EPOLLRDNORM);
  }

  std::shared_ptr<FileWatchers> watchers_;
  std::map<FileId, FileWatch> watches_;
  std::deque<std::string> events_;
  int last_number_ = 0;
};

void FileWatchers::announce(FileId file, std::uint32_t event, std::string_view name,
                            std::uint32_t cookie) const {
  for (Inotify* const instance : instances) instance->hear(file, event, name, cookie);
}

Result sys_inotify_init1(Thread& thread, int flags) {
  if ((flags & ~(IN_NONBLOCK | IN_CLOEXEC)) != 0) return -EINVAL;
  return thread.add_file(std::make_shared<Inotify>(thread.kernel.files->watchers, flags), flags);
}

Result sys_inotify_add_watch(Thread& thread, int descriptor, Pointer path, std::uint32_t mask) {
  const auto instance = thread.file_as<Inotify>(descriptor, EINVAL);
  if (mask == 0) return -EINVAL;
  const auto node =
      thread.kernel.files->find(&thread, AT_FDCWD, thread.memory().read_text(path),
                                (mask & IN_DONT_FOLLOW) != 0 ? AT_SYMLINK_NOFOLLOW : 0);
  if (!node) return -node.error();
  if ((mask & IN_ONLYDIR) != 0 && !S_ISDIR((*node)->type)) return -ENOTDIR;
  if (const Result error = (*node)->permits(R_OK)) return error;
  return instance->add_watch((*node)->id(), mask);
}

Result sys_inotify_rm_watch(Thread& thread, int descriptor, int watch) {
  return thread.file_as<Inotify>(descriptor, EINVAL)->remove_watch(watch);
}

}  // namespace derail::kernel

#include <derail/sim/program/files/internal/locks.hpp>

#include <algorithm>

namespace derail::kernel {
namespace {

bool are_comparable(const FileLock& one, const FileLock& other) {
  return one.file == other.file && one.is_flock == other.is_flock;
}

bool overlap(const FileLock& one, const FileLock& other) {
  return are_comparable(one, other) && one.first <= other.last && other.first <= one.last;
}

/// Keeps a request in the list of those that wait, for as long as it lives.
class AwaitedLock {
 public:
  AwaitedLock(std::list<FileLock>& list, const FileLock& wanted)
      : list_(list), place_(list.insert(list.end(), wanted)) {}
  AwaitedLock(const AwaitedLock&) = delete;
  AwaitedLock& operator=(const AwaitedLock&) = delete;
  ~AwaitedLock() { list_.erase(place_); }

 private:
  std::list<FileLock>& list_;
  std::list<FileLock>::iterator place_;
};

}  // namespace

const FileLock* FileLocks::obstacle_to(const FileLock& wanted) const {
  const FileLock* lowest = nullptr;
  for (const FileLock& held : held_) {
    const bool conflicts = held.owner != wanted.owner && overlap(held, wanted) &&
                           (held.is_exclusive || wanted.is_exclusive);
    if (conflicts && (lowest == nullptr || held.first < lowest->first)) lowest = &held;
  }
  return lowest;
}

// As on Linux, only the locks of processes are checked, and only a short way.
bool FileLocks::would_deadlock(const FileLock& wanted) const {
  constexpr int longest_chain = 10;
  const FileLock* request = &wanted;
  for (int length = 0; length < longest_chain && request->pid > 0; ++length) {
    const FileLock* const held = obstacle_to(*request);
    if (held == nullptr) break;
    if (held->owner == wanted.owner) return true;
    const auto next = std::ranges::find(awaited_, held->owner, &FileLock::owner);
    if (next == awaited_.end()) break;
    request = &*next;
  }
  return false;
}

Result FileLocks::lock(Thread& thread, FileLock wanted, bool waits) {
  if (obstacle_to(wanted) != nullptr) {
    if (!waits) return -EAGAIN;
    if (would_deadlock(wanted)) return -EDEADLK;
    const AwaitedLock awaited(awaited_, wanted);
    const Result waited = thread.wait(freed_, [&] { return obstacle_to(wanted) == nullptr; });
    if (waited != 0) return waited;
  }
  unlock(wanted);
  std::erase_if(held_, [&](const FileLock& held) {
    const bool adjoins = are_comparable(held, wanted) && held.owner == wanted.owner &&
                         held.is_exclusive == wanted.is_exclusive &&
                         (held.last == wanted.first - 1 || wanted.last == held.first - 1);
    if (!adjoins) return false;
    wanted.first = std::min(wanted.first, held.first);
    wanted.last = std::max(wanted.last, held.last);
    return true;
  });
  held_.push_back(wanted);
  return 0;
}

void FileLocks::unlock(const FileLock& range) {
  std::vector<FileLock> remains;
  const auto freed = std::erase_if(held_, [&](const FileLock& held) {
    if (held.owner != range.owner || !overlap(held, range)) return false;
    if (held.first < range.first) remains.emplace_back(held).last = range.first - 1;
    if (held.last > range.last) remains.emplace_back(held).first = range.last + 1;
    return true;
  });
  held_.insert(held_.end(), remains.begin(), remains.end());
  if (freed > 0) freed_.notify();
}

void FileLocks::release(const void* owner, std::optional<FileId> file) {
  const auto freed = std::erase_if(held_, [&](const FileLock& held) {
    return held.owner == owner && (!file || held.file == *file);
  });
  if (freed > 0) freed_.notify();
}

}  // namespace derail::kernel

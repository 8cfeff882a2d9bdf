#pragma once

#include <derail/sim/program/files/internal/mirror.hpp>

#include <sys/ipc.h>
#include <sys/sem.h>

#include <algorithm>
#include <map>
#include <span>
#include <vector>

// System V's shared memory and semaphores. Each life of a node starts with none.
namespace derail::kernel {

/// The objects of one kind, by id. Each has `permissions` and a `size`.
template <class Object>
class IpcTable {
 public:
  /// Does what shmget and semget have in common. `make` gives the object, without its permissions.
  template <class Make>
  Result find_or_make(int key, std::uint64_t size, std::uint64_t largest, int flags, Make make) {
    constexpr std::size_t most_objects = 512;
    for (const auto& [id, object] : objects) {
      if (key == IPC_PRIVATE || object.permissions.__key != key) continue;
      if ((flags & IPC_CREAT) != 0 && (flags & IPC_EXCL) != 0) return -EEXIST;
      return size > object.size ? -EINVAL : id;
    }
    if (key != IPC_PRIVATE && (flags & IPC_CREAT) == 0) return -ENOENT;
    if (size == 0 || size > largest) return -EINVAL;
    if (objects.size() >= most_objects) return -ENOSPC;
    ipc_perm& permissions = objects.emplace(++last_id_, make()).first->second.permissions;
    permissions.__key = key;
    permissions.uid = permissions.gid = permissions.cuid = permissions.cgid = guest_user;
    permissions.mode = flags & ACCESSPERMS;
    return last_id_;
  }

  /// Throws EINVAL if there is no such object.
  Object& at(int id) {
    const auto found = objects.find(id);
    if (found == objects.end()) throw CallError{EINVAL};
    return found->second;
  }

  std::map<int, Object> objects;

 private:
  int last_id_ = 0;
};

struct SharedSegment {
  MemoryFile memory;
  std::uint64_t size;
  Pid creator;
  ipc_perm permissions{};
  bool is_removed = false;  ///< It goes once no process has it attached.
};

class SharedSegments : public IpcTable<SharedSegment> {};

struct SemaphoreSet {
  struct Semaphore {
    int value = 0;
    Pid last_user{};
    std::map<Pid, int> to_undo;  ///< What is added as each process ends.
  };

  std::uint64_t size;
  std::vector<Semaphore> semaphores;
  ipc_perm permissions{};
  std::time_t last_operation = 0;
};

class SemaphoreSets : public IpcTable<SemaphoreSet> {
 public:
  /// Takes back the operations that a process has made with SEM_UNDO.
  void undo_for(Pid process);

  WaitQueue changes;
};

}  // namespace derail::kernel

#include <derail/sim/program/files/internal/calls.hpp>
#include <derail/sim/program/files/internal/file_system.hpp>
#include <derail/sim/program/files/internal/system_v.hpp>

#include <sys/mman.h>
#include <sys/shm.h>
#include <sys/syscall.h>

namespace derail::kernel {
namespace {

// The real maps say who has a segment, whatever forks, execs and munmaps there have been.
std::uint64_t attachments_of(const Kernel& kernel, const SharedSegment& segment) {
  std::uint64_t count = 0;
  for (const auto& [id, process] : kernel.processes) {
    if (process->has_ended() || !process->shares_memory) continue;
    for (const Mapping& mapping : process->memory().map()) {
      if (segment.memory.backs(mapping) && mapping.offset == 0) ++count;
    }
  }
  return count;
}

SharedSegments& living_segments(const Kernel& kernel) {
  SharedSegments& segments = *kernel.files->segments;
  std::erase_if(segments.objects, [&](const auto& entry) {
    return entry.second.is_removed && attachments_of(kernel, entry.second) == 0;
  });
  return segments;
}

}  // namespace

Result sys_shmget(Thread& thread, int key, std::uint64_t size, int flags) {
  if ((flags & SHM_HUGETLB) != 0) return -ENOMEM;
  SharedSegments& segments = living_segments(thread.kernel);
  return segments.find_or_make(key, size, most_memory, flags, [&] {
    std::uint64_t total = size;
    for (const auto& [id, segment] : segments.objects) total += segment.size;
    if (total > most_memory) throw CallError{ENOSPC};
    return SharedSegment{MemoryFile("/SYSV", size), size, thread.process.pid};
  });
}

Result sys_shmat(Thread& thread, int id, Pointer address, int flags) {
  SharedSegment& segment = living_segments(thread.kernel).at(id);
  if ((flags & SHM_RND) != 0) address.address -= address.address % page_size;
  const bool is_writable = (flags & SHM_RDONLY) == 0;
  const std::uint64_t protection =
      PROT_READ | (is_writable ? PROT_WRITE : 0) | ((flags & SHM_EXEC) != 0 ? PROT_EXEC : 0);
  const std::uint64_t placing = (flags & SHM_REMAP) != 0 ? MAP_FIXED : MAP_FIXED_NOREPLACE;
  thread.process.shares_memory = true;
  const Result result = thread.real.map_file(
      segment.memory.opened(is_writable),
      {address.address, segment.size, protection, MAP_SHARED | (address ? placing : 0)});
  return result == -EEXIST ? -EINVAL : result;
}

Result sys_shmdt(Thread& thread, Pointer address) {
  for (const Mapping& mapping : thread.memory().map()) {
    if (mapping.begin != address || mapping.offset != 0) continue;
    for (const auto& [id, segment] : thread.kernel.files->segments->objects) {
      if (segment.memory.backs(mapping)) {
        return thread.real.call(SYS_munmap, {address.address, segment.size});
      }
    }
  }
  return -EINVAL;
}

Result sys_shmctl(Thread& thread, int id, int command, Pointer argument) {
  SharedSegment& segment = living_segments(thread.kernel).at(id);
  shmid_ds about{};
  switch (command) {
    case IPC_STAT:
      about.shm_perm = segment.permissions;
      about.shm_segsz = segment.size;
      about.shm_cpid = number_of(segment.creator);
      about.shm_nattch = attachments_of(thread.kernel, segment);
      thread.memory().write(argument, about);
      return 0;
    case IPC_SET:
      segment.permissions.mode = thread.memory().read<ipc_perm>(argument).mode & ACCESSPERMS;
      return 0;
    case IPC_RMID:
      segment.is_removed = true;
      segment.permissions.__key = IPC_PRIVATE;
      return 0;
    case SHM_LOCK:
    case SHM_UNLOCK: return 0;
    default: return -EINVAL;
  }
}

}  // namespace derail::kernel

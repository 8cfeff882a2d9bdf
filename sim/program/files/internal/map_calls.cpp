// Maps of files. The real kernel keeps them, so munmap and mremap need nothing of derail.

#include <derail/sim/program/files/internal/calls.hpp>
#include <derail/sim/program/files/internal/file_system.hpp>
#include <derail/sim/program/files/internal/open_vnode.hpp>
#include <derail/sim/program/files/internal/volume.hpp>

#include <sys/mman.h>
#include <sys/syscall.h>

#include <algorithm>

namespace derail::kernel {

Result sys_mmap(Thread& thread, Pointer hint, std::uint64_t size, int protection, int flags,
                int descriptor, std::uint64_t offset) {
  const bool is_shared = (flags & MAP_SHARED) != 0;
  // Whether these work depends on the host.
  if ((flags & MAP_HUGETLB) != 0) return -ENOMEM;
  if ((flags & MAP_SYNC) != 0 && (flags & MAP_TYPE) == MAP_SHARED_VALIDATE) return -EOPNOTSUPP;
  // These would fill any amount of memory in one call, before the node's limit could be checked.
  flags &= ~(MAP_LOCKED | MAP_POPULATE);

  RealFile real;
  if ((flags & MAP_ANONYMOUS) == 0) {
    const OpenFilePtr file = thread.file(descriptor);
    if ((file->flags & O_PATH) != 0) return -EBADF;
    if (!file->is_readable()) return -EACCES;
    const VnodePtr node = vnode_of(file);
    real = node->real_file(is_shared && file->is_writable());
    if (real == nullptr && node->path() != "/dev/zero") return -ENODEV;
    if (real == nullptr) flags |= MAP_ANONYMOUS;
    if (is_shared && (protection & PROT_WRITE) != 0) node->expect_stores();
  }
  if (is_shared) thread.process.shares_memory = true;
  const Arguments arguments{hint.address,
                            size,
                            static_cast<std::uint64_t>(protection),
                            static_cast<std::uint64_t>(flags),
                            ~std::uint64_t{0},
                            offset};
  return real != nullptr ? thread.real.map_file(real, arguments)
                         : thread.real.call(SYS_mmap, arguments);
}

Result sys_msync(Thread& thread, Pointer start, std::uint64_t size, int flags) {
  if (start.address % page_size != 0 || (flags & ~(MS_ASYNC | MS_INVALIDATE | MS_SYNC)) != 0 ||
      ((flags & MS_ASYNC) != 0 && (flags & MS_SYNC) != 0)) {
    return -EINVAL;
  }
  const Pointer end = start + (size + page_size - 1) / page_size * page_size;
  if (end < start || (size > 0 && end == start)) return -ENOMEM;
  Volume& volume = thread.kernel.files->data();
  std::uint64_t mapped = 0;
  for (const Mapping& mapping : thread.memory().map()) {
    const Pointer from = std::max(start, mapping.begin), to = std::min(end, mapping.end);
    if (from >= to) continue;
    mapped += to.address - from.address;
    const detail::InodePtr file = mapping.is_shared() ? volume.file_behind(mapping) : nullptr;
    if (file == nullptr || (flags & MS_SYNC) == 0) continue;
    const std::uint64_t first = mapping.offset + (from.address - mapping.begin.address);
    detail::OpenFile opening(file);
    const Result error = volume.sync(opening, {{first, first + (to.address - from.address)}});
    if (error != 0) return error;
  }
  return mapped == end.address - start.address ? 0 : -ENOMEM;
}

}  // namespace derail::kernel

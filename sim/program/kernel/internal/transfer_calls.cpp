// The many forms of read and write. Each kind of open file does the real work.

#include <derail/sim/program/kernel/internal/calls.hpp>

#include <algorithm>

namespace derail::kernel {
namespace {

enum class Direction : std::uint8_t { read, write };

Result transfer(Thread& thread, Direction direction, int descriptor, const Buffers& buffers,
                std::optional<off_t> offset = std::nullopt) {
  const OpenFilePtr file = thread.process.descriptors.find(descriptor);
  if (offset && *offset < 0) return -EINVAL;
  if (file == nullptr || (file->flags & O_PATH) != 0) return -EBADF;
  if (offset && !file->is_seekable()) return -ESPIPE;
  if (direction == Direction::read) {
    return file->is_readable() ? file->read(thread, buffers, offset) : -EBADF;
  }
  return file->is_writable() ? file->write(thread, buffers, offset) : -EBADF;
}

Result transfer_vector(Thread& thread, Direction direction, int descriptor, Pointer vector,
                       unsigned count, std::optional<off_t> offset = std::nullopt) {
  return transfer(thread, direction, descriptor,
                  Buffers::from_vector(thread.memory(), vector, count), offset);
}

// The offset -1 stands for the file's own position.
Result transfer_with_flags(Thread& thread, Direction direction, int descriptor, Pointer vector,
                           unsigned count, off_t offset, int flags) {
  if ((flags & ~(RWF_HIPRI | RWF_NOWAIT)) != 0) thread.kernel.owner.lacks("the flags of pwritev2");
  if ((flags & ~RWF_HIPRI) != 0) return -EOPNOTSUPP;
  return transfer_vector(thread, direction, descriptor, vector, count,
                         offset == -1 ? std::nullopt : std::optional(offset));
}

std::optional<off_t> offset_at(const Thread& thread, Pointer offset) {
  return offset ? std::optional(thread.memory().read<off_t>(offset)) : std::nullopt;
}

// The bytes are read at an offset, so that those which cannot be written are not lost.
Result copy_bytes(Thread& thread, int from, Pointer from_offset, int to, Pointer to_offset,
                  std::size_t size) {
  const OpenFilePtr source = thread.file(from);
  if (!source->is_readable() || !thread.file(to)->is_writable()) return -EBADF;
  if (!source->is_seekable()) return -EINVAL;
  const off_t start = offset_at(thread, from_offset).value_or(source->seek(0, SEEK_CUR));
  const std::optional<off_t> target = offset_at(thread, to_offset);

  // A socket or a pipe seldom takes more than its buffer at once.
  const std::size_t most = thread.file(to)->is_seekable() ? 1 << 20 : 64 << 10;
  std::string bytes(std::min(size, most), '\0');
  const Result found = transfer(thread, Direction::read, from, Buffers(bytes), start);
  if (found <= 0) return found;
  bytes.resize(found);
  const Result written = transfer(thread, Direction::write, to, Buffers(bytes), target);
  if (written <= 0) return written;

  if (!from_offset) source->seek(start + written, SEEK_SET);
  thread.memory().write_if_wanted(from_offset, start + written);
  if (target) thread.memory().write(to_offset, *target + written);
  return written;
}

}  // namespace

Result sys_read(Thread& thread, int descriptor, Pointer bytes, std::size_t size) {
  return transfer(thread, Direction::read, descriptor, {thread.memory(), bytes, size});
}

Result sys_write(Thread& thread, int descriptor, Pointer bytes, std::size_t size) {
  return transfer(thread, Direction::write, descriptor, {thread.memory(), bytes, size});
}

Result sys_pread(Thread& thread, int descriptor, Pointer bytes, std::size_t size, off_t offset) {
  return transfer(thread, Direction::read, descriptor, {thread.memory(), bytes, size}, offset);
}

Result sys_pwrite(Thread& thread, int descriptor, Pointer bytes, std::size_t size, off_t offset) {
  return transfer(thread, Direction::write, descriptor, {thread.memory(), bytes, size}, offset);
}

Result sys_readv(Thread& thread, int descriptor, Pointer vector, unsigned count) {
  return transfer_vector(thread, Direction::read, descriptor, vector, count);
}

Result sys_writev(Thread& thread, int descriptor, Pointer vector, unsigned count) {
  return transfer_vector(thread, Direction::write, descriptor, vector, count);
}

Result sys_preadv(Thread& thread, int descriptor, Pointer vector, unsigned count, off_t offset) {
  return transfer_vector(thread, Direction::read, descriptor, vector, count, offset);
}

Result sys_pwritev(Thread& thread, int descriptor, Pointer vector, unsigned count, off_t offset) {
  return transfer_vector(thread, Direction::write, descriptor, vector, count, offset);
}

Result sys_preadv2(Thread& thread, int descriptor, Pointer vector, unsigned count, off_t offset,
                   off_t /*unused*/, int flags) {
  return transfer_with_flags(thread, Direction::read, descriptor, vector, count, offset, flags);
}

Result sys_pwritev2(Thread& thread, int descriptor, Pointer vector, unsigned count, off_t offset,
                    off_t /*unused*/, int flags) {
  return transfer_with_flags(thread, Direction::write, descriptor, vector, count, offset, flags);
}

Result sys_lseek(Thread& thread, int descriptor, off_t offset, int whence) {
  const OpenFilePtr file = thread.file(descriptor);
  if ((file->flags & O_PATH) != 0) return -EBADF;
  return whence < 0 || whence > SEEK_HOLE ? -EINVAL : file->seek(offset, whence);
}

Result sys_sendfile(Thread& thread, int to, int from, Pointer from_offset, std::size_t size) {
  if ((thread.file(to)->flags & O_APPEND) != 0) return -EINVAL;
  return copy_bytes(thread, from, from_offset, to, {}, size);
}

Result sys_copy_file_range(Thread& thread, int from, Pointer from_offset, int to, Pointer to_offset,
                           std::size_t size, unsigned flags) {
  const auto is_regular = [&](int number) {
    return S_ISREG(thread.file(number)->status().st_mode);
  };
  if (flags != 0 || !is_regular(from) || !is_regular(to)) return -EINVAL;
  if ((thread.file(to)->flags & O_APPEND) != 0) return -EBADF;
  return copy_bytes(thread, from, from_offset, to, to_offset, size);
}

}  // namespace derail::kernel

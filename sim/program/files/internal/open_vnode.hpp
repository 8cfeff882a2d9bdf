#pragma once

#include <derail/sim/program/files/internal/locks.hpp>
#include <derail/sim/program/files/internal/vnode.hpp>

#include <optional>
#include <utility>

namespace derail::kernel {

/// One opening of something that has a path. By itself, it is what O_PATH gives.
class OpenVnode : public OpenFile {
 public:
  OpenVnode(Kernel& kernel, VnodePtr opened, int open_flags);
  ~OpenVnode() override;

  [[nodiscard]] struct stat status() const override { return node->status(); }
  [[nodiscard]] std::string name() const override;
  Result fcntl(Thread& thread, int command, std::uint64_t argument) override;
  void closed_by(Process& process) override;
  Result flock(Thread& thread, int operation);

  const VnodePtr node;

 protected:
  std::uint64_t position_ = 0;

 private:
  [[nodiscard]] FileLock requested_lock(const struct flock& request) const;

  std::shared_ptr<FileLocks> locks_;
};

class OpenDirectory final : public OpenVnode {
 public:
  using OpenVnode::OpenVnode;

  Result read(Thread& /*thread*/, const Buffers& /*into*/,
              std::optional<std::uint64_t> /*offset*/) override {
    return -EISDIR;
  }
  [[nodiscard]] bool is_seekable() const override { return true; }
  Result seek(std::int64_t offset, int whence) override;
  /// Answers getdents64, or the older getdents, whose entries end with their type.
  Result read_entries(Thread& thread, Pointer into, std::size_t room, bool is_old_form);

 private:
  std::vector<Listed> entries_;  ///< As they were when it was last read from its start.
};

class OpenRegular : public OpenVnode {
 public:
  using OpenVnode::OpenVnode;

  [[nodiscard]] bool is_seekable() const override { return true; }
  Result seek(std::int64_t offset, int whence) override;
  Result ioctl(Thread& thread, unsigned request, Pointer argument) override;

 protected:
  /// A long read is made in pieces of this size, so that it takes little of derail's memory.
  static constexpr std::size_t longest_piece = 1 << 20;

  /// Does a read. `piece(offset, size)` gives those bytes of the file, or fewer at its end.
  template <class Piece>
  Result read_pieces(const Buffers& into, std::optional<std::uint64_t> offset, Piece piece) {
    const std::uint64_t start = offset.value_or(position_);
    std::size_t done = 0;
    for (std::size_t got = longest_piece; got == longest_piece && done < into.size(); done += got) {
      got = into.scatter(piece(start + done, std::min(longest_piece, into.size() - done)), done);
    }
    if (!offset) position_ += done;
    return static_cast<Result>(done);
  }
};

/// Opens a file as a T, and gives the new descriptor.
template <class T, class... Rest>
Result open_as(Thread& thread, Vnode& node, int flags, Rest&&... rest) {
  return thread.add_file(std::make_shared<T>(thread.kernel, node.shared_from_this(), flags,
                                             std::forward<Rest>(rest)...),
                         flags);
}

/// Gives what an opening refers to. One that has no path, such as a pipe, gets a stand-in.
VnodePtr vnode_of(const OpenFilePtr& file);
/// Makes a stand-in at that path. Opening it gives the same opening again.
VnodePtr stand_in_for(OpenFilePtr file, std::string path);

}  // namespace derail::kernel

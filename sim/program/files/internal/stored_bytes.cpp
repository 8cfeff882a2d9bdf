// The calls that read, write and sync the regular files of a volume.

#include <derail/sim/program/files/internal/open_vnode.hpp>
#include <derail/sim/program/files/internal/volume.hpp>

#include <fmt/format.h>

#include <algorithm>

namespace derail::kernel {
namespace {

std::uint64_t largest_size(const Thread& thread) {
  return thread.process.limits[RLIMIT_FSIZE].rlim_cur;
}

Result refuse_size(Thread& thread) {
  send_signal(thread, signal_info(SIGXFSZ, SI_USER, number_of(thread.process.pid)));
  return -EFBIG;
}

std::string stretch_text(const Volume& volume, std::string_view path, std::uint64_t offset,
                         std::uint64_t size) {
  return fmt::format("{}, {} at {}", volume.drive.shown(path), detail::bytes_text(size), offset);
}

/// Does the effect of a write, and gives the number of bytes or an error.
Result store(StoredVnode& file, const detail::CallSite& site, std::uint64_t offset,
             std::string_view bytes, bool partly) {
  Volume& volume = file.volume;
  const auto written = volume.drive.apply_write(site, *file.inode, offset, bytes, partly);
  if (!written) return error_of(written);
  if (const Mirror* const mirror = volume.mirror_of(*file.inode)) {
    mirror->write(offset, bytes.substr(0, *written));
  }
  volume.mark_modified(*file.inode);
  volume.announce(*file.inode, IN_MODIFY);
  return static_cast<Result>(*written);
}

class OpenStoredFile final : public OpenRegular {
 public:
  OpenStoredFile(Kernel& kernel, VnodePtr opened, int open_flags)
      : OpenRegular(kernel, std::move(opened), open_flags) {
    volume_.announce(inode_, IN_OPEN);
  }
  ~OpenStoredFile() override {
    if (!volume_lives_.expired()) {
      volume_.announce(inode_, is_writable() ? IN_CLOSE_WRITE : IN_CLOSE_NOWRITE);
    }
  }

  Result read(Thread& thread, const Buffers& into, std::optional<std::uint64_t> offset) override {
    if (into.size() == 0) return 0;
    const std::string path = volume_.path_of(inode_);
    const auto arguments = [&] {
      const std::uint64_t start = offset.value_or(position_);
      const std::uint64_t left = inode_.data.size() - std::min(start, inode_.data.size());
      return stretch_text(volume_, path, start, std::min(left, into.size()));
    };
    const auto piece = [&](std::uint64_t from, std::size_t size) {
      if (const Mirror* const mirror = volume_.mirror_of(inode_)) {
        mirror->collect_stores(volume_.drive, {from, from + size});
      }
      return inode_.data.slice(from, inode_.readable_bytes(from, size));
    };
    const auto effect = [&](const detail::CallSite& /*site*/, bool /*partly*/) -> Result {
      const std::uint64_t start = offset.value_or(position_);
      detail::Damager& damager = volume_.drive.damager;
      if (volume_.mirror_of(inode_) == nullptr)
        damager.before_read(inode_, path, start, into.size());
      // As on Linux, a read stops short of an unreadable block, and only the next one fails.
      if (start < inode_.data.size() && inode_.readable_bytes(start, 1) == 0) {
        damager.fail_read();
        return -EIO;
      }
      try {
        return read_pieces(into, offset, piece);
      } catch (const CallError& error) {
        return -error.number;
      }
    };
    const Result got = volume_.call(thread, read_call, path, {}, nullptr, arguments, effect);
    if (got > 0) volume_.announce(inode_, IN_ACCESS);
    return got;
  }

  Result write(Thread& thread, const Buffers& from, std::optional<std::uint64_t> offset) override {
    if (from.size() == 0) return 0;
    const auto start = [&] {
      return (flags & O_APPEND) != 0 ? inode_.data.size() : offset.value_or(position_);
    };
    if (start() >= largest_size(thread)) return refuse_size(thread);
    const std::string bytes = from.gather(
        0, std::min(largest_size(thread) - start(), volume_.drive.options.capacity.value() + 1));
    const std::string path = volume_.path_of(inode_);
    const bool is_durable = (flags & O_DSYNC) != 0;
    auto& durable_writes = volume_.drive.durable_writes;
    detail::ByteRange range{};
    const auto effect = [&](const detail::CallSite& site, bool partly) {
      range.from = start();
      const Result written = store(file_, site, range.from, bytes, partly);
      range.to = range.from + std::max<Result>(written, 0);
      if (written > 0 && !offset) position_ = range.to;
      if (written > 0 && is_durable) durable_writes[number_of(thread.tid)] = {file_.inode, range};
      if (!volume_.drive.is_scratch()) thread.kernel.observe(bytes);
      return written;
    };
    const detail::CallShape shape{.writes = true,
                                  .divisible = bytes.size() > 1,
                                  .needs_space = start() + bytes.size() > inode_.data.size()};
    const auto arguments = [&] { return stretch_text(volume_, path, start(), bytes.size()); };
    const Result written =
        volume_.call(thread, write_call, path, shape, &inode_, arguments, effect);
    if (!is_durable) return written;
    const Result synced = written > 0 ? volume_.sync(opening_, range) : 0;
    if (!thread.kernel.scheduler.halted()) durable_writes.erase(number_of(thread.tid));
    return synced < 0 ? synced : written;
  }

  Result sync() { return volume_.sync(opening_); }

 private:
  StoredVnode& file_ = static_cast<StoredVnode&>(*node);
  Volume& volume_ = file_.volume;
  /// An opening that is in flight on a Unix socket may outlast its file system.
  std::weak_ptr<const void> volume_lives_ = volume_.behind;
  detail::Inode& inode_ = *file_.inode;
  detail::OpenFile opening_{file_.inode};
};

}  // namespace

Result StoredVnode::open_regular(Thread& thread, int flags) {
  if ((flags & O_TRUNC) != 0) {
    if (const Result error = truncate(thread, 0)) return error;
  }
  return open_as<OpenStoredFile>(thread, *this, flags);
}

RealFile StoredVnode::real_file(bool for_stores) {
  if (for_stores && volume.is_overfilled()) throw CallError{ENOMEM};
  return S_ISREG(type) ? volume.mirror_for(*this).real_file(for_stores) : nullptr;
}

Result StoredVnode::apply_size(std::uint64_t size) {
  if (const Result error = error_of(volume.drive.apply_truncation(*inode, size))) return error;
  if (const Mirror* const mirror = volume.mirror_of(*inode)) mirror->resize(size);
  volume.announce(*inode, IN_MODIFY);
  volume.mark_modified(*inode);
  return 0;
}

Result StoredVnode::truncate(Thread& thread, std::uint64_t size) {
  if (size == inode->data.size()) {
    volume.mark_modified(*inode);
    return 0;
  }
  if (size > inode->data.size() && size > largest_size(thread)) return refuse_size(thread);
  const std::string path = volume.path_of(*inode);
  const auto arguments = [&] {
    return fmt::format("{} to {}", volume.drive.shown(path), detail::bytes_text(size));
  };
  return volume.call(thread, truncate_call, path, {.writes = true}, inode.get(), arguments,
                     [&](const detail::CallSite&, bool /*partly*/) { return apply_size(size); });
}

// Allocated bytes are a hole, so they take room only once they are written.
Result StoredVnode::allocate(Thread& thread, detail::ByteRange range, bool grows, bool clears) {
  const auto must_grow = [&] { return grows && range.to > inode->data.size(); };
  if (!must_grow() && !clears) return 0;
  if (must_grow() && range.to > largest_size(thread)) return refuse_size(thread);
  const auto effect = [&](const detail::CallSite& site, bool /*partly*/) -> Result {
    std::vector<detail::ByteRange> filled;
    if (clears) {
      if (const Mirror* const mirror = volume.mirror_of(*inode)) {
        mirror->collect_stores(volume.drive, range);
      }
      inode->data.each_extent(range.from, range.to, [&](std::size_t from, std::string_view bytes) {
        filled.push_back({from, from + bytes.size()});
      });
    }
    for (const auto [from, to] : filled) store(*this, site, from, std::string(to - from, 0), false);
    return must_grow() ? apply_size(range.to) : 0;
  };
  const std::string path = volume.path_of(*inode);
  const auto arguments = [&] {
    return stretch_text(volume, path, range.from, range.to - range.from);
  };
  return volume.call(thread, {clears ? "clear" : "allocate", truncate_call.rarity}, path,
                     {.writes = true, .needs_space = must_grow()}, inode.get(), arguments, effect);
}

Result sync_opening(const OpenFilePtr& file) {
  if (auto* const stored = dynamic_cast<OpenStoredFile*>(file.get())) return stored->sync();
  const VnodePtr node = vnode_of(file);
  if (auto* const directory = dynamic_cast<StoredVnode*>(node.get())) {
    detail::OpenFile opening(directory->inode);
    return directory->volume.sync(opening);
  }
  return S_ISREG(node->type) || S_ISDIR(node->type) ? 0 : -EINVAL;
}

}  // namespace derail::kernel

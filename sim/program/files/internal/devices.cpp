// The files of /dev.

#include <derail/sim/program/files/internal/made_up.hpp>
#include <derail/sim/program/files/internal/open_vnode.hpp>

#include <sys/sysmacros.h>

#include <array>

namespace derail::kernel {
namespace {

struct DeviceKind {
  enum class Gives : std::uint8_t { nothing, zeros, random_bytes };

  std::string_view name;
  unsigned minor;
  Gives gives;
  bool is_full = false;
};

constexpr std::array device_kinds{
    DeviceKind{"null", 3, DeviceKind::Gives::nothing},
    DeviceKind{"zero", 5, DeviceKind::Gives::zeros},
    DeviceKind{"full", 7, DeviceKind::Gives::zeros, true},
    DeviceKind{"random", 8, DeviceKind::Gives::random_bytes},
    DeviceKind{"urandom", 9, DeviceKind::Gives::random_bytes},
};

class OpenDevice final : public OpenRegular {
 public:
  OpenDevice(Kernel& kernel, VnodePtr opened, int open_flags, const DeviceKind& kind)
      : OpenRegular(kernel, std::move(opened), open_flags), kind_(kind) {}

  Result read(Thread& thread, const Buffers& into,
              std::optional<std::uint64_t> /*offset*/) override {
    if (kind_.gives == DeviceKind::Gives::nothing) return 0;
    std::string bytes;
    return read_pieces(into, 0, [&](std::uint64_t /*from*/, std::size_t size) {
      bytes.resize(size);
      if (kind_.gives != DeviceKind::Gives::zeros) thread.kernel.fill_randomly(bytes.data(), size);
      return std::string_view(bytes);
    });
  }
  Result write(Thread& /*thread*/, const Buffers& from,
               std::optional<std::uint64_t> /*offset*/) override {
    return kind_.is_full ? -ENOSPC : static_cast<Result>(from.size());
  }
  Result seek(std::int64_t /*offset*/, int /*whence*/) override { return 0; }
  Result ioctl(Thread& /*thread*/, unsigned /*request*/, Pointer /*argument*/) override {
    return -ENOTTY;
  }

 private:
  const DeviceKind& kind_;
};

class DeviceVnode final : public MadeUpVnode {
 public:
  explicit DeviceVnode(const DeviceKind& kind)
      : MadeUpVnode(path_in("/dev", kind.name), S_IFCHR | 0666), kind_(kind) {}

  [[nodiscard]] struct stat status() const override {
    struct stat about = MadeUpVnode::status();
    about.st_rdev = makedev(1, kind_.minor);
    return about;
  }
  Result open(Thread& thread, int flags) override {
    return open_as<OpenDevice>(thread, *this, flags, kind_);
  }

 private:
  const DeviceKind& kind_;
};

}  // namespace

void add_devices(MadeUpDirectory& root) {
  MadeUpDirectory& dev = root.directory("dev");
  for (const DeviceKind& kind : device_kinds) {
    dev.add(kind.name, std::make_shared<DeviceVnode>(kind));
  }
  // No guest has a terminal, so opening this gives ENXIO.
  dev.add("tty", std::make_shared<MadeUpVnode>("/dev/tty", S_IFCHR | 0666));
  dev.add_link("fd", "/proc/self/fd");
  dev.add_link("stdin", "/proc/self/fd/0");
  dev.add_link("stdout", "/proc/self/fd/1");
  dev.add_link("stderr", "/proc/self/fd/2");
}

}  // namespace derail::kernel

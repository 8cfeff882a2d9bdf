#pragma once

#include <derail/sim/program/tracing/internal/abi.hpp>

#include <sys/types.h>
#include <sys/uio.h>

#include <cerrno>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace derail::kernel {

/// One line of a process's memory map.
struct Mapping {
  Pointer begin, end;
  std::string permissions;  ///< Such as "rw-s".
  std::uint64_t offset = 0;
  /// These are the host's, so they may be compared, but must never reach a guest or a decision.
  std::uint64_t device = 0, inode = 0;
  std::string name;  ///< A path on the host, or a name such as "[stack]", or nothing.

  [[nodiscard]] bool is_shared() const { return permissions.ends_with('s'); }
};

/// The memory of one guest process. Each access is a real system call, so make few and large ones.
/// One that the guest could not make itself throws CallError with EFAULT, as does any access once
/// the process has ended.
class Memory {
 public:
  explicit Memory(pid_t real_pid) : pid_(real_pid) {}

  void read(Pointer from, void* into, std::size_t size) const;
  void write(Pointer to, const void* from, std::size_t size) const;
  /// Reads up to the first byte that cannot be read, and gives how many bytes came before it.
  std::size_t read_some(Pointer from, void* into, std::size_t size) const;
  /// Does the same for a write.
  std::size_t write_some(Pointer to, const void* from, std::size_t size) const;

  template <class T>
    requires std::is_trivially_copyable_v<T>
  [[nodiscard]] T read(Pointer from) const {
    T value;
    read(from, &value, sizeof value);
    return value;
  }
  /// The caller must have bounded `count`.
  template <class T>
  [[nodiscard]] std::vector<T> read_array(Pointer from, std::size_t count) const {
    std::vector<T> values(count);
    read(from, values.data(), count * sizeof(T));
    return values;
  }
  [[nodiscard]] std::string read_bytes(Pointer from, std::size_t size) const;
  /// Reads up to a zero byte. Throws `too_long` if none is among the first `limit` bytes.
  [[nodiscard]] std::string read_text(Pointer from, std::size_t limit = 4096,
                                      int too_long = ENAMETOOLONG) const;

  /// The padding of `value` reaches the guest too, so make it with `T value{}`.
  template <class T>
    requires std::is_trivially_copyable_v<T>
  void write(Pointer to, const T& value) const {
    write(to, &value, sizeof value);
  }
  /// This is for a result that the guest may decline by passing null.
  template <class T>
  void write_if_wanted(Pointer to, const T& value) const {
    if (to) write(to, value);
  }
  void write_bytes(Pointer to, std::string_view bytes) const {
    write(to, bytes.data(), bytes.size());
  }

  /// Reads the map from the host's /proc, which takes about a tenth of a millisecond.
  [[nodiscard]] std::vector<Mapping> map() const;

  /// Marks the process as ended, so that its number is never used for another's memory.
  void forget() { pid_ = 0; }

 private:
  pid_t pid_;
};

/// Where the bytes of one read go, or those of one write come from: some stretches of a guest's
/// memory, taken as one. They hold at most the 2 GiB that Linux moves in one call.
class Buffers {
 public:
  Buffers(const Memory& memory, Pointer start, std::size_t size);
  /// Reads an array of `iovec`. Throws EINVAL for one that Linux refuses.
  static Buffers from_vector(const Memory& memory, Pointer vector, std::size_t count);
  /// Stands for derail's own bytes, when the kernel copies from one file to another.
  explicit Buffers(std::string& bytes) : own_(&bytes), size_(bytes.size()) {}

  [[nodiscard]] std::size_t size() const { return size_; }
  /// Gives the bytes from `offset` on, but at most `most`.
  [[nodiscard]] std::string gather(std::size_t offset = 0, std::size_t most = SIZE_MAX) const;
  /// Stores as many of the bytes as fit from `offset` on, and gives that number.
  std::size_t scatter(std::string_view bytes, std::size_t offset = 0) const;

 private:
  struct Stretch {
    Pointer start;
    std::size_t size;
  };

  template <class Visit>
  void each_stretch(std::size_t offset, std::size_t size, Visit visit) const;

  const Memory* memory_ = nullptr;
  std::string* own_ = nullptr;
  std::vector<Stretch> stretches_;
  std::size_t size_ = 0;
};

}  // namespace derail::kernel

#pragma once

#include <derail/descriptor.hpp>
#include <derail/sim/engine/time.hpp>
#include <derail/sim/program/tracing/internal/abi.hpp>

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

// The little code and data that derail puts into every guest.
namespace derail::kernel {

/// These lie between the highest mapping and the stack, where sanitizers allow a program's memory,
/// and within a jump of the vDSO.
inline constexpr Pointer guest_code{0x7ffff8100000};
inline constexpr Pointer guest_page{guest_code.address + page_size};

inline constexpr Duration time_of_reading = 50ns;

/// Memory that derail shares with all guests of a run. One is enough, as only one thread runs at a
/// time. The assembly in shared_page.cpp knows the places of the first three fields.
struct SharedPage {
  std::int64_t monotonic;    ///< The running node's clock, in nanoseconds. Each reading adds to it.
  std::int64_t wall_offset;  ///< What its wall clock shows more than that.
  std::int64_t readings_left;  ///< After these a reading is a real call, which derail sees.
  /// The arguments of the calls that derail makes a guest do, among them those of exec.
  alignas(16) std::array<char, (2 << 20) + page_size> scratch;
};
inline constexpr Pointer guest_scratch{guest_page.address + offsetof(SharedPage, scratch)};

/// A file in memory that holds a page of code and then a SharedPage.
class SharedPageFile {
 public:
  SharedPageFile();
  SharedPageFile(const SharedPageFile&) = delete;
  SharedPageFile& operator=(const SharedPageFile&) = delete;
  ~SharedPageFile();

  [[nodiscard]] int file() const { return file_.get(); }
  [[nodiscard]] SharedPage& data() const { return *data_; }

 private:
  detail::Descriptor file_;
  SharedPage* data_;
};

/// The code at `guest_code` begins with this stub. It makes a system call, and then the call
/// `stub_end_call`, whose first argument is the result of the first.
std::string_view call_stub();
inline constexpr long stub_end_call = 0xde7a;
inline constexpr std::uint64_t syscall_length = 2;

/// New bytes for a guest's code.
struct Patch {
  Pointer address;
  std::string bytes;
};

/// Gives what makes each function of the vDSO at that address jump to derail's.
std::vector<Patch> vdso_patches(Pointer vdso);

}  // namespace derail::kernel

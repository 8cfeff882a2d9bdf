#include <derail/sim/isolation/internal/system.hpp>
#include <derail/sim/program/tracing/internal/shared_page.hpp>

#include <dlfcn.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include <cstring>

// The code that guests run in place of the vDSO's. It is data here, and is copied to `guest_code`,
// a page before the SharedPage. Each function has a slot of 128 bytes, in the order of
// `vdso_functions` below, after the stub's. A clock's id is a bit of the two masks.
asm(R"(
  .pushsection .rodata
  .globl derail_guest_code
  .hidden derail_guest_code
derail_guest_code:
.Lcode:
  .set .Lmonotonic, .Lcode + 4096
  .set .Lwall_offset, .Lmonotonic + 8
  .set .Lreadings_left, .Lmonotonic + 16
  .set .Lclocks_on_the_page, 0b100011110011
  .set .Lwall_clocks, 0b100000100001

  syscall
  mov %rax, %rdi
  mov $0xde7a, %eax
  syscall
  ud2

  # Gives the monotonic clock in rax, or sets the sign flag if a real call is due.
.Lread:
  decq .Lreadings_left(%rip)
  js 1f
  addq $50, .Lmonotonic(%rip)
  mov .Lmonotonic(%rip), %rax
1:ret

  # Divides rax into seconds in rax and nanoseconds in rdx.
.Lsplit:
  xor %edx, %edx
  mov $1000000000, %ecx
  div %rcx
  ret

  .org .Lcode + 128  # clock_gettime
  cmp $11, %edi
  ja 2f
  mov $.Lclocks_on_the_page, %eax
  bt %edi, %eax
  jnc 2f
  call .Lread
  js 2f
  mov $.Lwall_clocks, %edx
  bt %edi, %edx
  jnc 1f
  add .Lwall_offset(%rip), %rax
1:call .Lsplit
  mov %rax, (%rsi)
  mov %rdx, 8(%rsi)
  xor %eax, %eax
  ret
2:mov $228, %eax
  syscall
  ret

  .org .Lcode + 256  # gettimeofday
  test %rsi, %rsi
  jnz 2f
  test %rdi, %rdi
  jz 2f
  call .Lread
  js 2f
  add .Lwall_offset(%rip), %rax
  call .Lsplit
  mov %rax, (%rdi)
  mov %rdx, %rax
  xor %edx, %edx
  mov $1000, %ecx
  div %rcx
  mov %rax, 8(%rdi)
  xor %eax, %eax
  ret
2:mov $96, %eax
  syscall
  ret

  .org .Lcode + 384  # time
  call .Lread
  js 2f
  add .Lwall_offset(%rip), %rax
  call .Lsplit
  test %rdi, %rdi
  jz 1f
  mov %rax, (%rdi)
1:ret
2:mov $201, %eax
  syscall
  ret

  .org .Lcode + 512  # getcpu
  xor %eax, %eax
  test %rdi, %rdi
  jz 1f
  mov %eax, (%rdi)
1:test %rsi, %rsi
  jz 2f
  mov %eax, (%rsi)
2:ret

  .org .Lcode + 640  # clock_getres
  mov $229, %eax
  syscall
  ret

  .org .Lcode + 768  # getrandom gives ENOSYS, after which its callers make the real call
  mov $-38, %rax
  ret

  .org .Lcode + 896
  .popsection
)");

extern "C" const char derail_guest_code[];  // NOLINT(modernize-avoid-c-arrays)

namespace derail::kernel {
namespace {

constexpr std::array vdso_functions{"__vdso_clock_gettime", "__vdso_gettimeofday",
                                    "__vdso_time",          "__vdso_getcpu",
                                    "__vdso_clock_getres",  "__vdso_getrandom"};
constexpr std::size_t slot_size = 128;
constexpr std::size_t stub_size = 14;

static_assert(offsetof(SharedPage, readings_left) == 16 && stub_end_call == 0xde7a &&
              time_of_reading == 50ns);

// Every process on a machine has the same vDSO, so derail's own tells where the functions are. The
// offset is 0 for one that this kernel does not have.
std::array<std::uint64_t, vdso_functions.size()> find_vdso_functions() {
  std::array<std::uint64_t, vdso_functions.size()> offsets{};
  void* const vdso = dlopen("linux-vdso.so.1", RTLD_LAZY | RTLD_NOLOAD);
  for (std::size_t slot = 0; vdso != nullptr && slot < offsets.size(); ++slot) {
    if (const void* const function = dlsym(vdso, vdso_functions[slot])) {
      offsets[slot] = reinterpret_cast<std::uint64_t>(function) - getauxval(AT_SYSINFO_EHDR);
    }
  }
  return offsets;
}

}  // namespace

SharedPageFile::SharedPageFile() {
  const std::string what = "cannot make the memory that programs share with derail";
  file_ = detail::owned(memfd_create("derail", MFD_CLOEXEC), what);
  detail::checked(ftruncate(file(), page_size + sizeof(SharedPage)), what);
  detail::checked(pwrite(file(), derail_guest_code, slot_size * (1 + vdso_functions.size()), 0),
                  what);
  void* const mapped =
      mmap(nullptr, sizeof(SharedPage), PROT_READ | PROT_WRITE, MAP_SHARED, file(), page_size);
  detail::checked(mapped == MAP_FAILED ? -1 : 0, what);
  data_ = static_cast<SharedPage*>(mapped);
}

SharedPageFile::~SharedPageFile() { munmap(data_, sizeof(SharedPage)); }

std::string_view call_stub() { return {derail_guest_code, stub_size}; }

std::vector<Patch> vdso_patches(Pointer vdso) {
  static const auto offsets = find_vdso_functions();
  std::vector<Patch> patches;
  for (std::size_t slot = 0; slot < offsets.size(); ++slot) {
    if (offsets[slot] == 0) continue;
    Patch& jump = patches.emplace_back(Patch{vdso + offsets[slot], "\xe9...."});
    const Pointer target = guest_code + slot_size * (1 + slot);
    const auto distance =
        static_cast<std::int32_t>(target.address - jump.address.address - jump.bytes.size());
    std::memcpy(&jump.bytes[1], &distance, sizeof distance);
  }
  return patches;
}

}  // namespace derail::kernel

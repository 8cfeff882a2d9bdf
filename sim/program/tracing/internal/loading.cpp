// The real side of exec: loading a program, and taking from it every source of difference that the
// real kernel has given it.

#include <derail/assert.hpp>
#include <derail/sim/engine/input_error.hpp>
#include <derail/sim/program/tracing/internal/instructions.hpp>
#include <derail/sim/program/tracing/internal/tracee.hpp>

#include <elf.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <algorithm>
#include <cstring>

namespace derail::kernel {
namespace {

/// With no randomisation, every stack ends here.
constexpr Pointer stack_end{0x7ffffffff000};

struct Loaded {
  Pointer vdso, program_headers;
};

// The stack holds argc, the arguments, null, the environment, null, and then the auxiliary vector.
// The image's name has travelled as a last variable, and now moves to AT_EXECFN.
Loaded settle_stack(const Memory& memory, Pointer top, const Image& image) {
  auto words = memory.read_array<std::uint64_t>(top, (stack_end.address - top.address) / 8);
  const std::size_t name_place = 1 + words[0] + 1 + image.environment.size();
  const std::uint64_t name = words[name_place];
  words.erase(words.begin() + static_cast<std::ptrdiff_t>(name_place));

  Loaded loaded;
  std::size_t place = name_place + 1;
  for (; words[place] != AT_NULL; place += 2) {
    std::uint64_t& value = words[place + 1];
    switch (words[place]) {
      case AT_UID:
      case AT_EUID:
      case AT_GID:
      case AT_EGID: value = guest_user; break;
      case AT_EXECFN: value = name; break;
      case AT_RANDOM: memory.write({value}, image.random_bytes); break;
      case AT_SYSINFO_EHDR: loaded.vdso = {value}; break;
      case AT_PHDR: loaded.program_headers = {value}; break;
      default: break;
    }
  }
  memory.write(top, words.data(), (place + 2) * sizeof words[0]);
  return loaded;
}

}  // namespace

StagedImage stage_image(const Image& image, SharedPage& page, Pointer scratch) {
  std::vector<Pointer> table;
  const std::size_t table_size = image.arguments.size() + image.environment.size() + 3;
  std::size_t used = table_size * sizeof(Pointer);
  const auto add = [&](const std::string& text) {
    if (used + text.size() >= page.scratch.size()) throw CallError{E2BIG};
    std::memcpy(&page.scratch[used], text.c_str(), text.size() + 1);
    table.push_back(scratch + used);
    used += text.size() + 1;
  };
  std::ranges::for_each(image.arguments, add);
  table.emplace_back();
  const Pointer environment = scratch + table.size() * sizeof(Pointer);
  std::ranges::for_each(image.environment, add);
  add(image.name);
  table.emplace_back();
  std::memcpy(page.scratch.data(), table.data(), table_size * sizeof(Pointer));
  return {.empty_path = scratch + (used - 1), .arguments = scratch, .environment = environment};
}

Result Tracee::exec(const Image& image) {
  lend(image.file);
  const StagedImage staged = stage_image(image, process_->host.page(), guest_scratch);
  begin_call(SYS_execveat, {loan_descriptor, staged.empty_path.address, staged.arguments.address,
                            staged.environment.address, AT_EMPTY_PATH});
  while (true) {
    proceed(PTRACE_CONT);
    if (wait(true) >> 16 == PTRACE_EVENT_EXEC) break;
    user_regs_struct real{};
    ptrace(PTRACE_GETREGS, tid_, nullptr, &real);
    if (at_call_ && real.orig_rax == stub_end_call) return static_cast<Result>(real.rdi);
  }
  tid_ = process_->pid;
  process_->tids_ = {tid_};
  // The event comes while the call is still under way.
  proceed(PTRACE_SYSCALL);
  wait();
  return 0;
}

void Tracee::begin_program(const Image& image, std::string_view filter) {
  const Memory& memory = process_->memory;
  process_->loan_ = image.file;
  fetch_registers();
  answer(0);
  const Loaded loaded = settle_stack(memory, {registers_.rsp}, image);

  // Until derail's own code is mapped, the stub borrows the place of the vDSO's header.
  const Patch header{loaded.vdso, memory.read_bytes(loaded.vdso, call_stub().size())};
  patch({loaded.vdso, std::string(call_stub())});
  process_->stub_ = loaded.vdso;
  if (!filter.empty()) {
    const Pointer program{registers_.rsp - page_size};
    const Pointer description{program.address - sizeof(sock_fprog)};
    memory.write_bytes(program, filter);
    memory.write(description, std::array{filter.size() / sizeof(sock_filter), program.address});
    // Without the flag, Linux slows the guest down with defences that are meant for sandboxes.
    call(SYS_seccomp,
         {SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_SPEC_ALLOW, description.address});
  }
  const Result code = call(SYS_mmap, {guest_code.address, page_size, PROT_READ | PROT_EXEC,
                                      MAP_PRIVATE | MAP_FIXED_NOREPLACE, page_descriptor, 0});
  const Result data =
      call(SYS_mmap, {guest_page.address, sizeof(SharedPage), PROT_READ | PROT_WRITE,
                      MAP_SHARED | MAP_FIXED_NOREPLACE, page_descriptor, page_size});
  if (code < 0 || data < 0) {
    throw InputError(
        "programs cannot run here: derail may not map its own code into them. A security module "
        "such as SELinux must allow executing a memfd");
  }
  process_->stub_ = guest_code;
  patch(header);
  for (const Patch& jump : vdso_patches(loaded.vdso)) patch(jump);

  if (random_instructions_in(image.file->get()).empty()) return;
  const std::vector<Mapping> map = memory.map();
  const auto first = std::ranges::find_if(
      map, [&](const Mapping& mapping) { return loaded.program_headers < mapping.end; });
  for (const Mapping& mapping : map) {
    if (mapping.inode == first->inode && mapping.permissions[2] == 'x') {
      trap_hardware_randomness(image.file, mapping);
    }
  }
}

}  // namespace derail::kernel

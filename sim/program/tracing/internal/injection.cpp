// The real system calls that derail makes in a guest's name. Each runs through the stub, which ends
// in a call of its own, so that the thread is left stopped where another can follow.

#include <derail/assert.hpp>
#include <derail/sim/program/tracing/internal/instructions.hpp>
#include <derail/sim/program/tracing/internal/tracee.hpp>

#include <sched.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <cstring>

namespace derail::kernel {

Pointer Tracee::stage_bytes(const void* bytes, std::size_t size, std::size_t offset) const {
  auto& scratch = process_->host.page().scratch;
  DERAIL_ASSERT(offset + size <= scratch.size());
  std::memcpy(scratch.data() + offset, bytes, size);
  return guest_scratch + offset;
}

// At a seccomp stop the call takes the place of the one that was asked for, which saves a stop.
void Tracee::begin_call(long number, const Arguments& arguments) {
  user_regs_struct real = registers_;
  real.rip = process_->stub_.address + (at_call_ ? syscall_length : 0);
  real.rax = number;
  real.orig_rax = at_call_ ? number : ~0ULL;
  std::tie(real.rdi, real.rsi, real.rdx, real.r10, real.r8, real.r9) = std::tuple_cat(arguments);
  ptrace(PTRACE_SETREGS, tid_, nullptr, &real);
  registers_changed_ = true;
}

Result Tracee::finish_call() {
  while (true) {
    proceed(PTRACE_CONT);
    const int signal = WSTOPSIG(wait());
    // The guest has unmapped the stub, or the real kernel has refused the filter.
    if (signal == SIGSEGV || signal == SIGILL) throw Vanished{signal};
    if (!at_call_) continue;
    user_regs_struct real{};
    ptrace(PTRACE_GETREGS, tid_, nullptr, &real);
    if (real.orig_rax == stub_end_call) return static_cast<Result>(real.rdi);
  }
}

Result Tracee::call(long number, const Arguments& arguments) {
  begin_call(number, arguments);
  return finish_call();
}

// The real kernel builds the handler's frame from the registers that it finds when the signal is
// passed on, and sigsuspend has it save the present mask there.
void Tracee::enter_handler(const siginfo_t& signal, SignalSet mask) {
  tgkill(process_->pid, tid_, signal.si_signo);
  begin_call(SYS_rt_sigsuspend, {stage(mask).address, sizeof mask});
  do {
    proceed(PTRACE_CONT);
  } while (wait() >> 8 != signal.si_signo);
  ptrace(PTRACE_SETSIGINFO, tid_, nullptr, &signal);
  registers_.orig_rax = ~0ULL;
  signal_to_deliver_ = signal.si_signo;
}

// A loader maps each library several times over, so the last loan stays until the next.
void Tracee::lend(const RealFile& file) {
  auto& loan = process_->loan_;
  if (loan && loan->lock() == file) return;
  if (loan) call(SYS_close, {loan_descriptor});
  loan = file;
  process_->host.send_descriptor(file->get());

  // These are a msghdr and its iovec, with the guest's addresses.
  struct Receipt {
    std::uint64_t name = 0, name_size = 0;
    Pointer vector = guest_scratch + offsetof(Receipt, data);
    std::uint64_t vector_size = 1;
    Pointer control = guest_scratch + offsetof(Receipt, room);
    std::uint64_t control_size = CMSG_SPACE(sizeof(int)), flags = 0;
    Pointer data = guest_scratch + offsetof(Receipt, byte);
    std::uint64_t data_size = 1, byte = 0;
    std::array<char, CMSG_SPACE(sizeof(int))> room{};
  };
  const Result received =
      call(SYS_recvmsg, {channel_descriptor, stage(Receipt()).address, MSG_DONTWAIT});
  DERAIL_ASSERT(received == 1);
}

Result Tracee::map_file(const RealFile& file, Arguments arguments) {
  lend(file);
  arguments[4] = loan_descriptor;
  const Result result = call(SYS_mmap, arguments);
  const auto [hint, size, protection, flags, descriptor, offset] = arguments;
  if (result > 0 && (protection & PROT_EXEC) != 0 && (flags & MAP_TYPE) == MAP_PRIVATE) {
    const Pointer begin{static_cast<std::uint64_t>(result)};
    trap_hardware_randomness(file, {.begin = begin, .end = begin + size, .offset = offset});
  }
  return result;
}

void Tracee::trap_hardware_randomness(const RealFile& file, const Mapping& mapping) const {
  for (const std::uint64_t offset : random_instructions_in(file->get())) {
    const Pointer address = mapping.begin + (offset - mapping.offset);
    if (offset >= mapping.offset && address < mapping.end) patch({address, {trap_opcode}});
  }
}

// Only a tracer can write to code. It gets a private copy of the page.
void Tracee::patch(const Patch& patch) const {
  for (std::size_t done = 0; done < patch.bytes.size();) {
    const std::uint64_t address = patch.address.address + done;
    const std::size_t skipped = address % sizeof(long);
    const std::size_t size = std::min(sizeof(long) - skipped, patch.bytes.size() - done);
    long word = ptrace(PTRACE_PEEKTEXT, tid_, address - skipped, nullptr);
    std::memcpy(reinterpret_cast<char*>(&word) + skipped, &patch.bytes[done], size);
    ptrace(PTRACE_POKETEXT, tid_, address - skipped, word);
    done += size;
  }
}

// A new process becomes derail's child, so the real kernel sends no guest a SIGCHLD.
Result Tracee::clone(std::uint64_t flags, Pointer stack, Pointer thread_storage) {
  const bool is_thread = (flags & CLONE_THREAD) != 0;
  flags &= CLONE_VM | CLONE_SETTLS;
  flags |=
      is_thread ? CLONE_THREAD | CLONE_SIGHAND | CLONE_FILES | CLONE_FS : CLONE_PARENT | SIGCHLD;
  const Result made = call(SYS_clone, {flags, stack.address, 0, 0, thread_storage.address});
  if (made > 0 && is_thread) process_->tids_.push_back(static_cast<pid_t>(made));
  return made;
}

void Tracee::adopt(const Tracee& parent, Pointer stack) {
  wait();
  fetch_registers();
  const std::uint64_t thread_storage = registers_.fs_base;
  registers_ = parent.registers_;
  registers_.fs_base = thread_storage;
  if (stack) registers_.rsp = stack.address;
  answer(0);
  process_->loan_ = parent.process_->loan_;
}

void Tracee::exit() {
  if (tid_ == process_->pid) return;
  begin_call(SYS_exit, {});
  int status = 0;
  do {
    proceed(PTRACE_CONT);
    while (waitpid(tid_, &status, __WALL) < 0 && errno == EINTR) {
    }
  } while (WIFSTOPPED(status));
  std::erase(process_->tids_, tid_);
}

}  // namespace derail::kernel

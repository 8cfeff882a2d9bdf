#include <derail/sim/engine/input_error.hpp>
#include <derail/sim/isolation/internal/system.hpp>
#include <derail/sim/program/tracing/internal/launch.hpp>
#include <derail/sim/world/libc/internal/counter_trap.hpp>

#include <fmt/format.h>
#include <sched.h>
#include <seccomp.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>

namespace derail::kernel {
namespace {

/// Something that the machine must allow, and what a user can do where it does not.
struct Requirement {
  std::string_view action, remedy;
};

constexpr Requirement needs_fixed_addresses{
    "turn off address randomisation",
    "In Docker or Podman, add `--security-opt seccomp=unconfined`."};
constexpr Requirement needs_ptrace{
    "trace its own child",
    "Run derail outside strace -f, and set the sysctl kernel.yama.ptrace_scope to 0 or 1. In a "
    "container, add `--cap-add SYS_PTRACE --security-opt seccomp=unconfined`."};
constexpr Requirement needs_counter_trap{"trap the time-stamp counter",
                                         "Use a real Linux kernel on x86-64, and not an emulator."};
constexpr Requirement needs_stack{"give a program a stack of 8 MiB",
                                  "Raise the hard limit with `ulimit -Hs`."};
constexpr Requirement needs_descriptors{"set up a program's descriptors",
                                        "Use Linux 5.9 or later, or raise `ulimit -n`."};

/// What the new process shares with derail until its exec.
struct Launch {
  const Host& host;
  int executable;
  StagedImage staged;
  pid_t parent = getpid();
  const Requirement* unmet = nullptr;
  int error = 0;
};

// Moving the three out of the way first keeps one from overwriting another.
bool arrange_descriptors(const Launch& launch) {
  constexpr int first_unused = page_descriptor + 1;
  const int loan = fcntl(launch.executable, F_DUPFD, first_unused);
  const int channel = fcntl(launch.host.guest_channel(), F_DUPFD, first_unused);
  const int page = fcntl(launch.host.page_file(), F_DUPFD, first_unused);
  return dup2(loan, loan_descriptor) >= 0 && dup2(channel, channel_descriptor) >= 0 &&
         dup2(page, page_descriptor) >= 0 &&
         close_range(loan_descriptor + 1, channel_descriptor - 1, 0) == 0 &&
         close_range(first_unused, ~0U, 0) == 0;
}

const Requirement* prepare_guest(const Launch& launch) {
  constexpr rlimit stack{stack_limit, stack_limit};
  constexpr rlimit no_core{0, 0};
  setsid();
  setrlimit(RLIMIT_CORE, &no_core);
  prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
  prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
  if (setrlimit(RLIMIT_STACK, &stack) != 0) return &needs_stack;
  if (!arrange_descriptors(launch)) return &needs_descriptors;
  if (personality(ADDR_NO_RANDOMIZE) < 0) return &needs_fixed_addresses;
  if (ptrace(PTRACE_TRACEME, 0, nullptr, nullptr) != 0) return &needs_ptrace;
  if (prctl(PR_SET_TSC, PR_TSC_SIGSEGV, 0, 0, 0) != 0) return &needs_counter_trap;
  return nullptr;
}

// This runs in the new process, in derail's memory, while derail waits.
int become_guest(void* argument) {
  Launch& launch = *static_cast<Launch*>(argument);
  // Until derail has set PTRACE_O_EXITKILL, this is what ends the guest if derail dies.
  prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0);
  if (getppid() != launch.parent) return 1;
  launch.unmet = prepare_guest(launch);
  if (launch.unmet == nullptr) {
    syscall(SYS_execveat, loan_descriptor, launch.staged.empty_path.address,
            launch.staged.arguments.address, launch.staged.environment.address, AT_EMPTY_PATH);
  }
  launch.error = errno;
  return 1;
}

// No handler of derail's may run in the new process. Its exec stops it with a SIGTRAP.
pid_t clone_guest(Launch& launch) {
  // The new process sees this thread's variables, and must not lift a trap that is its own.
  detail::lift_counter_trap();
  sigset_t blocked;
  sigset_t before;
  sigfillset(&blocked);
  sigdelset(&blocked, SIGTRAP);
  pthread_sigmask(SIG_SETMASK, &blocked, &before);
  std::vector<char> stack(64 << 10);
  const pid_t pid =
      ::clone(become_guest, stack.data() + stack.size(), CLONE_VM | CLONE_VFORK | SIGCHLD, &launch);
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  return detail::checked(pid, "cannot start a program");
}

}  // namespace

std::string make_filter(std::span<const long> native_calls) {
  const std::unique_ptr<void, decltype(&seccomp_release)> filter(seccomp_init(SCMP_ACT_TRACE(0)),
                                                                 seccomp_release);
  if (filter == nullptr) {
    throw InputError("programs cannot run here: the kernel was built without seccomp filters");
  }
  seccomp_attr_set(filter.get(), SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_TRAP);
  for (const long number : native_calls) {
    const scmp_arg_cmp forbids_stores{2, SCMP_CMP_MASKED_EQ, PROT_WRITE, 0};
    seccomp_rule_add_array(filter.get(), SCMP_ACT_ALLOW, static_cast<int>(number),
                           number == SYS_mprotect ? 1 : 0, &forbids_stores);
  }
  constexpr int telling_flags = MAP_TYPE | MAP_ANONYMOUS | MAP_POPULATE | MAP_LOCKED | MAP_HUGETLB;
  const scmp_arg_cmp is_plain_memory{3, SCMP_CMP_MASKED_EQ, telling_flags,
                                     MAP_PRIVATE | MAP_ANONYMOUS};
  seccomp_rule_add_array(filter.get(), SCMP_ACT_ALLOW, SYS_mmap, 1, &is_plain_memory);

  const std::string what = "cannot make a seccomp filter";
  const detail::Descriptor file = detail::owned(memfd_create("filter", MFD_CLOEXEC), what);
  detail::checked(seccomp_export_bpf(filter.get(), file.get()), what);
  std::string program(page_size, '\0');
  program.resize(detail::checked(pread(file.get(), program.data(), program.size(), 0), what));
  return program;
}

std::string name_of_call(long number) {
  const std::unique_ptr<char, decltype(&std::free)> name(
      seccomp_syscall_resolve_num_arch(SCMP_ARCH_NATIVE, static_cast<int>(number)), std::free);
  return name != nullptr ? name.get() : fmt::format("system call {}", number);
}

tl::expected<std::unique_ptr<TracedProcess>, int> launch(Host& host, const Image& image) {
  if (getauxval(AT_SYSINFO_EHDR) == 0) {
    throw InputError(
        "programs cannot run here: derail has no vDSO. Run it outside valgrind, on a kernel that "
        "was not started with vdso=0");
  }
  const Pointer scratch{reinterpret_cast<std::uint64_t>(host.page().scratch.data())};
  Launch launch{host, image.file->get(), stage_image(image, host.page(), scratch)};
  const pid_t pid = clone_guest(launch);
  int status = 0;
  while (waitpid(pid, &status, __WALL) < 0 && errno == EINTR) {
  }
  if (launch.unmet != nullptr) {
    throw InputError(
        fmt::format("programs cannot run here: derail may not {} ({}). {}", launch.unmet->action,
                    std::generic_category().message(launch.error), launch.unmet->remedy));
  }
  if (!WIFSTOPPED(status)) return tl::unexpected(launch.error != 0 ? launch.error : ENOEXEC);

  auto process = std::make_unique<TracedProcess>(host, pid, pid);
  ptrace(PTRACE_SETOPTIONS, pid, nullptr,
         PTRACE_O_EXITKILL | PTRACE_O_TRACESECCOMP | PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK |
             PTRACE_O_TRACEEXEC | PTRACE_O_TRACESYSGOOD);
  Tracee(*process, pid).set_signal_mask(0);
  return process;
}

}  // namespace derail::kernel

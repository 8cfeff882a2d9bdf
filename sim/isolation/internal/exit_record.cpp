// A child's own side of how it ends. Signal handlers and sanitizers' hooks take no argument that
// could carry this state, so it is the process's.

#include <derail/sim/isolation/internal/exit_record.hpp>

#include <fcntl.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#include <cerrno>
#include <cstddef>
#include <cstdio>
#include <cstdlib>
#include <iostream>
#include <streambuf>

namespace derail::detail {
namespace {

struct {
  ExitRecord* record = nullptr;
  pid_t id = 0;
  bool full_reports = true;
  /// What the latest step that wrote to standard error wrote there, and which step that was.
  FixedText<2048> message;
  Pulse::Counts message_step;
} this_child;

// The position comes first, because walking a corrupt stack may crash.
void record_place(ExitRecord& record) {
  const Pulse::Position position = Pulse::position();
  record.time = position.time;
  record.node.assign(position.node);
  record.backtrace.capture();
}

const char* stack_pointer(const ucontext_t& context) {
#if defined(__aarch64__)
  const auto address = context.uc_mcontext.sp;
#else
  const auto address = context.uc_mcontext.gregs[REG_RSP];
#endif
  return reinterpret_cast<const char*>(address);  // NOLINT(performance-no-int-to-ptr)
}

// A call or a push faults just below the stack pointer. A frame that has already been made faults
// above it, and then the pointer itself lies outside the stack, where the kernel cannot read.
bool is_stack_overflow(const siginfo_t& fault, const ucontext_t& context) {
  constexpr std::ptrdiff_t reach_below = 64 << 10;
  const char* const top = stack_pointer(context);
  const std::ptrdiff_t distance = static_cast<const char*>(fault.si_addr) - top;
  if (fault.si_signo != SIGSEGV || fault.si_code <= 0 || distance < -reach_below) return false;
  return distance < 0 || (syscall(SYS_faccessat, AT_FDCWD, top, F_OK) < 0 && errno == EFAULT);
}

void on_fatal_signal(int signal, siginfo_t* details, void* context) {
  if (ExitRecord* const record = own_exit_record()) {
    const bool overflow = is_stack_overflow(*details, *static_cast<ucontext_t*>(context));
    if (record->give_reason(overflow ? ExitRecord::Reason::stack_overflow
                                     : ExitRecord::Reason::signal)) {
      record->signal = signal;
      if (this_child.message_step == Pulse::counts())
        record->text.assign(this_child.message.view());
    }
    record_place(*record);
    _exit(0);
  }
  // This is a process that the code under test has forked, which dies as it would without derail.
  std::signal(signal, SIG_DFL);
  raise(signal);
}

void catch_fatal_signals() {
  Backtrace().capture();  // The unwinder sets itself up now, and not in the handler.
  // AddressSanitizer needs it to be aligned.
  alignas(std::max_align_t) static std::array<char, 256 << 10> handler_stack;
  const stack_t stack{.ss_sp = handler_stack.data(), .ss_size = handler_stack.size()};
  sigaltstack(&stack, nullptr);
  struct sigaction action{};
  action.sa_sigaction = on_fatal_signal;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK;
  sigfillset(&action.sa_mask);
  for (const int signal : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGABRT, stop_signal}) {
    sigaction(signal, &action, nullptr);
  }
}

ssize_t write_message(void* /*cookie*/, const char* bytes, std::size_t size) {
  if (this_child.message_step != Pulse::counts()) this_child.message.assign("");
  this_child.message_step = Pulse::counts();
  this_child.message.append({bytes, size});
  return std::max<ssize_t>(write(STDERR_FILENO, bytes, size), 0);
}

class MessageBuffer : public std::streambuf {
  std::streamsize xsputn(const char* bytes, std::streamsize size) override {
    return write_message(nullptr, bytes, size);
  }
  int overflow(int letter) override {
    const char byte = traits_type::to_char_type(letter);
    if (letter != traits_type::eof()) write_message(nullptr, &byte, 1);
    return traits_type::not_eof(letter);
  }
};

// What a step prints just before it aborts tells one abort from another. What earlier steps logged
// does not, and only the writer can tell the two apart at no cost to a step.
void note_messages() {
  static std::FILE* const stream = fopencookie(nullptr, "w", {.write = write_message});
  static MessageBuffer buffer;
  std::setvbuf(stream, nullptr, _IONBF, 0);
  stream->_fileno = STDERR_FILENO;
  stderr = stream;
  std::cerr.rdbuf(&buffer);
}

// It runs before the parent's exit handlers and destructors, so that those do not run here too.
void on_exit_call(int status, void* /*argument*/) {
  ExitRecord* const record = own_exit_record();
  if (record != nullptr && record->give_reason(ExitRecord::Reason::exited)) record_place(*record);
  _exit(status);
}

}  // namespace

void keep_exit_record(ExitRecord& record) {
  this_child = {.record = &record, .id = getpid()};
  Pulse::count_in(record.counts);
  catch_fatal_signals();
  note_messages();
  on_exit(on_exit_call, nullptr);
}

ExitRecord* own_exit_record() { return getpid() == this_child.id ? this_child.record : nullptr; }

void end_child(ExitRecord::Reason reason, std::string_view text) {
  ExitRecord* const record = own_exit_record();
  if (record != nullptr && record->give_reason(reason)) record->text.assign(text);
  _exit(0);
}

void end_if_child(ExitRecord::Reason reason) {
  ExitRecord* const record = own_exit_record();
  if (record == nullptr) return;
  if (record->give_reason(reason)) record_place(*record);
  _exit(0);
}

void skip_sanitizer_reports() { this_child.full_reports = false; }

void excuse_memory(std::size_t bytes) {
  if (this_child.record != nullptr) this_child.record->allowed_peak_memory += bytes;
}

}  // namespace derail::detail

// A sanitizer calls these just before it prints a report. Without one, nothing does.
extern "C" {

[[gnu::weak]] const char* __asan_get_report_description();
[[gnu::weak]] void __ubsan_get_current_report_data(const char** kind, const char** message,
                                                   const char** file, unsigned* line,
                                                   unsigned* column, char** address);

void __asan_on_error() {
  using namespace derail::detail;
  ExitRecord* const record = own_exit_record();
  if (record == nullptr || !record->give_reason(ExitRecord::Reason::sanitizer)) return;
  record->text.assign(__asan_get_report_description());
  record_place(*record);
  if (!this_child.full_reports) _exit(1);
}

// This ends the child even in a build that would go on after undefined behaviour.
void __ubsan_on_report() {
  using namespace derail::detail;
  ExitRecord* const record = own_exit_record();
  if (record == nullptr) return;
  const char *kind = nullptr, *message = nullptr, *file = nullptr;
  unsigned line = 0, column = 0;
  char* address = nullptr;
  __ubsan_get_current_report_data(&kind, &message, &file, &line, &column, &address);
  dprintf(STDERR_FILENO, "%s:%u:%u: %s\n", file, line, column, message);
  record->text.assign("undefined behaviour");
  end_if_child(ExitRecord::Reason::sanitizer);
}
}

// The guest's side of exec. tracing/internal/loading.cpp has the real side.

#include <derail/sim/program/files/internal/file_system.hpp>
#include <derail/sim/program/kernel/internal/calls.hpp>
#include <derail/sim/program/kernel/internal/exec.hpp>
#include <derail/sim/program/kernel/internal/timers.hpp>

#include <elf.h>
#include <fmt/format.h>
#include <unistd.h>

#include <cstring>

namespace derail::kernel {
namespace {

// These limits are those of Linux.
constexpr int most_nested_scripts = 5;
constexpr std::size_t longest_first_line = 256;
constexpr std::size_t longest_argument = 128 << 10;
constexpr std::size_t most_argument_bytes = 2 << 20;

std::string head_of(const RealFile& file) {
  std::string head(longest_first_line, '\0');
  head.resize(std::max<ssize_t>(pread(file->get(), head.data(), head.size(), 0), 0));
  return head;
}

bool is_x86_64(std::string_view head) {
  Elf64_Ehdr header{};
  head.copy(reinterpret_cast<char*>(&header), sizeof header);
  return header.e_ident[EI_CLASS] == ELFCLASS64 && header.e_machine == EM_X86_64;
}

std::string_view without_blanks(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
  return text.substr(0, text.find_last_not_of(" \t") + 1);
}

// Gives the interpreter of a script, and perhaps one argument, which is all the rest of the line.
std::vector<std::string> interpreter_of(std::string_view head) {
  if (!head.starts_with("#!")) return {};
  head.remove_prefix(2);
  const std::string_view line = without_blanks(head.substr(0, head.find_first_of({"\n\0", 2})));
  const std::string_view path = line.substr(0, line.find_first_of(" \t"));
  const std::string_view argument = without_blanks(line.substr(path.size()));
  std::vector<std::string> words;
  if (!path.empty()) words.emplace_back(path);
  if (!argument.empty()) words.emplace_back(argument);
  return words;
}

std::vector<std::string> read_strings(const Memory& memory, Pointer table) {
  std::vector<std::string> strings;
  std::size_t size = 0;
  for (; table; table = table + sizeof(Pointer)) {
    const auto text = memory.read<Pointer>(table);
    if (!text) break;
    size +=
        sizeof text + strings.emplace_back(memory.read_text(text, longest_argument, E2BIG)).size();
    if (size > most_argument_bytes) throw CallError{E2BIG};
  }
  return strings;
}

void forget_old_program(Thread& thread) {
  Process& process = thread.process;
  for (Thread* const other : std::vector(process.threads)) {
    if (other != &thread) other->retire();
  }
  thread.tid = process.pid;
  thread.id_to_clear = thread.robust_list = {};
  for (SignalAction& action : process.actions) {
    if (action.handler != SignalAction::ignore) action = {};
  }
  process.installed_actions = 0;
  process.timers->created.clear();
  process.descriptors.close_for_exec();
  process.shares_memory = process.holds_parent = false;
  process.changes.notify();
}

}  // namespace

tl::expected<Runnable, int> find_runnable(Kernel& kernel, Process* process, int directory,
                                          const std::string& path, int flags,
                                          std::vector<std::string> arguments,
                                          std::vector<std::string> environment) {
  Image image{
      .name = path, .arguments = std::move(arguments), .environment = std::move(environment)};
  if (directory != AT_FDCWD && !path.starts_with('/')) {
    image.name = fmt::format("/dev/fd/{}{}{}", directory, path.empty() ? "" : "/", path);
  }
  if (image.arguments.empty()) image.arguments.emplace_back();

  auto found = kernel.files->find_executable(process, directory, path, flags);
  std::string script = image.name;
  for (int depth = 0; found && depth <= most_nested_scripts; ++depth) {
    const std::string head = head_of(found->file);
    if (head.starts_with(ELFMAG)) {
      if (!is_x86_64(head)) {
        kernel.owner.lacks("programs for other processors than x86-64");
        return tl::unexpected(ENOEXEC);
      }
      image.file = found->file;
      kernel.fill_randomly(image.random_bytes.data(), image.random_bytes.size());
      return Runnable{std::move(image), found->path};
    }
    const std::vector<std::string> words = interpreter_of(head);
    if (words.empty()) return tl::unexpected(ENOEXEC);
    image.arguments.front() = std::exchange(script, words.front());
    image.arguments.insert(image.arguments.begin(), words.begin(), words.end());
    found = kernel.files->find_executable(process, AT_FDCWD, script, 0);
  }
  return tl::unexpected(found ? ELOOP : found.error());
}

void record_program(Thread& thread, Runnable runnable) {
  const std::string& name = runnable.image.name;
  thread.name = name.substr(name.rfind('/') + 1, longest_thread_name);
  thread.process.executable = std::move(runnable.executable);
  thread.process.arguments = std::move(runnable.image.arguments);
  thread.process.environment = std::move(runnable.image.environment);
}

Result sys_execve(Thread& thread, Pointer path, Pointer arguments, Pointer environment) {
  return sys_execveat(thread, AT_FDCWD, path, arguments, environment, 0);
}

Result sys_execveat(Thread& thread, int directory, Pointer path, Pointer arguments,
                    Pointer environment, int flags) {
  if ((flags & ~(AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW)) != 0) return -EINVAL;
  const Memory& memory = thread.memory();
  const std::string name = memory.read_text(path);
  std::vector<std::string> words = read_strings(memory, arguments);
  auto runnable = find_runnable(thread.kernel, &thread.process, directory, name, flags,
                                std::move(words), read_strings(memory, environment));
  if (!runnable) return -runnable.error();
  if (const Result error = thread.real.exec(runnable->image)) return error;
  thread.real.begin_program(runnable->image);
  forget_old_program(thread);
  record_program(thread, std::move(*runnable));
  return 0;
}

}  // namespace derail::kernel

#include <derail/sim/backtrace/internal/function_name.hpp>
#include <derail/sim/backtrace/internal/traced_thread.hpp>

#include <boost/core/demangle.hpp>
#include <elfutils/libdwfl.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <memory>

namespace derail::detail {
namespace {

/// A stack that has overflowed has very many calls.
constexpr std::size_t most_addresses = 200;

// The standard search would ask a debuginfod server, and reading libc's debug file is slow.
int find_no_debug_file(Dwfl_Module* /*module*/, void** /*data*/, const char* /*name*/,
                       Dwarf_Addr /*base*/, const char* /*file*/, const char* /*link*/,
                       GElf_Word /*checksum*/, char** /*found*/) {
  return -1;
}

int add_address(Dwfl_Frame* frame, void* to) {
  auto& addresses = *static_cast<std::vector<Dwarf_Addr>*>(to);
  Dwarf_Addr address = 0;
  bool interrupted = false;
  if (!dwfl_frame_pc(frame, &address, &interrupted)) return DWARF_CB_ABORT;
  // A return address lies after its call, and may already belong to the next function.
  addresses.push_back(interrupted ? address : address - 1);
  return addresses.size() < most_addresses ? DWARF_CB_OK : DWARF_CB_ABORT;
}

std::string function_of(const char* symbol) {
  if (symbol == nullptr) return "";
  const std::string_view text = symbol;
  if (!text.starts_with("_Z")) return std::string(text.substr(0, text.find('@')));
  std::string name = short_function_name(boost::core::demangle(symbol));
  // Rust ends a name with a hash, which changes from build to build.
  constexpr std::size_t hash_size = std::string_view("::h0123456789abcdef").size();
  if (name.size() > hash_size && name.rfind("::h") == name.size() - hash_size) {
    name.resize(name.size() - hash_size);
  }
  return name;
}

// libdw's own lookup needs a table of addresses, which clang does not write.
std::string source_line_at(Dwfl_Module* module, Dwarf_Addr address) {
  Dwarf_Addr bias = 0;
  for (Dwarf_Die* unit = dwfl_module_nextcu(module, nullptr, &bias); unit != nullptr;
       unit = dwfl_module_nextcu(module, unit, &bias)) {
    if (dwarf_haspc(unit, address - bias) != 1) continue;
    Dwarf_Line* const line = dwarf_getsrc_die(unit, address - bias);
    const char* const source = dwarf_linesrc(line, nullptr, nullptr);
    int number = 0;
    if (source == nullptr || dwarf_lineno(line, &number) != 0) break;
    return fmt::format("{}:{}", file_name(source), number);
  }
  return "";
}

// Such calls only carry out the crash that the program's own code has asked for or run into.
bool is_runtime_function(std::string_view name) {
  constexpr std::array<std::string_view, 6> exact{"raise", "gsignal",      "abort",
                                                  "kill",  "pthread_kill", "rust_begin_unwind"};
  return is_framework_function(name) || name.starts_with("core::") ||
         name.starts_with("panic_abort::") || name.starts_with("rust_panic") ||
         std::ranges::count(exact, name) > 0;
}

}  // namespace

std::vector<Frame> frames_of_traced_thread(pid_t process, pid_t thread) {
  static const Dwfl_Callbacks callbacks{.find_elf = dwfl_linux_proc_find_elf,
                                        .find_debuginfo = find_no_debug_file};
  const std::unique_ptr<Dwfl, decltype(&dwfl_end)> session(dwfl_begin(&callbacks), dwfl_end);
  // A process whose first thread has ended shows its maps only under the others' ids.
  if (!session || dwfl_linux_proc_report(session.get(), thread) != 0 ||
      dwfl_report_end(session.get(), nullptr, nullptr) != 0 ||
      dwfl_linux_proc_attach(session.get(), process, true) != 0) {
    return {};
  }
  std::vector<Dwarf_Addr> addresses;
  // This reports an error at the end of most stacks, and the calls found until then are good.
  dwfl_getthread_frames(session.get(), thread, add_address, &addresses);

  std::vector<Frame> own, all;
  for (const Dwarf_Addr address : addresses) {
    Dwfl_Module* const module = dwfl_addrmodule(session.get(), address);
    if (module == nullptr) continue;
    Dwarf_Addr start = 0;
    const std::string_view file = file_name(
        dwfl_module_info(module, nullptr, &start, nullptr, nullptr, nullptr, nullptr, nullptr));
    Frame frame{function_of(dwfl_module_addrname(module, address)), std::string(file)};
    if (std::string line = source_line_at(module, address); !line.empty()) {
      frame.place = std::move(line);
    } else if (frame.function.empty()) {
      frame.place += fmt::format("+{:#x}", address - start);
    }
    const auto add_to = [&](std::vector<Frame>& frames) {
      const bool repeats = !frames.empty() && frames.back().function == frame.function &&
                           (!frame.function.empty() || frames.back().place == frame.place);
      if (!repeats && frames.size() < most_frames) frames.push_back(frame);
    };
    add_to(all);
    if (!is_runtime_library(file) && !is_runtime_function(frame.function)) add_to(own);
  }
  return own.empty() ? all : own;
}

}  // namespace derail::detail

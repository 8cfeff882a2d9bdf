#include <derail/sim/backtrace/internal/backtrace.hpp>
#include <derail/sim/backtrace/internal/function_name.hpp>
#include <derail/sim/engine/text.hpp>

#include <backtrace.h>
#include <boost/core/demangle.hpp>
#include <dlfcn.h>
#include <fmt/format.h>
#include <unwind.h>

#include <algorithm>
#include <string_view>
#include <utility>

namespace derail::detail {
namespace {

constexpr std::size_t frames_in_a_sentence = 3;

/// Everything above this function is the engine, or the program that called it.
constexpr std::string_view base_of_node_code = "derail::detail::Unwinder::run";

// A missing symbol or line is no error: the frame then says less.
void ignore_error(void* /*data*/, const char* /*message*/, int /*error*/) {}

backtrace_state* symbols() {
  static backtrace_state* const state = backtrace_create_state(nullptr, 1, ignore_error, nullptr);
  return state;
}

std::string readable(const char* symbol) {
  if (symbol == nullptr) return "";
  const std::string_view text = symbol;
  // The demangler would take a C function named `f` for the type `float`.
  return short_function_name(text.starts_with("_Z") ? boost::core::demangle(symbol)
                                                    : text.substr(0, text.find('.')));
}

// The calls that were inlined at an address, innermost first, and then the function that holds it.
std::vector<Frame> calls_at(std::uintptr_t address) {
  std::vector<Frame> calls;
  const auto add = [](void* to, std::uintptr_t, const char* path, int line, const char* symbol) {
    Frame& call = static_cast<std::vector<Frame>*>(to)->emplace_back();
    if (path == nullptr || std::string_view(path).find("/c++/") != std::string_view::npos) return 0;
    call = {readable(symbol), fmt::format("{}:{}", file_name(path), line)};
    return 0;
  };
  backtrace_pcinfo(symbols(), address, add, ignore_error, &calls);
  if (calls.empty()) calls.emplace_back();
  const auto name = [](void* to, std::uintptr_t, const char* symbol, std::uintptr_t,
                       std::uintptr_t) { *static_cast<std::string*>(to) = readable(symbol); };
  backtrace_syminfo(symbols(), address, name, ignore_error, &calls.back().function);

  // An inlined lambda has a line but no name, and the function around it is named after it.
  for (std::size_t i = calls.size() - 1; i-- > 0;) {
    if (calls[i].function == "operator()") calls.back().place = std::exchange(calls[i], {}).place;
  }
  calls.erase(std::remove_if(calls.begin(), calls.end() - 1,
                             [](const Frame& call) { return call.function.empty(); }),
              calls.end() - 1);
  return calls;
}

std::string_view library_at(std::uintptr_t address) {
  Dl_info found{};
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the unwinder gives addresses as numbers
  if (dladdr(reinterpret_cast<const void*>(address), &found) == 0) return "";
  const std::string_view name = file_name(found.dli_fname);
  return name.find(".so") == std::string_view::npos ? "" : name;
}

}  // namespace

std::string_view file_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

bool is_runtime_library(std::string_view name) {
  constexpr std::array runtimes{"libc.so", "libstdc++.", "libc++",    "libgcc_s.", "libasan.",
                                "libtsan", "libubsan.",  "libboost_", "libgtest",  "ld-linux"};
  return std::ranges::any_of(runtimes, [&](const char* start) { return name.starts_with(start); });
}

void Backtrace::capture(const void* from) {
  struct Walk {
    Backtrace& backtrace;
    std::uintptr_t first;
  } walk{*this, reinterpret_cast<std::uintptr_t>(from)};
  size = 0;
  _Unwind_Backtrace(
      [](_Unwind_Context* frame, void* state) {
        auto& [backtrace, first] = *static_cast<Walk*>(state);
        int interrupted = 0;
        const std::uintptr_t address = _Unwind_GetIPInfo(frame, &interrupted);
        if (address == 0 || backtrace.size == backtrace.addresses.size()) return _URC_END_OF_STACK;
        if (address == first) backtrace.size = first = 0;
        // A return address lies after its call, and may already belong to the next function.
        backtrace.addresses[backtrace.size++] = interrupted != 0 ? address : address - 1;
        return _URC_NO_REASON;
      },
      &walk);
}

std::vector<Frame> frames_of(const Backtrace& backtrace) {
  std::vector<Frame> frames;
  const std::size_t size = std::min(backtrace.size, backtrace.addresses.size());
  for (const std::uintptr_t address : std::span(backtrace.addresses).first(size)) {
    const std::string_view library = library_at(address);
    if (is_runtime_library(library)) continue;
    for (Frame& call : calls_at(address)) {
      if (call.function == base_of_node_code || frames.size() == most_frames) return frames;
      if (call.place.empty()) call.place = library;
      if (is_framework_function(call.function)) continue;
      if (call.function.empty() && call.place.empty()) continue;
      if (frames.empty() || frames.back().function != call.function) {
        frames.push_back(std::move(call));
      }
    }
  }
  return frames;
}

std::vector<std::string> lines_of(std::span<const Frame> frames) {
  std::vector<std::string> lines;
  for (const auto& [function, place] : frames) {
    lines.push_back(function.empty() || place.empty() ? function + place
                                                      : fmt::format("{} ({})", function, place));
  }
  return lines;
}

std::string where(std::span<const Frame> frames) {
  if (frames.empty()) return "";
  // Of the calls inside one library, the first and the last say enough.
  std::vector<Frame> innermost;
  for (std::size_t i = 0; i < frames.size() && innermost.size() < frames_in_a_sentence; ++i) {
    const std::string& place = frames[i].place;
    const bool in_between = i > 0 && i + 1 < frames.size() && !place.empty() &&
                            frames[i - 1].place == place && frames[i + 1].place == place;
    const bool adds_nothing = i > 0 && frames[i].function.empty() && frames[i - 1].place == place;
    if (!in_between && !adds_nothing) innermost.push_back(frames[i]);
  }
  return ", in " + joined(lines_of(innermost), ", called from ");
}

}  // namespace derail::detail

#include <derail/sim/case/internal/atomic_file.hpp>
#include <derail/sim/cli/internal/output_file.hpp>
#include <derail/sim/engine/input_error.hpp>
#include <derail/sim/engine/text.hpp>
#include <derail/sim/isolation/internal/system.hpp>

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <system_error>
#include <utility>

namespace derail::detail {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void cannot_write(const std::string& path, int error) {
  throw std::system_error(error, std::generic_category(), "cannot write " + path);
}

/// The real standard output, while a ReservedOutput keeps it.
std::FILE* reserved_output = nullptr;

}  // namespace

bool is_replaced(const std::string& path) {
  std::error_code ignored;
  const fs::file_status status = fs::symlink_status(path, ignored);
  return path != "-" && (!fs::exists(status) || fs::is_regular_file(status));
}

// What was printed before and is still in the buffer goes to standard error too.
ReservedOutput::ReservedOutput(std::initializer_list<bool> claims) {
  const auto count = std::ranges::count(claims, true);
  if (count == 0) return;
  if (count > 1) {
    throw InputError("two of these options cannot share standard output: give one of them a file");
  }
  const int copy = checked(fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3), "cannot use standard output");
  reserved_output = fdopen(copy, "w");
  if (reserved_output == nullptr) cannot_write("standard output", errno);
  dup2(STDERR_FILENO, STDOUT_FILENO);
}

ReservedOutput::~ReservedOutput() {
  if (reserved_output == nullptr) return;
  std::fflush(stdout);
  dup2(fileno(reserved_output), STDOUT_FILENO);
  std::fclose(std::exchange(reserved_output, nullptr));
}

void check_writable(std::string_view option, const std::string& path) {
  std::error_code error;
  if (!fs::path(path).has_filename() || fs::is_directory(path, error)) {
    throw InputError(fmt::format("{} takes a file's name, but `{}` is a folder", option, path));
  }
  // Opening a pipe would wait for its reader, and closing it would end that reader.
  if (fs::is_fifo(path, error)) return;
  const bool by_draft = is_replaced(path);
  const std::string trial = by_draft ? fmt::format("{}.{}.tmp", path, getpid()) : path;
  fs::create_directories(fs::absolute(path).parent_path(), error);
  const int file = open(trial.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
  if (file < 0) {
    if (!error) error.assign(errno, std::generic_category());
    if (error == std::errc::no_space_on_device) cannot_write(path, error.value());
    throw InputError(fmt::format("{} cannot write {}: {}", option, path, error.message()));
  }
  close(file);
  if (by_draft) unlink(trial.c_str());
}

void check_output_file(std::string_view option, const std::string& path) {
  if (path == "-") return;
  check_writable(option, path);
  std::error_code error;
  const std::string kind = normalized(fs::path(path).extension().string());
  const bool is_input =
      kind == ".toml" || kind == ".sqlite" || (kind == ".json" && option != "--jsonl");
  if (is_input && fs::exists(path, error)) {
    throw InputError(fmt::format("{} would overwrite {}. Name another file", option, path));
  }
}

std::shared_ptr<std::FILE> open_output_file(const std::string& path) {
  if (path == "-")
    return {reserved_output != nullptr ? reserved_output : stdout, [](std::FILE*) {}};
  std::FILE* const file = std::fopen(path.c_str(), "we");
  if (file == nullptr) cannot_write(path, errno);
  return {file, std::fclose};
}

void write_output_file(const std::string& path, std::string_view contents) {
  if (is_replaced(path)) return replace_file(path, contents);
  const auto file = open_output_file(path);
  if (std::fwrite(contents.data(), 1, contents.size(), file.get()) < contents.size() ||
      std::fflush(file.get()) != 0) {
    cannot_write(path == "-" ? "to standard output" : path, errno);
  }
}

}  // namespace derail::detail

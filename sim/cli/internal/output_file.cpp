#include <derail/sim/case/internal/atomic_file.hpp>
#include <derail/sim/cli/internal/output_file.hpp>
#include <derail/sim/engine/input_error.hpp>
#include <derail/sim/engine/text.hpp>

#include <fmt/format.h>

#include <cerrno>
#include <filesystem>
#include <system_error>

namespace derail::detail {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void cannot_write(const std::string& path, int error) {
  throw std::system_error(error, std::generic_category(), "cannot write " + path);
}

}  // namespace

void check_output_file(std::string_view option, const std::string& path) {
  std::error_code error;
  if (!fs::path(path).has_filename() || fs::is_directory(path, error)) {
    throw InputError(fmt::format("{} takes a file's name, but `{}` is a folder", option, path));
  }
  const std::string kind = normalized(fs::path(path).extension().string());
  const bool is_input =
      kind == ".toml" || kind == ".sqlite" || (kind == ".json" && option != "--jsonl");
  if (is_input && fs::exists(path, error)) {
    throw InputError(fmt::format("{} would overwrite {}. Name another file", option, path));
  }
}

std::shared_ptr<std::FILE> open_output_file(const std::string& path) {
  std::error_code ignored;  // Opening the file will say why.
  fs::create_directories(fs::absolute(path).parent_path(), ignored);
  std::FILE* const file = std::fopen(path.c_str(), "we");
  if (file == nullptr) cannot_write(path, errno);
  return {file, std::fclose};
}

// Renaming over a link, a pipe or a device such as /dev/stdout would replace it.
void write_output_file(const std::string& path, std::string_view contents) {
  std::error_code ignored;
  const fs::file_status status = fs::symlink_status(path, ignored);
  if (!fs::exists(status) || fs::is_regular_file(status)) return replace_file(path, contents);
  const auto file = open_output_file(path);
  if (std::fwrite(contents.data(), 1, contents.size(), file.get()) < contents.size() ||
      std::fflush(file.get()) != 0) {
    cannot_write(path, errno);
  }
}

}  // namespace derail::detail

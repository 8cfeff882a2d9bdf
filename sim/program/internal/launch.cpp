#include <derail/sim/engine/text.hpp>
#include <derail/sim/program/internal/launch.hpp>

#include <boost/algorithm/string/replace.hpp>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <filesystem>
#include <ranges>

namespace derail::detail {
namespace {

using Path = std::filesystem::path;

constexpr std::string_view guest_home = "/data";

std::string search_path() {
  const char* const own = std::getenv("PATH");
  return own != nullptr ? own : "/usr/local/bin:/usr/bin:/bin";
}

bool is_plain_file(const Path& path) {
  std::error_code missing;
  return std::filesystem::is_regular_file(path, missing);
}

bool is_executable(const Path& path) {
  return is_plain_file(path) && access(path.c_str(), X_OK) == 0;
}

bool lies_in(std::string_view path, std::string_view folder) {
  return path.starts_with(folder) && path.substr(folder.size()).starts_with('/');
}

std::string find_in_search_path(const std::string& word, const std::string& here) {
  const std::string folders = search_path();
  for (const std::string_view folder : split(folders, ":")) {
    const Path candidate = Path(folder) / word;
    if (is_executable(candidate)) return std::filesystem::absolute(candidate).lexically_normal();
  }
  if (word.find('=') != std::string::npos) {
    throw BadProgramOption("command",
                           fmt::format("no shell runs this, so put `{:.200}` in `env`", word));
  }
  const bool is_near = is_plain_file(Path(here) / word);
  throw BadProgramOption(
      "command",
      fmt::format("there is no program `{:.200}` in PATH. {}", word,
                  is_near ? fmt::format("Write {{here}}/{} for the one in {}", word, here)
                          : "Install it, or give its path"));
}

// A relative path names a file in `here`, or else one that the data folder puts into /data.
std::string find_program(const std::string& word, const std::string& here,
                         const std::string& data) {
  if (word.find('/') == std::string::npos) return find_in_search_path(word, here);
  Path on_host = (Path(here) / word).lexically_normal();
  Path in_guest = on_host;
  const Path below_home = (Path(guest_home) / word).lexically_normal();
  if (!is_plain_file(on_host) && !data.empty() && lies_in(below_home.native(), guest_home)) {
    const Path copied = Path(data) / below_home.lexically_relative(guest_home);
    if (is_plain_file(copied)) std::tie(on_host, in_guest) = std::pair(copied, below_home);
  }
  if (is_executable(on_host)) return in_guest;
  throw BadProgramOption("command",
                         is_plain_file(on_host)
                             ? fmt::format("{} is not executable. Run chmod +x on it, or name its "
                                           "interpreter first",
                                           on_host.native())
                             : fmt::format("there is no file {:.400}", on_host.native()));
}

std::string find_data(const std::string& typed, const Placeholders& values) {
  if (typed.empty()) return "";
  const Path folder = (Path(values.here) / values.filled_into(typed)).lexically_normal();
  std::error_code missing;
  if (std::filesystem::is_directory(folder, missing)) return folder;
  throw BadProgramOption("data", fmt::format("there is no folder {:.400}", folder.native()));
}

void refuse_zero_bytes(std::string_view key, std::string_view text) {
  if (text.find('\0') == std::string_view::npos) return;
  throw BadProgramOption(key, fmt::format("`{}` cannot hold a zero byte", key));
}

// Nothing of derail's own environment gets in but PATH, so that a run is the same from any shell.
std::vector<std::string> environment_of(const ProgramOptions& options, const Placeholders& values) {
  std::map<std::string, std::string> variables{
      {"ANTITHESIS_SDK_LOCAL_OUTPUT", std::string(assertions_path)},
      {"ASAN_OPTIONS", "detect_leaks=0:abort_on_error=1"},
      {"HOME", std::string(guest_home)},
      {"LANG", "C.UTF-8"},
      {"PATH", search_path()},
      {"PYTHONDONTWRITEBYTECODE", "1"},
      {"PYTHONUNBUFFERED", "1"},
      {"TZ", "UTC"},
      {"USER", "derail"}};
  for (const auto& [name, value] : options.env) {
    refuse_zero_bytes("env", name + value);
    if (name.empty() || name.find('=') != std::string::npos) {
      throw BadProgramOption("env", fmt::format("`{:.80}` cannot name a variable", name));
    }
    variables[name] = values.filled_into(value);
  }
  std::vector<std::string> lines;
  lines.reserve(variables.size());
  for (const auto& [name, value] : variables) lines.push_back((name + '=').append(value));
  return lines;
}

// A guest has its own files in these folders, so a path there does not name one of the host's.
bool is_of_host(std::string_view path, std::string_view here) {
  constexpr std::array<std::string_view, 6> own{guest_home, "/tmp", "/dev",
                                                "/proc",    "/sys", "/run"};
  const auto holds_it = [&](std::string_view folder) { return lies_in(path, folder); };
  return path.starts_with('/') && (holds_it(here) || std::ranges::none_of(own, holds_it));
}

}  // namespace

std::string Placeholders::filled_into(std::string text) const {
  if (text.find('{') == std::string::npos) return text;
  boost::replace_all(text, "{name}", name);
  boost::replace_all(text, "{index}", std::to_string(index));
  boost::replace_all(text, "{ip}",
                     fmt::format("{}.{}.{}.{}", ip >> 24, ip >> 16 & 255, ip >> 8 & 255, ip & 255));
  // This comes last, because a folder's name may hold braces.
  boost::replace_all(text, "{here}", here);
  return text;
}

Launch launch_of(const ProgramOptions& options, const Placeholders& values) {
  if (options.command.empty() || options.command.front().empty()) {
    throw BadProgramOption("command", "a program needs a `command`");
  }
  Launch launch{.environment = environment_of(options, values),
                .data_folder = find_data(options.data, values)};
  for (const std::string& word : options.command) {
    refuse_zero_bytes("command", word);
    launch.arguments.push_back(values.filled_into(word));
  }
  std::string& first = launch.arguments.front();
  launch.path = find_program(first, values.here, launch.data_folder);
  if (first.find('/') != std::string::npos) first = launch.path;

  launch.visible_folders = {values.here};
  if (is_plain_file(launch.path)) {
    launch.visible_folders.push_back(Path(launch.path).parent_path());
    launch.visible_folders.push_back(std::filesystem::canonical(launch.path).parent_path());
  }
  return launch;
}

std::string file_left_behind(const Launch& launch) {
  for (const std::string& word : launch.arguments | std::views::drop(1)) {
    const bool is_copied =
        !launch.data_folder.empty() && is_plain_file(Path(launch.data_folder) / word);
    if (!word.starts_with('/') && !is_copied &&
        is_plain_file(Path(launch.visible_folders.front()) / word))
      return word;
  }
  return "";
}

std::vector<std::string> files_of(const Launch& launch, const ProgramOptions& options,
                                  const Placeholders& values) {
  std::vector<std::string> files{launch.path};
  const auto add = [&](std::string_view piece) {
    std::string path = values.filled_into(std::string(piece));
    if (is_of_host(path, values.here) && is_plain_file(path)) files.push_back(std::move(path));
  };
  // A word may be an option with its value, or a whole line for a shell.
  const auto add_pieces = [&](std::string_view word) {
    add(word);
    std::ranges::for_each(split(word, " \t\n=,:;<>|&()'\""), add);
  };
  std::ranges::for_each(options.command, add_pieces);
  for (const auto& [name, value] : options.env) add_pieces(value);
  if (!launch.data_folder.empty()) files.push_back(launch.data_folder);
  return files;
}

}  // namespace derail::detail

#pragma once

#include <derail/sim/engine/text.hpp>
#include <derail/sim/isolation/internal/system.hpp>
#include <derail/sim/isolation/internal/usage.hpp>

#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <filesystem>
#include <string>
#include <vector>

// Running the derail program that lies beside the benchmarks.
namespace derail::bench::commands {

inline constexpr int held = 0, law_broke = 1;

/// Where the commands run. It is removed at exit.
class Workplace {
 public:
  Workplace() {
    detail::checked(mkdtemp(folder_.data()) == nullptr ? -1 : 0, "cannot make " + folder_);
  }
  Workplace(const Workplace&) = delete;
  Workplace& operator=(const Workplace&) = delete;
  ~Workplace() {
    std::error_code ignored;
    std::filesystem::remove_all(folder_, ignored);
  }

  [[nodiscard]] std::string path(const std::string& name) const { return folder_ + "/" + name; }

 private:
  std::string folder_ = std::filesystem::temp_directory_path() / "derail-bench-XXXXXX";
};

inline const Workplace& workplace() {
  static const Workplace one;
  return one;
}

// A process starts with the peak memory of the one that started it. So `setsid`, which is small,
// starts the command and exits, and this process adopts it.
inline detail::Usage run_derail(const std::string& line, int expected_status) {
  std::vector<std::string> words{
      "setsid", "--fork",
      std::filesystem::read_symlink("/proc/self/exe").replace_filename("derail")};
  for (const std::string_view word : split(line, " ")) words.emplace_back(word);
  std::vector<char*> arguments;
  arguments.reserve(words.size() + 1);
  for (std::string& word : words) arguments.push_back(word.data());
  arguments.push_back(nullptr);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addchdir_np(&actions, workplace().path("").c_str());
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "log", O_WRONLY | O_CREAT | O_TRUNC,
                                   0666);
  posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  pid_t starter = 0;
  const int error = posix_spawnp(&starter, "setsid", &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error == 0) waitpid(starter, nullptr, 0);
  prctl(PR_SET_CHILD_SUBREAPER, 0);
  if (error != 0) throw std::system_error(error, std::generic_category(), "cannot start setsid");

  int status = 0;
  rusage used{};
  detail::checked(wait4(-1, &status, 0, &used), "cannot wait for derail");
  if (!WIFEXITED(status) || WEXITSTATUS(status) != expected_status) {
    throw std::runtime_error(
        fmt::format("`derail {:.60}` did not exit with {}", line, expected_status));
  }
  return detail::Usage::of(used);
}

}  // namespace derail::bench::commands

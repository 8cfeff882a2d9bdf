#include <derail/sim/cli/internal/commands.hpp>
#include <derail/sim/cli/internal/parser.hpp>
#include <derail/sim/cli/main.hpp>
#include <derail/sim/engine/input_error.hpp>

#include <fmt/format.h>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <system_error>

namespace derail::cli {
namespace {

std::vector<Command> built_in_commands(const Program& program) {
  std::vector<Command> commands;
  commands.push_back(list_command(program));
  commands.push_back(run_command(program));
  commands.push_back(replay_command(program));
  commands.push_back(shrink_command(program));
  commands.push_back(score_command(program));
  commands.push_back(merge_command());
  commands.push_back(report_command());
  return commands;
}

int complain(const std::exception& error, ExitStatus status) {
  std::fflush(stdout);
  std::fprintf(stderr, "derail: %s\n", error.what());
  return static_cast<int>(status);
}

}  // namespace

int main(int argc, const char* const* argv, const Catalog& catalog,
         std::vector<Command> extra_commands, std::string_view commit) {
  // A file past the size limit then gives an error, as a full disk does.
  std::signal(SIGXFSZ, SIG_IGN);
  try {
    const Program program{catalog, argc > 0 ? argv[0] : "derail", std::string(commit)};
    std::vector<Command> commands = built_in_commands(program);
    for (Command& extra : extra_commands) commands.push_back(std::move(extra));

    const Command* command = parse_arguments(argc, argv, program.name, commands);
    const ExitStatus status = command != nullptr ? command->run() : ExitStatus::held;
    if (std::fflush(stdout) != 0) {
      throw std::system_error(errno, std::generic_category(), "cannot write to standard output");
    }
    return static_cast<int>(status);
  } catch (const InputError& error) {
    return complain(error, ExitStatus::bad_input);
  } catch (const std::exception& error) {
    return complain(error, ExitStatus::derail_failed);
  }
}

}  // namespace derail::cli
